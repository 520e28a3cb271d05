"""The named emotions of DiffEmotionVC, and the two published networks that it listens through."""

from typing import Any

import numpy as np

from affetto_export.int8 import Layers
from affetto_models.published import hub_tensors, resemblyzer_tensors
from affetto_spec.arrays import Arrays
from affetto_spec.shared.mel_tts import PITCH_UNIT

INT8 = {
    "diff_emotion_vc_features": Layers(
        balanced=r"encoder\.(layers|pos_conv)", by_frame=r"conv_layers\.[1-9]"
    ),
    "diff_emotion_vc_decoder": Layers(r"drafter.*feed_forward"),
}


def describe(config: dict[str, Any], tensors: Arrays) -> dict[str, Any]:
    """Each emotion's vector is its utterance token, and then its `Prosody`."""
    tokens = tensors["emotion_prototypes"]
    heights = tokens @ tensors["melody.height.weight"].T + tensors["melody.height.bias"]
    # Format 1 has the tempo as the first column of a table.
    stretches = tensors["manners" if "manners" in tensors else "stretches"][:, :1]
    vectors = np.hstack([tokens, heights * PITCH_UNIT, stretches])
    return {"emotions": config["emotions"], "emotion_vectors": vectors.tolist()}


def borrowed(config: dict[str, Any]) -> Arrays:
    return hub_tensors(config["hub"]["model"]) | resemblyzer_tensors()
