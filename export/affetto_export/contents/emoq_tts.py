"""The voices, emotions and phonemes of EmoQ-TTS."""

import math
from typing import Any

from affetto_export.int8 import Layers
from affetto_spec.arrays import Arrays

INT8 = {
    "emoq_tts_encoder": Layers(r"styler.*feed_forward"),  # The rest of it sets the durations.
    "emoq_tts_decoder": Layers(r"decoder.*feed_forward"),
}


def describe(config: dict[str, Any], tensors: Arrays) -> dict[str, Any]:
    inventory, mean_log_f0 = config["inventory"], tensors["backbone.mean_log_f0"]
    pitches_hz = {voice: math.exp(mean_log_f0[row]) for voice, row in inventory["voices"].items()}
    names = "voices", "emotions", "espeak_voice", "phoneme_ids"
    derived = {"pitches_hz": pitches_hz, "languages": inventory.get("languages", {})}
    return {name: inventory[name] for name in names} | derived
