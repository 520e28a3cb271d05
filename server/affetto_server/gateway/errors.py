"""Errors are described in OpenAI's shape."""

from aiohttp import web
from pydantic import ValidationError

from affetto_spec.errors import AffettoError, InvalidArgumentError

HTTP_STATUS = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "NOT_FOUND": 404,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}


class FieldError(InvalidArgumentError):
    def __init__(self, name: str | None, problem: str) -> None:
        super().__init__(f"{name or 'the body'}: {problem}")
        self.name = name


class HttpError(InvalidArgumentError):
    """aiohttp has a status of its own for this."""

    def __init__(self, raised: web.HTTPException) -> None:
        super().__init__(raised.text or raised.reason)
        self.http_status, self.code = raised.status, raised.reason.replace(" ", "_")


def invalid(error: ValidationError) -> FieldError:
    problem = error.errors()[0]
    return FieldError(str(problem["loc"][0])[:40] if problem["loc"] else None, problem["msg"])


def _status(error: AffettoError) -> int:
    return error.http_status if isinstance(error, HttpError) else HTTP_STATUS.get(error.status, 500)


def described(error: AffettoError) -> dict[str, str | None]:
    return {
        "message": str(error),
        "type": "invalid_request_error" if _status(error) < 500 else "server_error",
        "param": error.name if isinstance(error, FieldError) else None,
        "code": (error.code if isinstance(error, HttpError) else error.status).lower(),
    }


def response_for(error: AffettoError) -> web.Response:
    headers = {"Retry-After": "1"} if (status := _status(error)) == 503 else {}
    return web.json_response({"error": described(error)}, status=status, headers=headers)
