"""This measures what the WebSocket and Riva's API add to the first audio of a gRPC stream.

Start `affetto serve --riva-port 50051`, and run `python -m affetto_benchmarks.protocols`.
"""

import argparse
import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from statistics import median
from typing import Any

import aiohttp
import grpc
from riva.client.proto import riva_tts_pb2, riva_tts_pb2_grpc

from affetto_benchmarks.load import SENTENCE, percentiles_ms
from affetto_client import AsyncClient

RATE, WARM_UP_ROUNDS = 24_000, 5


async def _grpc(client: AsyncClient, model: str) -> AsyncIterator[object]:
    async for chunk in client.stream(SENTENCE, model=model, output_rate=RATE):
        yield chunk


async def _socket(socket: aiohttp.ClientWebSocketResponse) -> AsyncIterator[object]:
    await socket.send_json({"type": "flush", "text": SENTENCE})
    async for message in socket:
        if message.type == aiohttp.WSMsgType.BINARY:
            yield message
        elif json.loads(message.data)["type"] == "flushed":
            return
    raise ConnectionError("the WebSocket was closed")


async def _riva(service: Any, model: str) -> AsyncIterator[object]:
    request = riva_tts_pb2.SynthesizeSpeechRequest(
        text=SENTENCE, voice_name=model, sample_rate_hz=RATE
    )
    async for response in service.SynthesizeOnline(iter([request])):
        yield response


async def measure(url: str, gateway: str, riva: str, model: str, rounds: int) -> dict[str, Any]:
    """The three take turns, each on a connection that is already open."""
    async with (
        AsyncClient(url) as client,
        aiohttp.ClientSession() as session,
        session.ws_connect(f"ws://{gateway}/v1/audio/speech/stream") as socket,
        grpc.aio.insecure_channel(riva, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        await socket.send_json({"type": "start", "model": model})
        await socket.receive()
        ways: dict[str, Callable[[], AsyncIterator[object]]] = {
            "gRPC": partial(_grpc, client, model),
            "WebSocket": partial(_socket, socket),
            "Riva": partial(_riva, riva_tts_pb2_grpc.RivaSpeechSynthesisStub(channel), model),
        }
        waits_s: dict[str, list[float]] = {name: [] for name in ways}
        for number in range(-WARM_UP_ROUNDS, rounds):
            for name, way in ways.items():
                started = time.perf_counter()
                arrivals = [time.perf_counter() async for _ in way()]
                waits_s[name] += [arrivals[0] - started] * (number >= 0)
    return {
        name: percentiles_ms(waits) | {"times_grpc": median(waits) / median(waits_s["gRPC"])}
        for name, waits in waits_s.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, port in (("--url", 8001), ("--gateway", 8080), ("--riva", 50051)):
        parser.add_argument(option, default=f"127.0.0.1:{port}", metavar="HOST:PORT")
    parser.add_argument("--model", default="emoq_tts")
    parser.add_argument("--rounds", type=int, default=100)
    print(json.dumps(asyncio.run(measure(**vars(parser.parse_args()))), indent=2))
