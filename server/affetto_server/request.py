"""A speech request's tensors, checked and turned into typed values."""

import reprlib
import secrets
from collections.abc import Collection
from dataclasses import dataclass

from affetto_server.arrays import Arrays
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import decode_text
from affetto_spec.limits import MAX_SPEED, MIN_SPEED
from affetto_spec.pipelines import Manifest


@dataclass(frozen=True)
class SpeechRequest:
    text: str
    voice: str
    speed: float
    seed: int


def parse_request(inputs: Arrays, manifest: Manifest, honoured: Collection[str]) -> SpeechRequest:
    """Triton has already checked names, types and shapes against the model's config."""
    values = {name: array.item() for name, array in inputs.items()}
    if extra := sorted(values.keys() - set(honoured)):
        raise InvalidArgumentError(
            f"{manifest.pipeline} cannot honour {extra[0]}; it takes {', '.join(honoured)}"
        )
    voice = decode_text(values["VOICE"], "VOICE") if "VOICE" in values else manifest.voices[0]
    if voice not in manifest.voices:
        raise InvalidArgumentError(
            f"VOICE {reprlib.repr(voice)} is unknown; "
            f"{manifest.pipeline} has {', '.join(manifest.voices)}"
        )
    speed = values.get("SPEED", 1.0)
    if not MIN_SPEED <= speed <= MAX_SPEED:
        raise InvalidArgumentError(f"SPEED is {speed:g}; it must be {MIN_SPEED} to {MAX_SPEED}")
    seed = values.get("SEED", secrets.randbits(63))
    return SpeechRequest(decode_text(values["TEXT"], "TEXT"), voice, speed, seed)
