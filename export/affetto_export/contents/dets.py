"""DETS has one voice, and takes its frozen weights from the Piper voice that it started as."""

from typing import Any

from affetto_models.pipelines.dets.piper_voice import download_graph
from affetto_models.pipelines.dets.piper_weights import PiperWeights
from affetto_spec.arrays import Arrays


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
