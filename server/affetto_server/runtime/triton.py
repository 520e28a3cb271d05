"""Between Triton's Python backend API and plain arrays and exceptions.

Importable only inside a Triton stub process, which adds most of `pb_utils` only after it has
imported the model.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import triton_python_backend_utils as pb_utils

from affetto_spec.arrays import Arrays
from affetto_spec.errors import triton_error
from affetto_spec.stages import SequenceFlags

Request = Any
Response = Any
Arguments = Mapping[str, str]

FINAL: int = pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL
START: int = pb_utils.TRITONSERVER_REQUEST_FLAG_SEQUENCE_START
END: int = pb_utils.TRITONSERVER_REQUEST_FLAG_SEQUENCE_END


def parameters_of(args: Arguments) -> dict[str, str]:
    """Return the parameters in the model's config."""
    parameters = json.loads(args["model_config"])["parameters"]
    return {key: value["string_value"] for key, value in parameters.items()}


def inputs_of(request: Request) -> Arrays:
    return {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}


def request_parameters(request: Request) -> dict[str, Any]:
    parameters: dict[str, Any] = json.loads(request.parameters())
    return parameters


def id_of(request: Request) -> str:
    return str(request.request_id())


def sequence_of(request: Request) -> SequenceFlags:
    flags = request.flags()
    return SequenceFlags(request.correlation_id(), bool(flags & START), bool(flags & END))


def success(arrays: Arrays) -> Response:
    return pb_utils.InferenceResponse([pb_utils.Tensor(*item) for item in arrays.items()])


def failure(status: str, message: str) -> Response:
    name = "INVALID_ARG" if status == "INVALID_ARGUMENT" else status
    code = getattr(pb_utils.TritonError, name, pb_utils.TritonError.INTERNAL)
    return pb_utils.InferenceResponse(error=pb_utils.TritonError(message, code))


def call(
    model: str, inputs: Arrays, outputs: Sequence[str], sequence: SequenceFlags | None = None
) -> Arrays:
    """Run another model of this server, and wait for it."""
    response = pb_utils.InferenceRequest(
        model_name=model,
        inputs=[pb_utils.Tensor(*item) for item in inputs.items()],
        requested_output_names=list(outputs),
        correlation_id=sequence.id if sequence else 0,
        flags=START * sequence.start | END * sequence.end if sequence else 0,
        preferred_memory=pb_utils.PreferredMemory(pb_utils.TRITONSERVER_MEMORY_CPU, 0),
    ).exec()
    if response.has_error():
        raise triton_error("INTERNAL", f"{model} failed: {response.error().message()}")
    # Copies, because the tensors are views of shared memory that the response owns.
    return {tensor.name(): tensor.as_numpy().copy() for tensor in response.output_tensors()}
