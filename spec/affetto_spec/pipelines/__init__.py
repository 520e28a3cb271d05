"""The pipelines. Each module here declares one as `PIPELINE`, with its `Geometry` and `stages`."""

import importlib
import pkgutil

from affetto_spec.capabilities import Pipeline

_MODULES = [f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)]
_DECLARED: list[Pipeline] = [importlib.import_module(name).PIPELINE for name in _MODULES]

PIPELINES = {p.name: p for p in sorted(_DECLARED, key=lambda p: (p.rank, p.name))}
SPEAKING = [name for name, pipeline in PIPELINES.items() if pipeline.task == "speech"]
CONVERTING = [name for name in PIPELINES if name not in SPEAKING]
MODELS = (*PIPELINES, *dict.fromkeys(name for p in PIPELINES.values() for name in p.shared))
"""Each of these has weights, an exporter and a recipe."""


def embedded_in(model: str) -> tuple[str, ...]:
    return PIPELINES[model].embedded if model in PIPELINES else ()


def owner_of(triton_model: str) -> str | None:
    """Name the pipeline or shared model that a Triton model belongs to, by its longest prefix."""
    owners = (name for name in MODELS if f"{triton_model}_".startswith(f"{name}_"))
    return max(owners, key=len, default=None)
