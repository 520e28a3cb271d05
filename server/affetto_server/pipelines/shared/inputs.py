"""A request's tensors are checked here, and turned into typed values."""

import codecs
import reprlib
import secrets
from collections.abc import Collection
from dataclasses import dataclass

from affetto_client.text.ssml import is_ssml
from affetto_frontend.text.document import Style
from affetto_spec.arrays import Arrays
from affetto_spec.capabilities import objection, split_voice
from affetto_spec.emotions import emotion_named
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import decode_text
from affetto_spec.limits import (
    MAX_SPEED,
    MAX_TEXT_CHARACTERS,
    MAX_VOLUME_DB,
    MIN_SPEED,
    MIN_VOLUME_DB,
)
from affetto_spec.manifest import Manifest
from affetto_spec.pipelines import PIPELINES
from affetto_spec.shared.blends import blend_in


@dataclass(frozen=True)
class SpeechRequest:
    text: str
    voice: str
    named_voice: str | None
    """This is VOICE, or else PREFERRED_VOICE."""
    language: str | None
    """This is the caller's tag, such as pt-BR."""
    blend: dict[str, float]
    """The share of each voice in VOICE, of which `voice` is the heaviest."""
    speed: float
    volume: float
    """The samples are multiplied by this."""
    seed: int
    emotion: str | None
    intensity: list[float]
    """This is empty, or has one value for all the text, or one for each word."""
    reference: bytes | None
    lexicon: str


def known(name: str, value: str, allowed: Collection[str], manifest: Manifest) -> str:
    if value not in allowed:
        raise InvalidArgumentError(
            f"{name} {reprlib.repr(value)} is unknown; {manifest.pipeline} has {', '.join(allowed)}"
        )
    return value


def known_emotion(name: str, value: str, manifest: Manifest) -> str:
    """Return the model's own name for an emotion."""
    emotions = manifest.emotions
    return known(name, emotion_named(value, emotions) or value, emotions, manifest)


def emotion_shares(name: str, value: str, manifest: Manifest) -> dict[str, float]:
    """Return the share of each emotion but neutral, which takes what their weights leave of 1."""
    weights = {value: 1.0} if emotion_named(value, manifest.emotions) else blend_in(value, name)
    total, shares = max(sum(weights.values()), 1), dict[str, float]()
    for word, weight in weights.items():
        if (emotion := known_emotion(name, word, manifest)) != manifest.emotions[0]:
            shares[emotion] = shares.get(emotion, 0) + weight / total
    return shares


def text_of(inputs: Arrays, name: str, default: str = "") -> str:
    return decode_text(inputs[name].item(), name) if name in inputs else default


def within(inputs: Arrays, name: str, low: float, high: float) -> float | None:
    value: float | None = inputs[name].item() if name in inputs else None
    if value is not None and not low <= value <= high:
        raise InvalidArgumentError(f"{name} is {value:g}; it must be {low:g} to {high:g}")
    return value


def choose_seed(inputs: Arrays) -> int:
    return int(inputs["SEED"].item()) if "SEED" in inputs else secrets.randbits(63)


def choose_voice(inputs: Arrays, manifest: Manifest) -> str:
    voice, *others = choose_voices(inputs, manifest)
    if others:
        raise InvalidArgumentError(f"{manifest.pipeline} cannot blend voices")
    return voice


def choose_voices(inputs: Arrays, manifest: Manifest) -> dict[str, float]:
    """Return the share of each voice, the heaviest first."""
    voice, emotion = split_voice(text_of(inputs, "VOICE", next(iter(manifest.voices))))
    if emotion and not manifest.emotions:
        raise InvalidArgumentError(f"{manifest.pipeline} cannot honour the emotion in VOICE")
    weights = {voice: 1.0} if voice in manifest.voices else blend_in(voice, "VOICE")
    total = sum(weights.values())
    shares = {known("VOICE", v, manifest.voices, manifest): x / total for v, x in weights.items()}
    if len(shares.keys() & manifest.clones.keys()) > 1:
        raise InvalidArgumentError("VOICE blends several cloned voices; it may have only one")
    return shares


