"""The tensors of the public models."""

from typing import NotRequired, TypedDict

STREAM_SUFFIX = "_stream"
VOICES_MODEL, CATALOGUE = "voices", "CATALOGUE"
AUDIO, SAMPLE_RATE, ENCODED, WORDS = "AUDIO", "SAMPLE_RATE", "ENCODED", "WORDS"
WARNINGS, WARNINGS_HEADER = "WARNINGS", "X-Affetto-Warnings"
SPOKEN_LANGUAGE = "SPOKEN_LANGUAGE"
"""The first response of speech has this: the language that was named or detected."""
DEADLINE_PARAMETER = "deadline_ms"
ALLOW_EMPTY_PARAMETER = "allow_empty"
PARAMETERS = {DEADLINE_PARAMETER: "int64_param", ALLOW_EMPTY_PARAMETER: "bool_param"}
"""The door passes on no other parameter of a request."""
FINAL_PARAMETER = "triton_final_response"
TOKEN_HEADER = "affetto-token"
GRPC_HEADER_PREFIX = "triton-grpc-protocol-"

INPUT_TYPES = {
    "TEXT": "BYTES",
    "SOURCE": "BYTES",
    "PCM": "FP32",
    "VOICE": "BYTES",
    "PREFERRED_VOICE": "BYTES",
    "LANGUAGE": "BYTES",
    "EMOTION": "BYTES",
    "REFERENCE": "BYTES",
    "INTENSITY": "FP32",
    "SPEED": "FP32",
    "VOLUME_DB": "FP32",
    "SEED": "INT64",
    "LEXICON": "BYTES",
    "STEPS": "INT32",
    "FORMAT": "BYTES",
    "OUTPUT_RATE": "INT32",
}
"""Each has shape [1], but for PCM, and INTENSITY, which may have a value for each word."""
DELIVERY_INPUTS = ("FORMAT", "OUTPUT_RATE")
SPEECH_INPUTS = (
    "TEXT",
    "VOICE",
    "PREFERRED_VOICE",
    "LANGUAGE",
    "EMOTION",
    "REFERENCE",
    "INTENSITY",
    "SPEED",
    "VOLUME_DB",
    "SEED",
    "LEXICON",
    *DELIVERY_INPUTS,
)
CONVERSION_INPUTS = (
    "SOURCE",
    "VOICE",
    "EMOTION",
    "REFERENCE",
    "INTENSITY",
    "SPEED",
    "STEPS",
    "SEED",
    *DELIVERY_INPUTS,
)
"""Every model of a kind declares them all, so that it can say which it cannot honour."""
COMMON_SPEECH_INPUTS = (
    "TEXT",
    "VOICE",
    "PREFERRED_VOICE",
    "LANGUAGE",
    "SPEED",
    "VOLUME_DB",
    "SEED",
    "LEXICON",
)


class Word(TypedDict):
    """An entry of WORDS. `text` is TEXT from code point `start` to `end`."""

    text: str
    start: int
    end: int
    start_s: float
    end_s: float
    mark: NotRequired[str]
    """An entry with no text has the name of an SSML mark."""
    starts_line: NotRequired[bool]
    """The word is the first after a heading, a paragraph, an item or a line."""


class Fault(TypedDict):
    """An entry of WARNINGS: something in a source that is likely to cost its conversion words."""

    code: str
    message: str
