"""A speech request's tensors, checked and turned into typed values."""

import reprlib
import secrets
from collections.abc import Collection
from dataclasses import dataclass

from affetto_spec.arrays import Arrays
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
    emotion: str | None
    intensity: list[float]
    """Empty, one value for all the text, or one for each word."""
    reference: bytes | None


def parse_request(inputs: Arrays, manifest: Manifest, honoured: Collection[str]) -> SpeechRequest:
    """Triton has already checked names, types and shapes against the model's config."""
    if extra := sorted(inputs.keys() - set(honoured)):
        raise InvalidArgumentError(
            f"{manifest.pipeline} cannot honour {extra[0]}; it takes {', '.join(honoured)}"
        )
    values = {name: array.item() for name, array in inputs.items() if name != "INTENSITY"}

    def choice(name: str, allowed: Collection[str]) -> str | None:
        chosen = decode_text(values[name], name) if name in values else None
        if chosen is not None and chosen not in allowed:
            raise InvalidArgumentError(
                f"{name} {reprlib.repr(chosen)} is unknown; "
                f"{manifest.pipeline} has {', '.join(allowed)}"
            )
        return chosen

    text, emotion = decode_text(values["TEXT"], "TEXT"), choice("EMOTION", manifest.emotions)
    if not MIN_SPEED <= (speed := values.get("SPEED", 1.0)) <= MAX_SPEED:
        raise InvalidArgumentError(f"SPEED is {speed:g}; it must be {MIN_SPEED} to {MAX_SPEED}")
    if emotion and "REFERENCE" in values:
        raise InvalidArgumentError("EMOTION and REFERENCE both set the emotion; send one")
    intensity = []
    if (given := inputs.get("INTENSITY")) is not None:
        if len(given) not in (1, words := len(text.split())):
            raise InvalidArgumentError(
                f"INTENSITY has {len(given)} values; send 1, or one for each of the {words} words"
            )
        if len(outside := given[~((given >= 0) & (given <= 1))]):
            raise InvalidArgumentError(f"INTENSITY is {outside[0]:g}; it must be 0 to 1")
        if emotion in (None, manifest.emotions[0]):
            raise InvalidArgumentError(
                f"INTENSITY needs an EMOTION other than {manifest.emotions[0]}"
            )
        intensity = given.tolist()
    return SpeechRequest(
        text=text,
        voice=choice("VOICE", manifest.voices) or next(iter(manifest.voices)),
        speed=speed,
        seed=values.get("SEED", secrets.randbits(63)),
        emotion=emotion,
        intensity=intensity,
        reference=values.get("REFERENCE"),
    )