def choose_emotion(
    inputs: Arrays, manifest: Manifest, words: int
) -> tuple[str | None, list[float]]:
    """Return the emotion, with no intensity, one, or one for each word."""
    emotion, intensity = None, []
    implied = split_voice(text_of(inputs, "VOICE"))[1] if manifest.emotions else None
    if "EMOTION" in inputs or implied:
        named = text_of(inputs, "EMOTION", implied or "")
        blends = PIPELINES[manifest.pipeline].task == "speech"
        emotion = named if blends else known_emotion("EMOTION", named, manifest)
    felt = emotion is not None and emotion_shares("EMOTION", emotion, manifest)
    if emotion and "REFERENCE" in inputs:
        raise InvalidArgumentError("EMOTION and REFERENCE both set the emotion; send one")
    if (given := inputs.get("INTENSITY")) is not None:
        if len(given) not in (1, words):
            raise InvalidArgumentError(
                f"INTENSITY has {len(given)} values; send 1, or one for each of the {words} words"
            )
        if len(outside := given[~((given >= 0) & (given <= 1))]):
            raise InvalidArgumentError(f"INTENSITY is {outside[0]:g}; it must be 0 to 1")
        if not felt:
            raise InvalidArgumentError(
                f"INTENSITY needs an EMOTION other than {manifest.emotions[0]}"
            )
        intensity = given.tolist()
    return emotion, intensity


def parse_speech(inputs: Arrays, manifest: Manifest) -> SpeechRequest:
    if "PREFERRED_VOICE" in inputs:
        if "VOICE" in inputs:
            raise InvalidArgumentError("VOICE and PREFERRED_VOICE both name the voice; send one")
        inputs = inputs | {"VOICE": inputs["PREFERRED_VOICE"]}
    if len(text := text_of(inputs, "TEXT")) > MAX_TEXT_CHARACTERS:
        raise InvalidArgumentError(
            f"TEXT has {len(text)} characters; the limit is {MAX_TEXT_CHARACTERS}"
        )
    emotion, intensity = choose_emotion(inputs, manifest, len(text.replace("\ufeff", " ").split()))
    if inputs["TEXT"].item().startswith(codecs.BOM_UTF8):
        text = " " + text  # Timestamps count the caller's characters, this one too.
    if len(intensity) > 1 and is_ssml(text):
        raise InvalidArgumentError("with SSML, INTENSITY is one value; use <emotion intensity=...>")
    blend = choose_voices(inputs, manifest)
    return SpeechRequest(
        text=text,
        voice=(voice := next(iter(blend))),
        named_voice=voice if "VOICE" in inputs else None,
        language=text_of(inputs, "LANGUAGE").strip() or None,
        blend=blend,
        speed=within(inputs, "SPEED", MIN_SPEED, MAX_SPEED) or 1.0,
        volume=10 ** ((within(inputs, "VOLUME_DB", MIN_VOLUME_DB, MAX_VOLUME_DB) or 0) / 20),
        seed=choose_seed(inputs),
        emotion=emotion,
        intensity=intensity,
        reference=inputs["REFERENCE"].item() if "REFERENCE" in inputs else None,
        lexicon=text_of(inputs, "LEXICON"),
    )


def check_style(style: Style, request: SpeechRequest, manifest: Manifest) -> None:
    """What SSML asks for must be as possible as what the request's own inputs ask for."""
    name = manifest.pipeline
    for asked in style.inputs():
        if objection(name, PIPELINES[name].capabilities, [asked]):
            raise InvalidArgumentError(f"{name} cannot honour SSML's {asked.lower()}")
    if style.voice is not None:
        known("SSML's voice", style.voice, manifest.voices, manifest)
    emotion = request.emotion if style.emotion is None else style.emotion
    felt = emotion is not None and emotion_shares("SSML's emotion", emotion, manifest)
    if style.intensity is not None and not felt:
        raise InvalidArgumentError(
            f"SSML's intensity needs an emotion other than {manifest.emotions[0]}"
        )
    if not MIN_SPEED <= (speed := style.rate * request.speed) <= MAX_SPEED:
        raise InvalidArgumentError(
            f"SPEED times SSML's rate is {speed:.3g}; it must be {MIN_SPEED} to {MAX_SPEED}"
        )
