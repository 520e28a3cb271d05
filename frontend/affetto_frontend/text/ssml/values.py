"""The attributes of SSML, as Azure, Polly, Google and Riva write them, become styles and breaks."""

import re
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from affetto_client.text.ssml import refusal
from affetto_frontend.text.document import PITCH_RATIOS, Style
from affetto_spec.capabilities import split_voice
from affetto_spec.emotions import EMOTION_WORDS, emotion_named
from affetto_spec.limits import MAX_SPEED, MIN_SPEED

MAX_BREAK_S = 10.0
BREAKS_S = {"none": 0, "x-weak": 0.1, "weak": 0.2, "medium": 0.4, "strong": 0.7, "x-strong": 1.2}
LEVELS = {
    "rate": {"x-slow": 0.6, "slow": 0.8, "medium": 1, "fast": 1.25, "x-fast": 1.6},
    "pitch": {"x-low": 0.75, "low": 0.87, "medium": 1, "high": 1.15, "x-high": 1.33},
    "volume": {"silent": 0, "x-soft": 0.25, "soft": 0.5, "medium": 1, "loud": 1.6, "x-loud": 2.5},
}
RANGES = {"rate": (MIN_SPEED, MAX_SPEED), "pitch": PITCH_RATIOS, "volume": (0.0, 4.0)}
EMPHASES = {"strong": (0.78, 1.6), "moderate": (0.88, 1.3), "none": (1, 1), "reduced": (1.1, 0.7)}
"""Each level of emphasis is a factor on the rate and one on the volume."""
MANNERS = {
    "whisper": (0.95, 0.5),
    "soft": (1, 0.6),
    "loud": (1, 1.6),
    "slow": (0.8, 1),
    "fast": (1.25, 1),
}
"""So is each of these cues."""
PITCHES_HZ, MAX_SHIFT_HZ, RIVA_STEP_HZ = (50.0, 600.0), 300.0, 50.0
VENDOR_STYLES = {"express-as": "style", "emotion": "name", "style": "name", "effect": "name"}
"""Azure, Amazon and Google name a style in these elements and attributes."""
_AMOUNT = r"\d{1,5}(?:\.\d{1,9})?|\.\d{1,9}"


def break_s(attributes: Mapping[str, str]) -> float:
    if "time" not in attributes:
        if (strength := attributes.get("strength", "medium")) not in BREAKS_S:
            raise refusal(f"a break's strength is not one of {', '.join(BREAKS_S)}")
        return float(BREAKS_S[strength])
    match = re.fullmatch(rf"({_AMOUNT}) ?(ms|s|)", attributes["time"])
    if not match or (seconds := float(match[1]) / (1 if match[2] == "s" else 1000)) > MAX_BREAK_S:
        raise refusal(f"a break's time is not like 250ms or 2s, up to {MAX_BREAK_S:g}s")
    return seconds


def styled(style: Style, name: str, attributes: Mapping[str, str]) -> Style:
    """Return the style inside this element."""
    prefix, _, local = name.rpartition(":")
    if prefix:
        named = attributes.get(VENDOR_STYLES.get(local, ""), "").lower()
        return replace(style, emotion=named if named in EMOTION_WORDS else style.emotion)
    if name == "voice":
        voice, emotion = split_voice(attributes["name"]) if "name" in attributes else (None, None)
        return replace(style, voice=voice or style.voice, emotion=emotion or style.emotion)
    if name == "emotion":
        intensity = attributes.get("intensity")
        if intensity is not None and not (
            re.fullmatch(_AMOUNT, intensity) and float(intensity) <= 1
        ):
            raise refusal("an emotion's intensity is not from 0 to 1")
        chosen = attributes.get("name", style.emotion)
        return replace(style, emotion=chosen, intensity=float(intensity) if intensity else None)
    if name == "emphasis":
        if (level := attributes.get("level", "moderate")) not in EMPHASES:
            raise refusal(f"the level of emphasis is not one of {', '.join(EMPHASES)}")
        rate, volume = EMPHASES[level]
        return _scaled(_scaled(style, "rate", rate), "volume", volume)
    if name == "prosody":
        for key, value in attributes.items():
            style = _prosody(style, key, value.strip())
    return style


def in_manner(style: Style, manner: str, emotions: Sequence[str]) -> Style:
    """Return the style after a cue. Unlike SSML, a cue that the voice lacks is passed over."""
    if emotion := emotion_named(manner, emotions):
        return replace(style, emotion=emotion, intensity=None)
    rate, volume = MANNERS.get(manner, (1, 1))
    return replace(style, rate=style.rate * rate, volume=style.volume * volume)


def _prosody(style: Style, name: str, value: str) -> Style:
    if name == "emotion":
        return replace(style, emotion=value)
    if name not in LEVELS or value == "default":
        return style
    if value in LEVELS[name]:
        return _scaled(style, name, LEVELS[name][value])
    match = re.fullmatch(rf"([+-]?)({_AMOUNT}) ?(%|st|db|hz|)", value.lower())
    sign, amount, unit = (match[1], float(match[1] + match[2]), match[3]) if match else ("", 0, "?")
    if unit == "%":
        return _scaled(style, name, (bool(sign) or name == "pitch" or not amount) + amount / 100)
    if (name, unit) in (("pitch", "st"), ("volume", "db")) and abs(amount) < 200:
        return _scaled(style, name, 2 ** (amount / 12) if unit == "st" else 10 ** (amount / 20))
    if (name, unit, sign) == ("pitch", "hz", "") and PITCHES_HZ[0] <= amount <= PITCHES_HZ[1]:
        return replace(style, pitch=1.0, pitch_hz=amount, shift_hz=0.0)
    if name == "pitch" and unit in ("hz", "") and (sign or not unit or not amount):
        shift_hz = amount * (1 if unit else RIVA_STEP_HZ)
        if abs(shift_hz) <= MAX_SHIFT_HZ:
            return replace(style, shift_hz=style.shift_hz + shift_hz)
    if (name, sign, unit) == ("rate", "", ""):
        return _scaled(style, name, amount)
    if (name, unit) == ("volume", ""):  # Azure's scale runs from 0 to 100.
        return _scaled(style, name, bool(sign) + amount / 100)
    example = {"rate": "80%", "pitch": "+2st, +20Hz, 180Hz", "volume": "-6dB"}[name]
    raise refusal(
        f"{name} is {reprlib.repr(value)}; use {example}, +10% or {', '.join(LEVELS[name])}"
    )


def _scaled(style: Style, name: str, factor: float) -> Style:
    (low, high), value = RANGES[name], getattr(style, name) * factor
    if not low <= value <= high:
        raise refusal(f"{name} comes to {value:.3g} times; it must be {low:g} to {high:g}")
    return replace(style, **{name: value})
