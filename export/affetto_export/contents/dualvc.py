"""The voices of DualVC."""

from typing import Any

from affetto_spec.arrays import Arrays


def describe(config: dict[str, Any], tensors: Arrays) -> dict[str, Any]:
    voices = {name: number for number, name in enumerate(config["voices"])}
    pitches_hz = dict(zip(voices, tensors["mean_f0_hz"].tolist(), strict=True))
    return {"voices": voices, "pitches_hz": pitches_hz}
