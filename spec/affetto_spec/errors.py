"""Errors that callers can tell apart. Each stands for one gRPC status."""

from typing import ClassVar

GIVEN_UP = "Stub process"
"""Triton's words for a model that it has given up."""
_PASSING = (
    "has no available versions",
    "is not at ready state",
    "Exceeds maximum queue size",
    GIVEN_UP,
    "Failed to obtain the health mutex",
    "lock_exception",
)


class AffettoError(Exception):
    """This is a failure with no more specific class."""

    status: ClassVar[str] = "INTERNAL"


class InvalidArgumentError(AffettoError):
    """The input is wrong, and sending it again will not help."""

    status = "INVALID_ARGUMENT"


class NotFoundError(AffettoError):
    """The server does not have this model."""

    status = "NOT_FOUND"


class UnavailableError(AffettoError):
    """The server is down or full; trying again later is safe."""

    status = "UNAVAILABLE"


class RefusalError(UnavailableError):
    """The server declines work that it could do at another time. `cause` is for its metrics."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class UnauthenticatedError(AffettoError):
    """The key is missing or wrong."""

    status = "UNAUTHENTICATED"


class DeadlineExceededError(AffettoError):
    """The answer was not complete within the caller's timeout."""

    status = "DEADLINE_EXCEEDED"


class CancelledError(AffettoError):
    """One side gave the request up."""

    status = "CANCELLED"


def error_for(status: str, message: str) -> AffettoError:
    kinds = {kind.status: kind for kind in AffettoError.__subclasses__()}
    return kinds.get(status, AffettoError)(message)


def triton_error(status: str, message: str) -> AffettoError:
    """Triton gives several statuses, or on a stream none, for faults that another try may mend."""
    if "Failed to increase the shared memory" in message:
        return UnavailableError("the server's /dev/shm has no room for this request; enlarge it")
    if "Request for unknown model" in message and "has no available versions" not in message:
        return NotFoundError(message)
    if any(sign in message for sign in _PASSING):
        return UnavailableError(message)
    if "must specify the START flag" in message:
        return InvalidArgumentError(f"the stream sent no audio for too long: {message}")
    return error_for(status, message)
