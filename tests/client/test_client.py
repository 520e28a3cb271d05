import asyncio
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import SENTENCE, assert_same, metric, wav_bytes

from affetto_client import (
    AsyncClient,
    Audio,
    Client,
    DeadlineExceededError,
    InvalidArgumentError,
    NotFoundError,
    UnavailableError,
)
from affetto_client.encoding import EXTENSIONS

LONG = f"{SENTENCE} " * 100
TONE = (0.5 * np.sin(np.arange(22050) * 2 * np.pi * 440 / 22050)).astype(np.float32)


def test_the_asyncio_client_matches_the_blocking_one(server, client):
    async def run():
        async with AsyncClient(server.url) as other:
            assert await other.is_ready()
            assert await other.voices() == client.voices()
            with pytest.raises(InvalidArgumentError, match="empty"):
                await other.synthesize("")
            with pytest.raises(InvalidArgumentError, match="empty"):
                await anext(other.stream(""))
            with pytest.raises(DeadlineExceededError):
                await other.synthesize(LONG, timeout_s=0.05)
            chunks = [chunk async for chunk in other.stream(SENTENCE, seed=1)]
            return await other.synthesize(SENTENCE, seed=1), Audio.join(chunks)

    for audio in asyncio.run(run()):
        assert_same(audio.samples, client.synthesize(SENTENCE, seed=1).samples)


def test_errors_are_typed(client):
    with pytest.raises(NotFoundError, match="nothing"):
        client.synthesize("Hello.", model="nothing")
    with pytest.raises(NotFoundError, match="nothing"):
        next(client.stream("Hello.", model="nothing"))
    with pytest.raises(DeadlineExceededError):
        list(client.stream(LONG, model="dets", timeout_s=0.05))
    with pytest.raises(TypeError, match="pitch"):
        client.synthesize("Hello.", model="dets", pitch=3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with Client(f"127.0.0.1:{unused.getsockname()[1]}") as lost:
            assert not lost.is_ready()
            with pytest.raises(UnavailableError, match=lost.url):
                lost.synthesize("Hello.")


def seconds_once_idle(server):
    previous = None
    while (now := metric(server.metrics_port, "affetto_audio_seconds_total")) != previous:
        previous = now
        time.sleep(1)
    return now


def test_a_caller_who_leaves_stops_costing_work(server, client):
    before = seconds_once_idle(server)
    chunks = client.stream(LONG, model="dets")
    next(chunks)
    chunks.close()
    with pytest.raises(DeadlineExceededError):
        client.synthesize(LONG, model="dets", timeout_s=0.1)
    assert seconds_once_idle(server) - before < 70


def test_a_short_request_overtakes_a_long_one(client):
    with ThreadPoolExecutor() as pool:
        long = pool.submit(client.synthesize, f"{SENTENCE} " * 20, model="dets")
        time.sleep(0.2)
        client.synthesize("Hello.", model="dets")
        assert not long.done()


@pytest.mark.parametrize(
    "extension", sorted(EXTENSIONS.keys() - {".pcm", ".ulaw", ".mulaw", ".alaw"})
)
def test_every_format_holds_the_audio(tmp_path, extension):
    path = tmp_path / f"http:a b{extension.upper()}"
    Audio(TONE, 22050).save(path)
    again = Audio.decode(path.read_bytes(), 16000, "it", 5)
    assert again.seconds == pytest.approx(1, abs=0.1)
    assert again.samples.std() == pytest.approx(TONE.std(), rel=0.1)
    assert np.abs(np.fft.rfft(again.samples, 16000)).argmax() == 440
    assert list(tmp_path.iterdir()) == [path]


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path = tmp_path / "kept.mp3"
    path.write_bytes(b"old")
    with pytest.raises(InvalidArgumentError, match="12345 Hz"):
        Audio(TONE, 12345).save(path)
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_decoding_follows_no_playlist(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.wav").write_bytes(wav_bytes(TONE, 22050))
    with pytest.raises(InvalidArgumentError, match="not audio"):
        Audio.decode(b"ffconcat version 1.0\nfile other.wav\n", 16000, "it", 5)
