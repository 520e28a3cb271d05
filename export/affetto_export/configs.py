"""A graph stage's Triton configs, as its declaration makes them."""

import copy
from pathlib import Path
from typing import Any

from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2

from affetto_spec.limits import MAX_BATCH
from affetto_spec.stages import Axis, Stage

CONFIG, TENSORRT_CONFIG = "config.pbtxt", "configs/tensorrt.pbtxt"
DATA_TYPES = {"float32": model_config_pb2.TYPE_FP32, "int32": model_config_pb2.TYPE_INT32}
CAPTURED_BATCHES = (1, 2, 4, MAX_BATCH)


def read_config(path: Path) -> Any:
    return text_format.Parse(path.read_text(), model_config_pb2.ModelConfig())


def write_config(path: Path, config: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text_format.MessageToString(config))


def _close_every_batch(config: Any) -> None:
    """Prefer every size, so that Triton never leaves a batch open while it waits for an instance.

    Its batcher spins on a whole core for as long as an open batch faces a request of another shape.
    Live streams are left to it: their chunks are mostly alike, and gain much from sharing a batch.
    """
    if config.HasField("dynamic_batching"):
        config.dynamic_batching.preferred_batch_size[:] = range(1, config.max_batch_size + 1)


def fitted_config(base: Any, stage: Stage) -> Any:
    """Return `base`, with its tensors, state and warm-up as the stage declares them."""
    config = copy.deepcopy(base)
    _close_every_batch(config)
    for field, ports in (("input", stage.inputs), ("output", stage.outputs)):
        config.ClearField(field)
        for port in ports:
            dims = [-1 if isinstance(dim, Axis) else dim for dim in port.dims]
            getattr(config, field).add(name=port.name, data_type=DATA_TYPES[port.dtype], dims=dims)
    if stage.states:
        config.sequence_batching.ClearField("state")
        for port in stage.states:
            tensor = {"data_type": DATA_TYPES[port.dtype], "dims": port.dims}
            config.sequence_batching.state.add(
                input_name=f"{port.name}_IN",
                output_name=f"{port.name}_OUT",
                initial_state=[{"name": "zero", "zero_data": True, **tensor}],
                **tensor,
            )
        return config  # Triton gives a warm-up request no state.
    config.ClearField("model_warmup")
    warmup = config.model_warmup.add(name="usual", batch_size=1)
    for port in stage.inputs:
        sample = warmup.inputs[port.name]
        sample.data_type, sample.zero_data = DATA_TYPES[port.dtype], True
        sample.dims.extend(port.shape(*stage.profile[1])[1:])
    return config


def tensorrt_config(base: Any, stage: Stage) -> Any:
    """Return the config for `tritonserver --model-config-name=tensorrt`, from the stage's ONNX
    Runtime config.
    """
    config = copy.deepcopy(base)
    config.backend, config.max_batch_size = "tensorrt", MAX_BATCH
    _close_every_batch(config)
    for field in ("parameters", "instance_group"):
        config.ClearField(field)
    config.instance_group.add(kind=model_config_pb2.ModelInstanceGroup.KIND_GPU, count=1)
    return config


def capture_cuda_graphs(config: Any, stage: Stage) -> None:
    """This is done only on request. With them, Triton has been seen to give one request another's
    results.

    See https://github.com/triton-inference-server/server/issues/8550.
    """
    # Not with state, which moves between two buffers, where a captured graph has one address.
    for length in () if stage.states else stage.common_lengths:
        config.optimization.cuda.graphs = True
        for batch in CAPTURED_BATCHES:
            spec = config.optimization.cuda.graph_spec.add(batch_size=batch)
            for port in stage.inputs:
                spec.input[port.name].dim.extend(port.shape(batch, length)[1:])
