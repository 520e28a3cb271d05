"""Every model through every interface, on a word, a sentence and a page."""

import asyncio
import logging
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import aiohttp
import grpc
import numpy as np
from riva.client.proto import riva_tts_pb2, riva_tts_pb2_grpc

from affetto_benchmarks.cpu import CpuMeter, Usage
from affetto_benchmarks.live import speech
from affetto_benchmarks.load import SENTENCE, Measurement
from affetto_client import AffettoError, AsyncClient, Audio
from affetto_client.encoding import FORMATS, Encoder
from affetto_spec.capabilities import LIVE, ModelEntry
from affetto_spec.shared.mel import SAMPLE_RATE

if TYPE_CHECKING:
    from affetto_benchmarks.peers import Peer

log = logging.getLogger(__name__)

TEXTS = {"word": "Welcome.", "sentence": SENTENCE, "page": " ".join([SENTENCE] * 12)}
SOURCES_S = {"word": 1.0, "sentence": 6.0, "page": 60.0}
LIVE_CHUNK_SAMPLES = 2560
COST = "cpu_ms_per_audio_s"

Way = Callable[[Any], AsyncIterator[object]]
"""Takes a text or samples, and yields as each piece of audio comes."""


def _wav(samples: Any) -> bytes:
    return Encoder(FORMATS["wav"], SAMPLE_RATE, False).push(samples, True)


def _chunks(samples: Any) -> list[Any]:
    return [
        samples[at : at + LIVE_CHUNK_SAMPLES] for at in range(0, len(samples), LIVE_CHUNK_SAMPLES)
    ]


@dataclass
class _Caller:
    """Calls one model, on connections that are already open."""

    client: AsyncClient
    http: aiohttp.ClientSession
    riva: Any
    folder: Path
    model: str
    entry: ModelEntry

    @property
    def _options(self) -> dict[str, Any]:
        needed = {"emotion": self.entry["emotions"][1]} if self.entry["needs_one_of"] else {}
        return {"model": self.model} | needed

    def ways(self) -> dict[str, Way]:
        speaks = self.entry["task"] == "speech"
        ways: dict[str, Way] = {"gRPC, whole": self._whole}
        if speaks:
            ways |= {"gRPC, stream": self._stream, "WebSocket": self._socket, "Riva": self._riva}
        elif LIVE in self.entry["inputs"]:
            ways |= {"gRPC, live": self._live, "WebSocket, live": self._live_socket}
        ways |= {f"HTTP, {name}": partial(self._post, name) for name in FORMATS}
        return ways | {"command": self._command}

    async def whole(self, given: Any) -> Audio:
        if isinstance(given, str):
            return await self.client.synthesize(given, **self._options)
        return await self.client.convert(_wav(given), **self._options)

    async def _whole(self, given: Any) -> AsyncIterator[object]:
        yield await self.whole(given)

    def _stream(self, text: str) -> AsyncIterator[object]:
        return self.client.stream(text, model=self.model)

    async def _live(self, samples: Any) -> AsyncIterator[object]:
        async with self.client.live(model=self.model) as stream:
            for chunk in _chunks(samples):
                yield await stream.send(chunk)
            yield await stream.close()

    async def _post(self, name: str, given: Any) -> AsyncIterator[object]:
        fields = self._options | {"response_format": name}
        if isinstance(given, str):
            call = self.http.post("/v1/audio/speech", json=fields | {"input": given})
        else:
            (form := aiohttp.FormData(fields)).add_field("file", _wav(given), filename="source")
            call = self.http.post("/v1/audio/conversions", data=form)
        async with call as answer:
            async for piece in answer.content.iter_any():
                yield piece

    async def _over_socket(
        self, path: str, sent: Sequence[bytes], text: str = ""
    ) -> AsyncIterator[object]:
        async with self.http.ws_connect(f"/v1/audio/{path}/stream") as socket:
            await socket.send_json({"type": "start", "model": self.model})
            for data in sent:
                await socket.send_bytes(data)
            await socket.send_json({"type": "end", "text": text})
            async for message in socket:
                if message.type == aiohttp.WSMsgType.BINARY:
                    yield message
                elif error := message.json().get("error"):
                    raise AffettoError(error["message"])

    def _socket(self, text: str) -> AsyncIterator[object]:
        return self._over_socket("speech", (), text)

    def _live_socket(self, samples: Any) -> AsyncIterator[object]:
        pieces = _chunks((samples * 32767).astype(np.int16))
        return self._over_socket("conversions", [piece.tobytes() for piece in pieces])

    async def _riva(self, text: str) -> AsyncIterator[object]:
        request = riva_tts_pb2.SynthesizeSpeechRequest(text=text, voice_name=self.model)
        async for response in self.riva.SynthesizeOnline(iter([request])):
            yield response

    async def _command(self, given: Any) -> AsyncIterator[object]:
        words = ["say", given]
        if not isinstance(given, str):
            (source := self.folder / "source.wav").write_bytes(_wav(given))
            words = ["convert", str(source)]
        options = self._options | {"url": self.client.url, "output": self.folder / "out.wav"}
        words += (f"--{name}={value}" for name, value in options.items())
        process = await asyncio.create_subprocess_exec(sys.executable, "-m", "affetto_cli", *words)
        if await process.wait():
            raise AffettoError(f"affetto {words[0]} failed")
        yield process


