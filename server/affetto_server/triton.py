"""Between Triton's Python backend API and plain arrays and exceptions.

Importable only inside a Triton stub process, which adds most of `pb_utils` only after it has
imported the model.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import triton_python_backend_utils as pb_utils

from affetto_spec.arrays import Arrays
from affetto_spec.errors import AffettoError

Request = Any
Response = Any
Arguments = Mapping[str, str]

FINAL: int = pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL


def log_error(message: str) -> None:
    pb_utils.Logger.log_error(message)


def inputs_of(request: Request) -> Arrays:
    return {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}


def success(arrays: Arrays) -> Response:
    return pb_utils.InferenceResponse([pb_utils.Tensor(*item) for item in arrays.items()])


def failure(error: AffettoError) -> Response:
    name = "INVALID_ARG" if error.status == "INVALID_ARGUMENT" else error.status
    code = getattr(pb_utils.TritonError, name, pb_utils.TritonError.INTERNAL)
    return pb_utils.InferenceResponse(error=pb_utils.TritonError(str(error), code))


def call(model: str, inputs: Arrays, outputs: Sequence[str]) -> Arrays:
    """Run another model of this server, and wait for it."""
    response = pb_utils.InferenceRequest(
        model_name=model,
        inputs=[pb_utils.Tensor(*item) for item in inputs.items()],
        requested_output_names=list(outputs),
        preferred_memory=pb_utils.PreferredMemory(pb_utils.TRITONSERVER_MEMORY_CPU, 0),
    ).exec()
    if response.has_error():
        raise AffettoError(f"{model} failed: {response.error().message()}")
    # Copies, because the tensors are views of shared memory that the response owns.
    return {tensor.name(): tensor.as_numpy().copy() for tensor in response.output_tensors()}
