"""KServe v2 messages to and from our types, shared by the two clients."""

import json
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypedDict

import grpc
import numpy as np
from tritonclient.grpc import service_pb2

from affetto_client.audio import Audio
from affetto_spec.errors import AffettoError, InvalidArgumentError, NotFoundError, error_for
from affetto_spec.wire import AUDIO, CATALOGUE, SAMPLE_RATE, SPEECH_INPUTS, VOICES_MODEL

Message = Any

DEFAULT_URL = "127.0.0.1:8001"
DEFAULT_MODEL = "dets"
DEFAULT_TIMEOUT_S = 300.0
CHANNEL_OPTIONS = (
    # gRPC's default of 4 MB is under a minute of speech.
    ("grpc.max_receive_message_length", -1),
    # A proxy set for the web would otherwise be sent the text, even for a local server.
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 200),
)


class SpeechOptions(TypedDict, total=False):
    """None leaves an option to the server."""

    voice: str | None
    speed: float | None
    seed: int | None
    emotion: str | None
    intensity: float | Sequence[float] | None
    """From 0 to 1: one value, or one for each word of `text.split()`."""
    reference: bytes | None
    """The contents of an audio file."""


class ModelEntry(TypedDict):
    voices: list[str]
    emotions: list[str]
    sample_rate: int


class Catalogue(TypedDict):
    models: dict[str, ModelEntry]
    limits: dict[str, float]


def speech_request(model: str, text: str, options: SpeechOptions) -> Message:
    request = service_pb2.ModelInferRequest(model_name=model)
    for key, value in {"text": text, **options}.items():
        if (name := key.upper()) not in SPEECH_INPUTS:
            raise TypeError(f"unknown option {key!r}")
        if value is not None:
            values = np.ravel(value).tolist() if name == "INTENSITY" else [value]  # type: ignore[call-overload]
            request.inputs.add(name=name, datatype=SPEECH_INPUTS[name], shape=[len(values)])
            request.raw_input_contents.append(b"".join(_pack(name, item) for item in values))
    return request


def _pack(name: str, value: Any) -> bytes:
    datatype = SPEECH_INPUTS[name]
    try:
        if datatype == "BYTES":
            data = value if isinstance(value, bytes) else str.encode(value)
            return struct.pack("<I", len(data)) + data
        return struct.pack({"FP32": "<f", "INT64": "<q"}[datatype], value)
    except (struct.error, OverflowError, UnicodeEncodeError, TypeError) as error:
        raise InvalidArgumentError(f"{name} cannot be sent as {datatype}: {error}") from error


def voices_request() -> Message:
    return service_pb2.ModelInferRequest(model_name=VOICES_MODEL)


def _outputs(response: Message) -> dict[str, bytes]:
    pairs = zip(response.outputs, response.raw_output_contents, strict=True)
    return {output.name: raw for output, raw in pairs}


def read_audio(response: Message) -> Audio:
    outputs = _outputs(response)
    (rate,) = struct.unpack("<i", outputs[SAMPLE_RATE])
    return Audio(np.frombuffer(outputs[AUDIO], "<f4").copy(), rate)


def read_chunk(message: Message) -> tuple[Audio, bool]:
    """The audio of one streamed response, and whether it is the last."""
    if message.error_message:
        # Not the `triton_grpc_error` header, which can crash older servers: see the front model.
        status, _, details = message.error_message.partition(": ")
        raise _typed(status, details if status.isupper() else message.error_message)
    response = message.infer_response
    return read_audio(response), response.parameters["triton_final_response"].bool_param


def read_catalogue(response: Message) -> Catalogue:
    catalogue: Catalogue = json.loads(_outputs(response)[CATALOGUE][4:])
    return catalogue


@contextmanager
def typed_errors(url: str) -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        status, details = error.code().name, error.details() or ""
        where = f"{url}: " if status in ("UNAVAILABLE", "DEADLINE_EXCEEDED") else ""
        raise _typed(status, where + details) from None


def _typed(status: str, message: str) -> AffettoError:
    """Triton reports a model that it lacks under several statuses."""
    unknown = "Request for unknown model" in message
    return NotFoundError(message) if unknown else error_for(status, message)
