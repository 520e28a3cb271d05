"""The public text-to-speech models, unary and streamed: admission, cancellation and errors."""

import json
import threading
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from affetto_spec.errors import AffettoError, CancelledError, UnavailableError
from affetto_spec.pipelines import Manifest
from affetto_spec.wire import AUDIO, SAMPLE_RATE, STREAM_SUFFIX

from affetto_server import triton
from affetto_server.speech import Chunk, Speaker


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
                chunks = self._speaker.speak(triton.inputs_of(request), self._streaming)
                if not self._slots.acquire(blocking=False):
                    raise UnavailableError(
                        f"{self._name} is serving its limit of {self._capacity} requests; try again"
                    )
            except AffettoError as error:
                sender.send(triton.failure(error), triton.FINAL)
            else:
                self._workers.submit(self._serve, sender, chunks)

    def finalize(self) -> None:
        self._workers.shutdown()

    def _serve(self, sender: Any, chunks: Iterator[Chunk]) -> None:
        try:
            final = self._send_all_but_final(sender, chunks)
        except AffettoError as error:
            final = triton.failure(error)
        except Exception as error:  # A request with no final response would hang for ever.
            triton.log_error(traceback.format_exc())
            final = triton.failure(AffettoError(f"{self._name} failed: {error!r}"))
        self._slots.release()
        sender.send(final, triton.FINAL)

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
