"""KServe v2 messages to and from our types, shared by the two clients."""

import json
import secrets
import struct
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypedDict

import grpc
import numpy as np
from tritonclient.grpc import service_pb2

from affetto_client.audio import Audio
from affetto_spec.capabilities import Catalogue
from affetto_spec.errors import InvalidArgumentError, triton_error
from affetto_spec.limits import MAX_INPUT_BYTES
from affetto_spec.wire import (
    ALLOW_EMPTY_PARAMETER,
    AUDIO,
    CATALOGUE,
    CONVERSION_INPUTS,
    DEADLINE_PARAMETER,
    ENCODED,
    FINAL_PARAMETER,
    INPUT_TYPES,
    SAMPLE_RATE,
    SPEECH_INPUTS,
    SPOKEN_LANGUAGE,
    VOICES_MODEL,
    WARNINGS,
    WORDS,
)

Message = Any

STREAM_METHOD = "/inference.GRPCInferenceService/ModelStreamInfer"
DEFAULT_URL = "127.0.0.1:8001"
DEFAULT_MODEL, DEFAULT_CONVERTER = "emoq_tts", "dualvc"
DEFAULT_TIMEOUT_S, DEFAULT_CHUNK_TIMEOUT_S = 300.0, 30.0


class _Options(TypedDict, total=False):
    """None leaves an option to the server."""

    voice: str | None
    speed: float | None
    seed: int | None
    emotion: str | None
    reference: bytes | None
    """These are the contents of an audio file."""
    output_rate: int | None
    format: str | None
    """With one, the result has `encoded` bytes in place of samples."""
    request_id: str | None


class SpeechOptions(_Options, total=False):
    language: str | None
    """A tag such as es or pt-BR. With neither this nor `voice`, the text decides."""
    preferred_voice: str | None
    """Unlike `voice`, this gives way to a voice that speaks the language."""
    intensity: float | Sequence[float] | None
    """This is from 0 to 1. Give one value, or one for each word of `text.split()`."""
    volume_db: float | None
    lexicon: Mapping[str, str] | None
    """This gives words their respellings, or their IPA between slashes."""
    allow_empty: bool
    """Text with nothing to say then gives a moment of silence, and no error."""
    words: bool
    """Also return when each word is spoken."""


class ConversionOptions(_Options, total=False):
    intensity: float | None
    steps: int | None


def speech_request(model: str, text: str, options: SpeechOptions) -> Message:
    keywords: dict[str, Any] = {"text": text, **options}
    timed, allow_empty = keywords.pop("words", False), keywords.pop("allow_empty", False)
    if isinstance(lexicon := keywords.get("lexicon"), Mapping):
        keywords["lexicon"] = json.dumps(dict(lexicon), ensure_ascii=False) if lexicon else None
    message = _identified(model, keywords, SPEECH_INPUTS)
    message.outputs.add(name=SPOKEN_LANGUAGE)
    if timed:
        message.outputs.add(name=WORDS)
    if allow_empty:
        message.parameters[ALLOW_EMPTY_PARAMETER].bool_param = True
    return message


def conversion_request(model: str, source: bytes, options: ConversionOptions) -> Message:
    return _identified(model, {"source": source, **options}, CONVERSION_INPUTS)


def _identified(model: str, keywords: dict[str, Any], allowed: Collection[str]) -> Message:
    request_id = keywords.pop("request_id", None)
    message = request(model, _named(keywords, allowed))
    message.id = request_id or secrets.token_hex(8)
    return message


def _named(keywords: Mapping[str, Any], allowed: Collection[str]) -> dict[str, Any]:
    if unknown := [key for key in keywords if key.upper() not in allowed]:
        raise TypeError(f"unknown option {unknown[0]!r}")
    return {key.upper(): value for key, value in keywords.items()}


def request(model: str, inputs: Mapping[str, Any]) -> Message:
    message = service_pb2.ModelInferRequest(model_name=model)
    for name, value in inputs.items():
        if value is not None:
            length, data = _pack(name, value)
            message.inputs.add(name=name, datatype=INPUT_TYPES[name], shape=[length])
            message.raw_input_contents.append(data)
    for name in (SAMPLE_RATE, AUDIO if inputs.get("FORMAT") is None else ENCODED):
        message.outputs.add(name=name)
    if inputs.keys() & {"SOURCE", "PCM"}:
        message.outputs.add(name=WARNINGS)
    return message


def empty_chunk(model: str) -> Message:
    return request(model, {"PCM": np.zeros(0, np.float32)})


def set_sequence(message: Message, sequence: int, start: bool, end: bool) -> None:
    message.parameters["sequence_id"].int64_param = sequence
    message.parameters["sequence_start"].bool_param = start
    message.parameters["sequence_end"].bool_param = end


def set_deadline(message: Message, seconds: float) -> None:
    """Triton does not show a model gRPC's own deadline."""
    message.parameters[DEADLINE_PARAMETER].int64_param = int(min(max(1000 * seconds, 1), 1e12))


def _pack(name: str, value: Any) -> tuple[int, bytes]:
    datatype = INPUT_TYPES[name]
    try:
        if name == "PCM":
            return len(value), value.astype("<f4").tobytes()
        if datatype == "BYTES":
            data = value if isinstance(value, bytes) else str.encode(value)
            if len(data) > (most := MAX_INPUT_BYTES.get(name, len(data))):
                raise InvalidArgumentError(f"{name} has {len(data)} bytes; the limit is {most}")
            return 1, struct.pack("<I", len(data)) + data
        values = np.ravel(value).tolist() if name == "INTENSITY" else [value]
        code = {"FP32": "f", "INT32": "i", "INT64": "q"}[datatype]
        return len(values), struct.pack(f"<{len(values)}{code}", *values)
    except (struct.error, OverflowError, UnicodeEncodeError, TypeError) as error:
        raise InvalidArgumentError(f"{name} cannot be sent as {datatype}: {error}") from error


def one_request_stream(channel: Any) -> Any:
    """Return ModelStreamInfer for a single request, which gRPC serves with less work."""
    return channel.unary_stream(
        STREAM_METHOD,
        service_pb2.ModelInferRequest.SerializeToString,
        service_pb2.ModelStreamInferResponse.FromString,
    )


def voices_request() -> Message:
    return service_pb2.ModelInferRequest(model_name=VOICES_MODEL)


def _outputs(response: Message) -> dict[str, bytes]:
    pairs = zip(response.outputs, response.raw_output_contents, strict=True)
    return {output.name: raw for output, raw in pairs}


def read_audio(response: Message) -> Audio:
    outputs = _outputs(response)
    (rate,) = struct.unpack("<i", outputs[SAMPLE_RATE])
    samples = np.frombuffer(outputs.get(AUDIO, b""), "<f4").copy()
    words = json.loads(outputs[WORDS][4:]) if WORDS in outputs else ()
    encoded, language = (outputs.get(name, b"")[4:] for name in (ENCODED, SPOKEN_LANGUAGE))
    warnings = json.loads(outputs[WARNINGS][4:]) if WARNINGS in outputs else ()
    return Audio(samples, rate, encoded, words, response.id, language.decode(), warnings=warnings)


def read_chunk(message: Message) -> tuple[Audio, bool]:
    """Return the audio of one streamed response, and whether it is the last."""
    if message.error_message:
        status, _, details = message.error_message.partition(": ")
        raise triton_error(status, details if status.isupper() else message.error_message)
    response = message.infer_response
    return read_audio(response), response.parameters[FINAL_PARAMETER].bool_param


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
        raise triton_error(status, where + details) from None
