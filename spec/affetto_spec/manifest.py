"""What an export tells the server about a model, and what serves it."""

import importlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from affetto_spec.files import replacing
from affetto_spec.languages import code_of
from affetto_spec.pipelines import PIPELINES
from affetto_spec.stages import Stage

Precision = Literal["int8", "fp32"]
"""In int8, the layers that it costs no sound are narrowed, if the weights were calibrated."""
TARGETS = "onnx", "onnx-native", "tensorrt"
LOCAL_CALLS = "local_calls"
"""A public model with this parameter runs its inner models itself, this many calls at a time."""
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Deployment:
    native: bool = False
    """NVIDIA's container and its backends, and not the wheel's Triton with ours."""
    gpu: bool = False
    triton_ensembles: bool = False
    """Triton schedules the inner models, and not the public models that use them."""

    @classmethod
    def named(cls, target: str, triton_ensembles: bool = False) -> "Deployment":
        native = target != TARGETS[0]
        return cls(native, target == "tensorrt", triton_ensembles or native)


def inner_name(model: str, generation: int) -> str:
    """New weights load beside the old under new names, so that no request meets some of each."""
    return f"{model}_g{generation}" if generation else model


@dataclass(frozen=True)
class Manifest:
    pipeline: str
    sample_rate: int
    hop_samples: int
    """This is the vocoder's hop. In a repository, a speech pipeline has the rate of its vocoder
    too.
    """
    geometry: dict[str, int] = field(default_factory=dict)
    """These are the sizes from which the pipeline's module in this package works out its stages."""
    voices: dict[str, int] = field(default_factory=dict)
    """This is each voice's speaker number. The first is the default."""
    languages: dict[str, str] = field(default_factory=dict)
    """The language of each stock voice that does not speak that of `espeak_voice`."""
    pitches_hz: dict[str, float] = field(default_factory=dict)
    """A pipeline that takes cloned voices gives the usual F0 of each voice."""
    clones: dict[str, dict[str, str]] = field(default_factory=dict)
    """Each cloned voice names its stock voice as `base`, and its file of weights as `timbre`."""
    emotions: list[str] = field(default_factory=list)
    """Neutral is first."""
    emotion_vectors: list[list[float]] = field(default_factory=list)
    espeak_voice: str = ""
    phoneme_ids: dict[str, list[int]] = field(default_factory=dict)
    weights: str = ""
    """This joins the start of each checkpoint's SHA-256 with `+`, the model's own first."""
    precision: Precision = "fp32"
    """This is int8 if any of the graphs that the pipeline calls has such a layer."""
    generation: int = 0
    """This is how often the server has loaded new weights; see `inner_name`."""

    def voice_languages(self) -> dict[str, str]:
        """A cloned voice speaks the language of its stock voice. A converter's voices have none."""
        bases = {voice: self.clones.get(voice, {}).get("base", voice) for voice in self.voices}
        own = code_of(self.espeak_voice)
        return {v: code_of(self.languages.get(base, own)) for v, base in bases.items() if own}

    def stages(self) -> tuple[Stage, ...]:
        group = "pipelines" if self.pipeline in PIPELINES else "shared"
        module = importlib.import_module(f"affetto_spec.{group}.{self.pipeline}")
        return tuple(module.stages(module.Geometry(**self.geometry)))

    def write(self, folder: Path) -> None:
        with replacing(folder / MANIFEST) as scratch:
            scratch.write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        return cls(**json.loads((folder / MANIFEST).read_text()))
