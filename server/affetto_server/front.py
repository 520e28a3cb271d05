"""The public text-to-speech models, unary and streamed: admission, cancellation and errors."""

import json
import threading
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from affetto_server import draining, triton
from affetto_server.speech import Chunk, Speaker
from affetto_spec.errors import AffettoError, CancelledError, UnavailableError
from affetto_spec.pipelines import Manifest
from affetto_spec.wire import AUDIO, SAMPLE_RATE, STREAM_SUFFIX

# Triton 2.51 can crash when a stream that sent the `triton_grpc_error` header fails before the
# gRPC thread has finished taking the request in. With no delay, about 1 error in 40 did.
STREAM_ERROR_DELAY_S = 0.05


class SpeechFront:
    """Answers from worker threads through each request's response sender.

    Triton allows that for unary models too, so one process serves many requests at once, where
    returning responses from `execute` would take a process for each.
    """

    def initialize(self, args: triton.Arguments) -> None:
        self._name = args["model_name"]
        self._streaming = self._name.endswith(STREAM_SUFFIX)
        folder = Path(args["model_repository"]).parent / self._name.removesuffix(STREAM_SUFFIX)
        self._speaker = Speaker(Manifest.read(folder), triton.call)
        parameters = json.loads(args["model_config"])["parameters"]
        self._capacity = int(parameters["max_requests"]["string_value"])
        self._slots = threading.BoundedSemaphore(self._capacity)
        self._workers = ThreadPoolExecutor(self._capacity)

    def execute(self, requests: list[triton.Request]) -> None:
        for request in requests:
            sender = request.get_response_sender()
            try:
                with ExitStack() as held:
                    self._admit(held)
                    chunks = self._speaker.speak(triton.inputs_of(request), self._streaming)
                    self._workers.submit(self._serve, sender, chunks, held.pop_all())
            except AffettoError as error:
                self._fail(sender, error)

    def finalize(self) -> None:
        self._workers.shutdown()

    def _admit(self, held: ExitStack) -> None:
        draining.enter(held)
        if not self._slots.acquire(blocking=False):
            raise UnavailableError(
                f"{self._name} is serving its limit of {self._capacity} requests; try again"
            )
        held.callback(self._slots.release)

    def _serve(self, sender: Any, chunks: Iterator[Chunk], held: ExitStack) -> None:
        try:
            with held:
                final = self._send_all_but_final(sender, chunks)
        except AffettoError as error:
            self._fail(sender, error)
        except Exception as error:  # A request with no final response would hang for ever.
            triton.log_error(traceback.format_exc())
            self._fail(sender, AffettoError(f"{self._name} failed: {error!r}"))
        else:
            sender.send(final, triton.FINAL)

    def _fail(self, sender: Any, error: AffettoError) -> None:
        if self._streaming:
            # A stream's errors have no status of their own, so the message carries it.
            response = triton.failure(type(error)(f"{error.status}: {error}"))
            threading.Timer(STREAM_ERROR_DELAY_S, sender.send, (response, triton.FINAL)).start()
        else:
            sender.send(triton.failure(error), triton.FINAL)

    def _send_all_but_final(self, sender: Any, chunks: Iterator[Chunk]) -> triton.Response:
        held = []
        for chunk in chunks:
            if sender.is_cancelled():
                raise CancelledError("the request was cancelled")
            if self._streaming and not chunk.last:
                sender.send(self._response([chunk]))
            else:
                held.append(chunk)
        return self._response(held)

    def _response(self, chunks: list[Chunk]) -> triton.Response:
        rate = np.array([self._speaker.manifest.sample_rate], np.int32)
        samples = np.concatenate([chunk.samples for chunk in chunks])
        return triton.success({AUDIO: samples, SAMPLE_RATE: rate})
