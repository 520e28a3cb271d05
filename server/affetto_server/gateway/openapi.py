"""The OpenAPI description is made from the classes that check the requests."""

from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic.json_schema import models_json_schema

from affetto_client.encoding import FORMATS
from affetto_server.gateway.conversion import Conversion
from affetto_server.gateway.openai import Speech

_FILE = {"type": "string", "format": "binary"}
_AUDIO = {kind.media_type: {"schema": _FILE} for kind in FORMATS.values()}
_JSON = {"application/json": {"schema": {"type": "object"}}}


def _operation(summary: str, answer: Any, body: Any = None) -> dict[str, Any]:
    responses = {
        "200": {"description": "The result", "content": answer},
        "default": {"description": "An error, in OpenAI's shape", "content": _JSON},
    }
    taken = {"requestBody": {"required": True, "content": body}} if body else {}
    return {"summary": summary, "responses": responses, **taken}


@cache
def description() -> dict[str, Any]:
    models = [(Speech, "validation"), (Conversion, "validation")]
    _, schema = models_json_schema(models, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
    schemas = schema["$defs"]
    schemas["Conversion"]["properties"] |= {"file": _FILE, "reference": _FILE}
    schemas["Conversion"]["required"] = ["file"]
    speech, form = ({"schema": {"$ref": f"#/components/schemas/{m.__name__}"}} for m, _ in models)
    events = {"text/event-stream": {"schema": {"type": "string"}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Affetto", "version": version("affetto")},
        "security": [{"token": []}],
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "paths": {
            "/v1/audio/speech": {
                "post": _operation("Speak text", _AUDIO | events, {"application/json": speech})
            },
            "/v1/audio/conversions": {
                "post": _operation("Convert a recording", _AUDIO, {"multipart/form-data": form})
            },
            "/v1/audio/voices": {"get": _operation("List models, voices and limits", _JSON)},
            "/v1/models": {"get": _operation("List the models as OpenAI does", _JSON)},
            "/ready": {
                "get": _operation("Tell whether it serves", {"text/plain": {}}) | {"security": []}
            },
        },
    }
