"""A request's tensors, checked and turned into typed values."""

import codecs
import reprlib
import secrets
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from affetto_server.reading.ssml import Style, is_ssml
from affetto_spec.arrays import Arrays
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import decode_text
from affetto_spec.limits import MAX_SPEED, MAX_VOLUME_DB, MIN_SPEED, MIN_VOLUME_DB
from affetto_spec.pipelines import Manifest


@dataclass(frozen=True)
class SpeechRequest:
    text: str
    voice: str
    speed: float
    volume: float
    """A factor on the samples."""
    seed: int
    emotion: str | None
    intensity: list[float]
    """Empty, one value for all the text, or one for each word."""
    reference: bytes | None


def refuse_others(inputs: Arrays, manifest: Manifest, honoured: Collection[str]) -> None:
    """Triton has already checked names, types and shapes against the model's config."""
    if extra := sorted(inputs.keys() - set(honoured)):
        raise InvalidArgumentError(
            f"{manifest.pipeline} cannot honour {extra[0]}; it takes {', '.join(honoured)}"
        )


def choose(inputs: Arrays, name: str, manifest: Manifest, allowed: Collection[str]) -> str | None:
    chosen = decode_text(inputs[name].item(), name) if name in inputs else None
    if chosen is not None and chosen not in allowed:
        raise InvalidArgumentError(
            f"{name} {reprlib.repr(chosen)} is unknown; "
            f"{manifest.pipeline} has {', '.join(allowed)}"
        )
    return chosen


def choose_voice(inputs: Arrays, manifest: Manifest) -> str:
    return choose(inputs, "VOICE", manifest, manifest.voices) or next(iter(manifest.voices))


def choose_speed(inputs: Arrays) -> float | None:
    speed: float | None = inputs["SPEED"].item() if "SPEED" in inputs else None
    if speed is not None and not MIN_SPEED <= speed <= MAX_SPEED:
        raise InvalidArgumentError(f"SPEED is {speed:g}; it must be {MIN_SPEED} to {MAX_SPEED}")
    return speed


def choose_emotion(
    inputs: Arrays, manifest: Manifest, words: int
) -> tuple[str | None, list[float]]:
    """The emotion, and no intensity, one, or one for each word."""
    emotion = choose(inputs, "EMOTION", manifest, manifest.emotions)
    if emotion and "REFERENCE" in inputs:
        raise InvalidArgumentError("EMOTION and REFERENCE both set the emotion; send one")
    intensity = []
    if (given := inputs.get("INTENSITY")) is not None:
        if len(given) not in (1, words):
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
    return emotion, intensity


def parse_request(inputs: Arrays, manifest: Manifest, honoured: Collection[str]) -> SpeechRequest:
    refuse_others(inputs, manifest, honoured)
    values = {name: array.item() for name, array in inputs.items() if name != "INTENSITY"}
    text = decode_text(values["TEXT"], "TEXT")
    emotion, intensity = choose_emotion(inputs, manifest, len(text.replace("\ufeff", " ").split()))
    if values["TEXT"].startswith(codecs.BOM_UTF8):
        text = " " + text  # Timestamps count the caller's characters, this one too.
    if len(intensity) > 1 and is_ssml(text):
        raise InvalidArgumentError("with SSML, INTENSITY is one value; use <emotion intensity=...>")
    if not MIN_VOLUME_DB <= (volume_db := values.get("VOLUME_DB", 0.0)) <= MAX_VOLUME_DB:
        raise InvalidArgumentError(
            f"VOLUME_DB is {volume_db:g}; it must be {MIN_VOLUME_DB:g} to {MAX_VOLUME_DB:g}"
        )
    return SpeechRequest(
        text=text,
        voice=choose_voice(inputs, manifest),
        speed=choose_speed(inputs) or 1.0,
        volume=10 ** (volume_db / 20),
        seed=values.get("SEED", secrets.randbits(63)),
        emotion=emotion,
        intensity=intensity,
        reference=values.get("REFERENCE"),
    )


def check_styles(
    styles: Collection[Style], request: SpeechRequest, manifest: Manifest, honoured: Collection[str]
) -> None:
    """What SSML asks for must be as possible as what the request's own inputs do."""
    for style in styles:
        asked = {
            "pitch": style.pitch != 1,
            "EMOTION": style.emotion is not None,
            "INTENSITY": style.intensity is not None,
        }
        if refused := [name for name, given in asked.items() if given and name not in honoured]:
            raise InvalidArgumentError(
                f"{manifest.pipeline} cannot honour SSML's {refused[0].lower()}"
            )
        if style.emotion is not None:
            named = {"EMOTION": np.array([style.emotion.encode()], object)}
            choose(named, "EMOTION", manifest, manifest.emotions)
        if asked["INTENSITY"] and (style.emotion or request.emotion) in (
            None,
            manifest.emotions[0],
        ):
            raise InvalidArgumentError(
                f"SSML's intensity needs an emotion other than {manifest.emotions[0]}"
            )
        if not MIN_SPEED <= (speed := style.rate * request.speed) <= MAX_SPEED:
            raise InvalidArgumentError(
                f"SPEED times SSML's rate is {speed:.3g}; it must be {MIN_SPEED} to {MAX_SPEED}"
            )
