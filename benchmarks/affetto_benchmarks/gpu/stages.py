"""Each pipeline's stages in PyTorch, in fp16 under CUDA graphs. These are not TensorRT's times."""

import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch

from affetto_benchmarks.gpu.timing import microseconds
from affetto_export.exportable import example_inputs
from affetto_spec.limits import MAX_BATCH
from affetto_spec.pipelines import MODELS, embedded_in


def stage_times() -> Iterator[dict[str, Any]]:
    """A model that needs a package or a download which this machine lacks is reported as such."""
    for name in MODELS:
        try:
            from affetto_models.catalogue import bundled

            exporter = importlib.import_module(f"affetto_export.pipelines.{name}")
            graphs = exporter.load(*map(bundled, (name, *embedded_in(name)))).graphs
        except Exception as error:
            yield {"model": name, "not_timed": repr(error)[:200]}
            continue
        for graph in graphs:
            module, stage = graph.module.eval().cuda(), graph.stage
            for batch in (1, MAX_BATCH):
                inputs = [x.cuda() for x in example_inputs(stage, batch, *stage.profile[1][1:])]
                with torch.no_grad(), torch.autocast("cuda", torch.half, cache_enabled=False):
                    taken = microseconds(partial(module, *inputs), calls=2)
                yield {
                    "stage": stage.name,
                    "batch": batch,
                    "length": stage.profile[1][1],
                    "us": taken,
                }
