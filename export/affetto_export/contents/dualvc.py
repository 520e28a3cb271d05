"""The voices of DualVC."""

from typing import Any

from affetto_export.contents import hifigan
from affetto_export.int8 import Layers
from affetto_spec.arrays import Arrays
from affetto_spec.pipelines.dualvc import MODES, stage_name

_LAYERS = Layers(
    # The pitch tracker is spared, since its errors add up in the phase.
    r"(recogniser|restorer)\.(blocks|bottleneck)|encoder|decoder\.(pre|blocks|mix)|detail\.block|"
    + hifigan.LAYERS.plain,
    hifigan.LAYERS.balanced,
)
INT8 = {stage_name(mode): _LAYERS for mode in MODES}


def describe(config: dict[str, Any], tensors: Arrays) -> dict[str, Any]:
    voices = {name: number for number, name in enumerate(config["voices"])}
    pitches_hz = dict(zip(voices, tensors["mean_f0_hz"].tolist(), strict=True))
    return {"voices": voices, "pitches_hz": pitches_hz}
