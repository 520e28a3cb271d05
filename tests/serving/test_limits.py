"""What careless callers send costs them a quick refusal, and others nothing."""

import asyncio
import ctypes
import http.client
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import grpc
import numpy as np
import pytest
import requests
from helpers import SENTENCE, assert_same, metric, tensors, wav_bytes
from tritonclient.grpc import InferenceServerClient, InferenceServerException

from affetto_client import Audio, CancelledError, InvalidArgumentError, UnavailableError
from affetto_frontend import isolation
from affetto_server.common.budgets import ByteBudget
from affetto_server.door import rpc
from affetto_server.door.lobby import Lobby
from affetto_server.launch.endpoints import Endpoints

LONG = f"{SENTENCE} " * 150


def test_a_crash_or_a_hang_in_a_reader_costs_only_its_request(monkeypatch):
    with closing(isolation.Workers()) as workers:
        with pytest.raises(InvalidArgumentError, match="TEXT cannot be read"):
            workers.run("TEXT", False, ctypes.string_at, 0)
        assert workers.run("TEXT", False, len, "abc") == 3
        monkeypatch.setattr(isolation, "TIMEOUT_S", 0.5)
        with pytest.raises(UnavailableError, match="not read within"):
            workers.run("TEXT", True, time.sleep, 60)


def test_the_texts_that_crashed_and_stalled_the_server(client):
    assert client.synthesize("a." * 150, model="emoq_tts", speed=4).seconds > 1
    with pytest.raises(InvalidArgumentError, match="phonemes"):
        client.synthesize("777777 " * 1400)


def test_an_unread_stream_waits_for_its_reader_and_loses_nothing(server, client):
    text, options = f"{SENTENCE} " * 30, {"model": "emoq_tts", "seed": 0, "output_rate": 96000}
    unread = client.stream(text, request_id="unread", **options)
    slow = client.stream(text, **options)
    first, _ = next(slow), next(unread)
    whole = client.synthesize(text, **options)  # By now, each could have been made in full.
    assert_same(Audio.join([first, *slow]).samples, whole.samples)
    unread.close()
    (line,) = server.logged("unread")
    assert line["outcome"] == "cancelled"
    assert line["output_bytes"] < whole.samples.nbytes / 2  # gRPC's client takes a part of it.


def test_a_stream_that_stays_unread_is_ended(monkeypatch):
    monkeypatch.setattr(rpc, "MAX_READER_PAUSE_S", 0.2)

    async def unread():
        listener, ended = Endpoints().listen("grpc"), asyncio.Future()

        async def endless(call):
            with pytest.raises(CancelledError, match="not read"):  # noqa: PT012
                while True:
                    await call.write(bytes(1_000_000))
            ended.set_result(None)

        async with (
            rpc.serving({"/a/b": endless}, Lobby(100), listener, None),
            grpc.aio.insecure_channel(f"127.0.0.1:{listener.getsockname()[1]}") as channel,
        ):
            call = channel.unary_stream("/a/b")(b"")
            await asyncio.wait_for(ended, 30)
            with pytest.raises(grpc.RpcError):  # noqa: PT012
                while await call.read():
                    pass

    asyncio.run(unread())


def test_the_gateway_paces_a_caller_who_does_not_read(server, client):
    def made():
        return metric(server.metrics_port, "affetto_chunk_seconds_count", model="emoq_tts_stream")

    body = {"input": LONG, "response_format": "pcm", "sample_rate": 96000}
    url, headers = f"{server.gateway}/v1/audio/speech", {"X-Request-Id": "deaf"}
    with requests.post(url, json=body, headers=headers, stream=True):
        while (before := made()) != (time.sleep(1.5) or made()):
            assert before is not None
    (line,) = server.logged("deaf")
    assert (line["outcome"], line["audio_s"] < 200) == ("cancelled", True)


def test_bytes_in_flight_have_one_budget():
    budget = ByteBudget("uploads", 10_000_000)
    with budget.share() as first, budget.share() as second:
        first(8_000_000)
        second(1_000_000)  # A small request always fits.
        with pytest.raises(UnavailableError, match="uploads"):
            second(3_000_000)
        with pytest.raises(InvalidArgumentError, match="limit"):
            first(11_000_000)
    with budget.share() as hold:
        hold(10_000_000)


