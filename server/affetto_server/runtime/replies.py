"""The two ways in which a model answers: by the door's channel, or through Triton."""

import shutil
import struct
from pathlib import Path

from tritonclient.grpc import service_pb2
from tritonclient.utils import np_to_triton_dtype

from affetto_server.common.channel import Channel, field_opening
from affetto_server.runtime import triton
from affetto_spec.arrays import Arrays
from affetto_spec.errors import AffettoError, RefusalError
from affetto_spec.limits import SMALL_FILE_BYTES

RAW_OUTPUT_FIELD = 6
"""Of a ModelInferResponse."""
SHARED_MEMORY = "/dev/shm"


class Reply:
    """The responses go through Triton."""

    def __init__(self, request: triton.Request, decoupled: bool) -> None:
        self._sender, self._decoupled = request.get_response_sender(), decoupled
        self._last: Arrays = {}

    def send(self, outputs: Arrays, last: bool) -> None:
        """The last outputs wait for `finish`."""
        size = sum(len(x.item()) if x.dtype == object else x.nbytes for x in outputs.values())
        # Triton would lose the request, and never answer it.
        if size > SMALL_FILE_BYTES and 2 * size > shutil.disk_usage(SHARED_MEMORY).free:
            raise RefusalError(
                "full", f"{SHARED_MEMORY} has no room for a response of {size} bytes; enlarge it"
            )
        if last:
            self._last = outputs
        else:
            self._sender.send(triton.success(outputs))

    def finish(self, error: AffettoError | None) -> None:
        """Every request must get this, or its caller would wait for ever."""
        if error is None:
            response = triton.success(self._last)
        else:  # A stream's errors have no status of their own, so the message carries it.
            response = triton.failure(
                error.status, f"{error.status}: " * self._decoupled + str(error)
            )
        self._sender.send(response, triton.FINAL)

    def is_cancelled(self) -> bool:
        return bool(self._sender.is_cancelled())


class ChannelReply(Reply):
    """The audio goes to the door as KServe's responses. Triton carries only the outcome."""

    def __init__(self, request: triton.Request, model: str, path: Path) -> None:
        super().__init__(request, decoupled=False)
        self._about = {"model_name": model, "model_version": "1", "id": triton.id_of(request)}
        self._wanted, self._path = request.requested_output_names(), path
        self._opened: Channel | None = None

    @property
    def _channel(self) -> Channel:
        self._opened = self._opened or Channel(self._path)
        return self._opened

    def send(self, outputs: Arrays, last: bool) -> None:
        response, contents = (
            service_pb2.ModelInferResponse(**self._about),
            list[bytes | memoryview](),
        )
        for name in (name for name in outputs if name in self._wanted):
            array = outputs[name]
            response.outputs.add(
                name=name, datatype=np_to_triton_dtype(array.dtype), shape=array.shape
            )
            text = array.dtype == object
            data = array.item() if text else memoryview(array.view("u1").data)
            length = struct.pack("<I", len(data)) if text else b""
            contents += field_opening(RAW_OUTPUT_FIELD, len(length) + len(data)) + length, data
        self._channel.send([response.SerializeToString(), *contents], last)

    def finish(self, error: AffettoError | None) -> None:
        if self._opened:
            self._opened.close()
        super().finish(error)

    def is_cancelled(self) -> bool:
        return self._channel.is_cancelled()