async def _cell(
    way: Way, given: Any, audio_s: float, seconds: float, meter: CpuMeter
) -> dict[str, float]:
    waits_s, until = list[float](), time.perf_counter() + seconds
    with meter.measuring(usage := Usage()):
        while (started := time.perf_counter()) < until or not waits_s:
            first, *_ = [time.perf_counter() async for _ in way(given)]
            waits_s.append(first - started)
    return {"first_ms": 1000 * median(waits_s), COST: usage.summary(audio_s * len(waits_s))[COST]}


async def _rows(
    addresses: Mapping[str, str], seconds: float, meter: CpuMeter
) -> dict[str, dict[str, float]]:
    rows = dict[str, dict[str, float]]()
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        client = await enter(AsyncClient(addresses["grpc"]))
        http = await enter(
            aiohttp.ClientSession(f"http://{addresses['gateway']}", raise_for_status=True)
        )
        channel = await enter(
            grpc.aio.insecure_channel(addresses["riva"], [("grpc.enable_http_proxy", 0)])
        )
        riva = riva_tts_pb2_grpc.RivaSpeechSynthesisStub(channel)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="affetto-")))
        for model, entry in (await client.voices())["models"].items():
            log.info("%s", model)
            caller = _Caller(client, http, riva, folder, model, entry)
            sizes: dict[str, Any] = TEXTS
            if entry["task"] != "speech":
                sizes = {size: speech(length_s) for size, length_s in SOURCES_S.items()}
            lengths_s = {size: (await caller.whole(given)).seconds for size, given in sizes.items()}
            for name, way in caller.ways().items():
                await _cell(way, sizes["word"], 1, 0, meter)  # This loads what the way needs.
                row = rows[f"{model}, {name}"] = {}
                for size, given in sizes.items():
                    cell = await _cell(way, given, lengths_s[size], seconds, meter)
                    row |= {f"{size}_{figure}": value for figure, value in cell.items()}
    return rows


def run_interfaces(
    addresses: Mapping[str, str], seconds: float, meter: CpuMeter, peers: Sequence["Peer"]
) -> dict[str, Any]:
    """One caller repeats each cell's request for `seconds`. The CPU time is the server's."""
    rows = asyncio.run(_rows(addresses, seconds, meter))
    for peer in peers:
        from affetto_benchmarks.peers import Arrangement, PeerPool

        row = rows[f"{peer.name}, in process"] = {}
        for size, text in TEXTS.items():
            with closing(PeerPool(peer, Arrangement(1, 1), text)) as pool:
                pool.drive(seconds, theirs := Measurement())
            row[f"{size}_first_ms"] = 1000 * median(theirs.first_audio_s)
            row[f"{size}_{COST}"] = theirs.usage.summary(theirs.audio_s)[COST]
    return {"rows": rows}
