"""DiEmo-TTS has an inventory like EmoQ-TTS's, and an embedding for each named emotion."""

from typing import Any

from affetto_export.contents import emoq_tts
from affetto_export.int8 import Layers
from affetto_models.published import whisper_tensors
from affetto_spec.arrays import Arrays

INT8 = {
    "diemo_tts_encoder": Layers(r"styler.*feed_forward"),  # The rest of it sets the durations.
    "diemo_tts_decoder": Layers(r"decoder.*feed_forward"),
}


def describe(config: dict[str, Any], tensors: Arrays) -> dict[str, Any]:
    prototypes = tensors["emotion_prototypes"]
    vectors = (prototypes - prototypes[0]).tolist()
    return emoq_tts.describe(config, tensors) | {"emotion_vectors": vectors}


def borrowed(config: dict[str, Any]) -> Arrays:
    return whisper_tensors(config["listener"]["hub"]) if config.get("listener") else {}
