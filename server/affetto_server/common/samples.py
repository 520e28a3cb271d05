"""The smallest request that gives a public model real work."""

from typing import Any

import numpy as np

from affetto_spec.manifest import Manifest
from affetto_spec.pipelines import PIPELINES
from affetto_spec.sample import SPOKEN_WORD
from affetto_spec.shared.mel import HOP_SAMPLES


def sample_inputs(model: str, manifest: Manifest) -> dict[str, Any]:
    pipeline = PIPELINES[manifest.pipeline]
    inputs: dict[str, Any] = {"TEXT": b"Yes."}
    if pipeline.task == "conversion" and model != pipeline.name:
        inputs = {"PCM": np.zeros(HOP_SAMPLES, np.float32)}
    elif pipeline.task == "conversion":
        inputs = {"SOURCE": SPOKEN_WORD.read_bytes()}
    if "EMOTION" in pipeline.needs_one_of:
        inputs["EMOTION"] = manifest.emotions[0].encode()
    return inputs
