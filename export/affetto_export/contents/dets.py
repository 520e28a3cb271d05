"""DETS has one voice, and takes its frozen weights from the Piper voice that it started as."""

from typing import Any

from affetto_export.int8 import Layers
from affetto_models.pipelines.dets.piper_voice import download_graph
from affetto_models.pipelines.dets.piper_weights import PiperWeights
from affetto_spec.arrays import Arrays

INT8 = {
    "dets_flow": Layers(balanced="flow"),
    # Rounding in the last stage is heard as hiss.
    "dets_decoder": Layers(balanced=r"stages\.0\.mrf", clipped=r"stages\.1"),
}


def describe(config: dict[str, Any], tensors: Arrays) -> dict[str, Any]:
    voice = config["voice"]
    return {
        "voices": {voice["name"]: 0},
        "espeak_voice": voice["espeak_voice"],
        "phoneme_ids": voice["phoneme_ids"],
    }


def borrowed(config: dict[str, Any]) -> Arrays:
    if not (base := config["base"]):
        return {}
    return PiperWeights(download_graph(base["name"], base["sha256"]), base["speaker"]).state()
