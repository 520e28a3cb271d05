"""A Triton backend named `onnxruntime`, for the server in NVIDIA's wheel, which has none.

It serves the same configs as the native backend, on the CPU.
"""

from pathlib import Path

from affetto_server.common.configs import read_config
from affetto_server.runtime import triton
from affetto_server.runtime.stage import Stage
from affetto_spec.errors import InvalidArgumentError


class OnnxBackend:
    def initialize(self, args: triton.Arguments) -> None:
        folder = Path(args["model_repository"])
        config = read_config(folder)
        self._stage = Stage(folder / args["model_version"], config)
        self._stateful = config.HasField("sequence_batching")

    def execute(self, requests: list[triton.Request]) -> list[triton.Response]:
        try:
            rows = [
                (triton.inputs_of(r), triton.sequence_of(r) if self._stateful else None)
                for r in requests
            ]
            return [triton.success(outputs) for outputs in self._stage.run(rows)]
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            if len(requests) == 1:
                return [triton.failure(InvalidArgumentError.status, str(error))]
        # One request's bad tensor must not fail its neighbours.
        return [response for request in requests for response in self.execute([request])]
