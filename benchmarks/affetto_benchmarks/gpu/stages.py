"""Each pipeline's stages in PyTorch, on the GPU. This says nothing of TensorRT's own kernels."""

import copy
import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor, nn

from affetto_benchmarks.gpu.timing import microseconds
from affetto_export.engines import engine_check
from affetto_export.exportable import Graph, example_inputs
from affetto_export.precision import LEARNT
from affetto_kernels import fused, reference
from affetto_spec.limits import MAX_BATCH
from affetto_spec.pipelines import MODELS, embedded_in


def stages() -> Iterator[dict[str, Any]]:
    """A model that needs a package or a download which this machine lacks is reported as such."""
    for name in MODELS:
        try:
            from affetto_models.catalogue import bundled

            exporter = importlib.import_module(f"affetto_export.pipelines.{name}")
            graphs = exporter.load(*map(bundled, (name, *embedded_in(name)))).graphs
        except Exception as error:
            yield {"model": name, "not_run": repr(error)[:200]}
            continue
        for graph in graphs:
            yield drift(graph)
            yield from times(graph)


def _in_fp16(forward: Callable[..., Any], device: str, *inputs: Any, **options: Any) -> Any:
    with torch.autocast(device, torch.half):
        result = forward(*inputs, **options)
    return result.float() if isinstance(result, Tensor) else result


def _kernel_in_fp16(*inputs: Tensor) -> Tensor:
    out: Tensor = fused.gated_cross_attention(*(x.half() for x in inputs[:-1]), inputs[-1])
    return out


def mixed(graph: Graph, device: str) -> nn.Module:
    """Return a copy with the layers in fp16 that a mixed-precision engine has so."""
    module = copy.deepcopy(graph.module).to(device)
    if all(port.name != "SPANS" for port in graph.stage.outputs):
        for path, layer in module.named_modules():
            if LEARNT.search(type(layer).__name__) and not any(n in path for n in graph.exact):
                layer.forward = partial(_in_fp16, layer.forward, device)
    return module


@torch.no_grad()
def drift(graph: Graph, device: str = "cuda") -> dict[str, Any]:
    """Compare mixed precision with fp32 on the CPU, at the shapes that an engine is checked at."""
    torch.backends.cudnn.allow_tf32 = False
    exact, ours, drifts = graph.module.eval(), mixed(graph, device), []
    for point in graph.stage.profile:
        inputs = example_inputs(graph.stage, *point)
        with patch.object(reference, "gated_cross_attention", _kernel_in_fp16):
            outputs = ours(*(x.to(device) for x in inputs))
        pairs = zip(outputs, exact(*inputs), strict=True)
        drifts += [engine_check.drift(x.cpu().numpy(), y.numpy()) for x, y in pairs]
    worst = float(np.max(drifts))
    return {
        "stage": graph.stage.name,
        "drift": worst,
        "ok": worst < engine_check.TOLERANCES["mixed"],
    }


def times(graph: Graph) -> Iterator[dict[str, Any]]:
    """Time it wholly in fp16, under a CUDA graph."""
    module, stage = copy.deepcopy(graph.module).eval().cuda(), graph.stage
    for batch in (1, MAX_BATCH):
        inputs = [x.cuda() for x in example_inputs(stage, batch, *stage.profile[1][1:])]
        with torch.no_grad(), torch.autocast("cuda", torch.half, cache_enabled=False):
            taken = microseconds(partial(module, *inputs), calls=2)
        yield {"stage": stage.name, "batch": batch, "length": stage.profile[1][1], "us": taken}
