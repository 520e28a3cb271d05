"""A model is picked from what a request asks for, in its options and in its SSML."""

import re
from collections.abc import Mapping
from typing import Any

from affetto_spec.capabilities import ModelEntry, Task, choose_model, split_voice
from affetto_spec.emotions import EMOTION_WORDS
from affetto_spec.wire import DELIVERY_INPUTS, INPUT_TYPES

_VALUE = r"\s*=\s*[\"']([^\"'<>]{1,100})"
_IN_SSML = {
    "EMOTION": r"<emotion\s|<prosody\s[^<>]{0,200}\bemotion\s*="
    r"|<\w+:(?:express-as|emotion|effect|style)\s"
    rf"[^<>]{{0,200}}[\"'](?:{'|'.join(EMOTION_WORDS)})[\"']",
    "INTENSITY": r"<emotion\s[^<>]{0,200}\bintensity\s*=",
    "PITCH": r"<prosody\s[^<>]{0,200}\bpitch\s*=",
}


def needs(options: Mapping[str, Any]) -> tuple[set[str], list[str]]:
    """Return the inputs that a model must honour for these options, and the voices it must have."""
    given = {key.upper() for key, value in options.items() if value is not None}
    text = options.get("text") or ""
    inputs = (given & INPUT_TYPES.keys()) - set(DELIVERY_INPUTS)
    voices = [options[key] for key in ("voice", "preferred_voice") if options.get(key) is not None]
    if "<" in text:
        inputs |= {name for name, pattern in _IN_SSML.items() if re.search(pattern, text)}
        voices += re.findall(rf"<voice\s[^<>]{{0,200}}?\bname{_VALUE}", text)
    named = [split_voice(voice) for voice in voices]
    inputs |= {"EMOTION" for _, emotion in named if emotion}
    return inputs, [voice for voice, _ in named]


def model_for(models: Mapping[str, ModelEntry], task: Task, options: Mapping[str, Any]) -> str:
    languages = re.findall(rf"\s(?:xml:lang|language){_VALUE}", options.get("text") or "")
    languages += filter(None, [options.get("language")])
    return choose_model(models, task, *needs(options), languages)
