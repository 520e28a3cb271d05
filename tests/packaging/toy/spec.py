"""A sixth pipeline, which makes a recording softer by the factor in its checkpoint."""

from dataclasses import dataclass

from affetto_spec.capabilities import Pipeline
from affetto_spec.stages import Axis, Port, Stage

PIPELINE = Pipeline("dualvc2", "conversion", "Makes it softer.", ("SOURCE", "VOICE"))
WINDOW = 4096


@dataclass(frozen=True)
class Geometry:
    pass


def stages(_):
    ports = (Port("PCM", (Axis(),)),), (Port("WAVE", (Axis(),)),)
    return (Stage("dualvc2_gain", *ports, (1, WINDOW)),)
