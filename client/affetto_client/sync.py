"""The blocking client."""

import time
from collections.abc import Generator, Iterable
from contextlib import closing
from itertools import chain
from typing import Self, Unpack

import grpc
from tritonclient.grpc import service_pb2, service_pb2_grpc

from affetto_client import messages
from affetto_client.audio import Audio
from affetto_client.connection import (
    DEFAULT_RETRIES,
    Attempts,
    Tls,
    close_at_exit,
    headers,
    open_channel,
    release_at_exit,
)
from affetto_client.incremental import FLUSH, Fragment, Incremental
from affetto_client.live import LiveConversion
from affetto_client.messages import DEFAULT_MODEL, DEFAULT_TIMEOUT_S, DEFAULT_URL, SpeechOptions
from affetto_spec.capabilities import Catalogue
from affetto_spec.errors import AffettoError, UnavailableError
from affetto_spec.shared.mel import SAMPLE_RATE
from affetto_spec.wire import STREAM_SUFFIX


class Client:
    """This is one connection, which threads may share. Every failure is an `AffettoError`."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        token: str | None = None,
        tls: Tls | None = None,
        retries: int = DEFAULT_RETRIES,
    ) -> None:
        self.url, self._headers, self._retries = url, headers(token), retries
        self._channel = open_channel(grpc, url, tls)
        close_at_exit(self._channel)
        self._stub = service_pb2_grpc.GRPCInferenceServiceStub(self._channel)
        self._open_stream = messages.one_request_stream(self._channel)

    def synthesize(
        self,
        text: str,
        *,
        model: str = DEFAULT_MODEL,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        **options: Unpack[SpeechOptions],
    ) -> Audio:
        request = messages.speech_request(model, text, options)
        return messages.read_audio(self._infer(request, timeout_s))

    def stream(
        self,
        text: str | Iterable[Fragment],
        *,
        model: str = DEFAULT_MODEL,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        **options: Unpack[SpeechOptions],
    ) -> Generator[Audio, None, None]:
        """Yield audio as it is made. Closing the generator cancels the rest.

        `text` may come in fragments, as a language model writes it. The timeout is then for each
        part that is spoken.
        """
        if isinstance(text, str | bytes):
            yield from self._stream(text, model, timeout_s, options)
            return
        speech = Incremental(options)
        for fragment in chain(text, [FLUSH]):
            for part in speech.parts(fragment):
                with closing(self._stream(part.text, model, timeout_s, speech.options)) as chunks:
                    yield from (speech.joined(chunk, part) for chunk in chunks)
        if tail := speech.end():
            yield tail

    def _stream(
        self, text: str, model: str, timeout_s: float, options: SpeechOptions
    ) -> Generator[Audio, None, None]:
        request = messages.speech_request(model + STREAM_SUFFIX, text, options)
        attempts = Attempts(self._retries, timeout_s)
        while True:
            messages.set_deadline(request, left_s := attempts.remaining_s)
            call = self._open_stream(request, timeout=left_s, metadata=self._headers)
            call, release = release_at_exit(call, attempts)
            try:
                with messages.typed_errors(self.url):
                    while (message := next(call, None)) is not None:
                        audio, last = messages.read_chunk(message)
                        attempts.retries = 0  # Another try would say the start again.
                        yield audio
                        if last:
                            return
                raise UnavailableError(f"{self.url}: the stream ended before its last chunk")
            except AffettoError as error:
                time.sleep(attempts.backoff_s(error))
            finally:
                release()

    def convert(
        self,
        source: bytes,
        *,
        model: str = messages.DEFAULT_CONVERTER,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        **options: Unpack[messages.ConversionOptions],
    ) -> Audio:
        """`source` is the contents of an audio file."""
        request = messages.conversion_request(model, source, options)
        return messages.read_audio(self._infer(request, timeout_s))

    def live(
        self,
        *,
        model: str = messages.DEFAULT_CONVERTER,
        voice: str | None = None,
        sample_rate: int = SAMPLE_RATE,
        output_rate: int | None = None,
        timeout_s: float = messages.DEFAULT_CHUNK_TIMEOUT_S,
        request_id: str | None = None,
    ) -> LiveConversion:
        """Open a live conversion of samples at `sample_rate`. The timeout is for each chunk."""
        opening = {"VOICE": voice, "OUTPUT_RATE": output_rate}
        settings = self.url, model, opening, sample_rate, timeout_s, request_id
        return LiveConversion(self._channel, self._headers, *settings)

    def voices(self, timeout_s: float = 10.0) -> Catalogue:
        return messages.read_catalogue(self._infer(messages.voices_request(), timeout_s))

    def is_ready(self, timeout_s: float = 1.0) -> bool:
        try:
            request = service_pb2.ServerReadyRequest()
            return bool((self._stub.ServerReady(request, timeout=timeout_s)).ready)
        except grpc.RpcError:
            return False

    def _infer(self, request: messages.Message, timeout_s: float) -> messages.Message:
        attempts = Attempts(self._retries, timeout_s)
        while True:
            messages.set_deadline(request, left_s := attempts.remaining_s)
            try:
                with messages.typed_errors(self.url):
                    return self._stub.ModelInfer(request, timeout=left_s, metadata=self._headers)
            except AffettoError as error:
                time.sleep(attempts.backoff_s(error))

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