def start_upload(server, length, part=b'Content-Disposition: form-data; name="file"'):
    connection = http.client.HTTPConnection("127.0.0.1", server.gateway_port, timeout=30)
    connection.putrequest("POST", "/v1/audio/conversions")
    connection.putheader("Content-Type", "multipart/form-data; boundary=b")
    connection.putheader("Content-Length", str(length))
    connection.endheaders(b"--b\r\n" + part + b"\r\n\r\nRIFF")
    return closing(connection)


def test_uploads_that_are_too_large_malformed_or_stalled_block_no_other(server, recording):
    with ExitStack() as stack:
        stalled = [stack.enter_context(start_upload(server, 200_000_000)) for _ in range(12)]
        assert stack.enter_context(start_upload(server, 10**9)).getresponse().status == 413
        malformed = start_upload(server, 500, b"a private line")
        assert stack.enter_context(malformed).getresponse().status == 400
        assert requests.post(f"{server.gateway}/v1/audio/conversions", files={"file": recording}).ok
        assert {connection.getresponse().status for connection in stalled} == {408}
    assert "private line" not in server.log.read_text()


def test_a_very_large_upload_converts_as_its_samples_do(server, client, recording):
    padding = struct.pack("<4sI", b"junk", 60_000_000) + bytes(60_000_000)
    padded = recording[:36] + padding + recording[36:]
    url = f"{server.gateway}/v1/audio/conversions"
    heard = Audio.decode(requests.post(url, files={"file": padded}).content, 16000, "it", 9)
    assert_same(heard.samples, client.convert(recording).samples)


@pytest.mark.parametrize(
    ("channels", "rate", "cause"),
    [(1, 100_000_000, "100000000 Hz"), (1, 1, "1 Hz"), (60, 16000, "60 channels")],
)
def test_an_absurd_header_is_refused(client, channels, rate, cause):
    data = bytearray(wav_bytes(np.zeros(48_000), 16000))
    data[22:34] = struct.pack("<HIIH", channels, rate, 2 * channels * rate, 2 * channels)
    with pytest.raises(InvalidArgumentError, match=cause):
        client.convert(bytes(data))


def test_stereo_with_one_channel_inverted_is_not_silence(recording):
    mono = Audio.decode(recording, 16000, "it", 10).samples
    data = bytearray(wav_bytes(np.column_stack([mono, -mono]).ravel(), 16000))
    data[22:34] = struct.pack("<HIIH", 2, 16000, 64000, 4)
    assert_same(Audio.decode(bytes(data), 16000, "it", 10).samples, mono)


def test_a_stock_clients_oversized_input_is_refused(server):
    inputs = tensors(TEXT=np.array([b"Hi"], object), VOICE=np.array([bytes(200_000)], object))
    with (
        InferenceServerClient(server.url) as stock,
        pytest.raises(InferenceServerException, match="VOICE has 200000 bytes"),
    ):
        stock.infer("dets", inputs)


def test_one_long_conversion_does_not_make_short_ones_seem_slow(client, recording):
    clip = Audio.decode(recording, 16000, "it", 10).samples
    started = time.monotonic()
    client.convert(wav_bytes(np.tile(clip, 30), 16000))
    timeout_s = max(3 * (time.monotonic() - started), 10)
    with ThreadPoolExecutor(4) as pool:
        clips = [pool.submit(client.convert, recording, timeout_s=timeout_s) for _ in range(4)]
        assert all(future.result().seconds > 1 for future in clips)


def test_a_program_that_never_closes_its_client_exits(server):
    code = (
        f"from affetto_client import Client; import numpy; stream = Client({server.url!r}).live(); "
        "stream.send(numpy.zeros(2560)); stream.close()"
    )
    for _ in range(6):
        subprocess.run([sys.executable, "-c", code], check=True, timeout=30)


@pytest.mark.parametrize(
    "use",
    [
        "stream = client.live(); stream.send([0.0] * 2560); stream.close()",
        "stream = client.stream('Yes. No. Go. ' * 20, model='emoq_tts'); next(stream)",
    ],
    ids=["live", "unfinished speech"],
)
def test_a_program_exits_while_grpcs_thread_holds_its_calls_lock(server, use):
    stall = (
        "handle = grpc._handle_event; grpc._handle_event = lambda *a: (handle(*a), sleep(0.1))[0]"
    )
    code = (
        "from time import sleep; from grpc import _channel; from affetto_client import Client; "
        f"exec({stall!r}, dict(grpc=_channel, sleep=sleep)); client = Client({server.url!r}); {use}"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=15)
    assert (done.returncode, done.stderr) == (0, b"")
