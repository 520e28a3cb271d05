"""Sources as people really record them: quiet, uneven, whispered, noisy or long."""

import asyncio
import json
from contextlib import closing

import aiohttp
import numpy as np
import pytest
from helpers import SENTENCE, affetto, wav_bytes
from scipy.ndimage import gaussian_filter1d
from scipy.signal import butter, istft, sosfilt, stft

from affetto_client import Audio, UnavailableError
from affetto_client.encoding import Encoder, format_named
from affetto_frontend.audio import recordings
from affetto_frontend.audio.activity import Activity, LiveGate
from affetto_frontend.isolation import Workers
from affetto_spec.limits import MAX_SOURCE_S


@pytest.fixture(scope="module")
def speech(client):
    return client.synthesize(SENTENCE, model="dets", seed=0, output_rate=16000).samples


def hiss(like, under_db):
    return np.random.default_rng(0).standard_normal(len(like)) * like.std() / 10 ** (under_db / 20)


def both_ways(client, samples):
    with client.live() as stream:
        live = Audio.join(stream.convert(np.array_split(samples, 9)))
    return live, client.convert(wav_bytes(samples, 16000))


def test_quiet_speech_with_a_click_keeps_its_words(client, judges, speech):
    quiet = speech * 0.002 / speech.std()
    quiet[20000:20004] = 0.95
    sad = client.convert(wav_bytes(quiet, 16000), model="diff_emotion_vc", emotion="sad", seed=0)
    for audio in (*both_ways(client, quiet), sad):
        assert audio.samples.std() > 0.015
        assert judges.wer_percent([SENTENCE], [audio]) < 35


def test_a_softer_passage_stays_softer(client, speech):
    for audio in both_ways(client, np.concatenate([speech, speech / 4])):
        loud, soft = np.split(audio.samples, 2)
        assert 6 < 20 * np.log10(loud.std() / soft.std()) < 14
        assert 0.02 < loud.std() < 0.1


def test_a_whisper_over_hiss_is_kept_whole(speech):
    hz, _, spectra = stft(speech, 16000, nperseg=400)
    envelope = gaussian_filter1d(np.abs(spectra) ** 2, 3, axis=0) ** 0.5
    breath = stft(hiss(speech, 0)[::-1], nperseg=400)[2] * (hz[:, None] / 900).clip(max=1) ** 2
    whisper = istft(envelope * breath, nperseg=400)[1][: len(speech)]
    whisper = (0.005 * (whisper + hiss(whisper, 15)) / whisper.std()).astype(np.float32)
    Activity(whisper).silence_the_rest(kept := whisper.copy())
    (gate := LiveGate()).hear(whisper)
    assert min(kept.std(), gate.apply(whisper).std()) > 0.99 * whisper.std()


@pytest.mark.parametrize("codes", [[], ["noisy"], ["muffled"], ["clipped"]], ids=str)
def test_a_poor_source_is_converted_with_a_warning(client, speech, codes):
    spoilt = {
        "noisy": speech + hiss(speech, 3),
        "muffled": sosfilt(butter(12, 1200, fs=16000, output="sos"), speech),
        "clipped": (speech / speech.std()).clip(-0.9, 0.9),
    }
    source = spoilt[codes[0]] if codes else speech + hiss(speech, 30)
    calm = client.convert(wav_bytes(source, 16000), model="diff_emotion_vc", emotion="neutral")
    for audio in (*both_ways(client, np.tile(source, 3)), calm):
        assert [warning["code"] for warning in audio.warnings] == codes
        assert audio.samples.std() > 0.01


def test_the_command_and_the_gateway_pass_the_warning_on(server, speech, tmp_path):
    (tmp_path / "in.wav").write_bytes(noisy := wav_bytes(speech + hiss(speech, 3), 16000))
    done = affetto("convert", "in.wav", "-o", "out.wav", f"--url={server.url}", cwd=tmp_path)
    assert done.returncode == 0
    assert "warning: the source is noisy" in done.stderr

    async def ask():
        url = f"{server.gateway}/v1/audio/conversions"
        async with aiohttp.ClientSession() as session:
            (form := aiohttp.FormData()).add_field("file", noisy, filename="in.wav")
            async with session.post(url, data=form) as response:
                told = json.loads(response.headers["X-Affetto-Warnings"])
            async with session.ws_connect(f"{url}/stream") as socket:
                await socket.send_json({"type": "start", "warnings": True})
                await socket.send_bytes(noisy[44:])
                await socket.send_json({"type": "end"})
                events = [m.json() async for m in socket if m.type == aiohttp.WSMsgType.TEXT]
        return told + [event for event in events if event["type"] == "warning"]

    assert [warning["code"] for warning in asyncio.run(ask())] == ["noisy", "noisy"]


def test_a_file_is_long_by_its_duration_and_not_by_its_size():
    class Watched(Workers):
        def run(self, name, long, *job):
            done.append((long, (result := super().run(name, long, *job)) is not None))
            return result

    small = Encoder(format_named("flac"), 16000, False).push(np.zeros(16000 * 50, "f4"), True)
    large, done = wav_bytes(np.zeros(96000 * 10), 96000), []
    assert 10 * len(small) < len(large)
    with closing(Watched()) as workers:
        sources = [recordings.decode(workers, x, "SOURCE", MAX_SOURCE_S) for x in (large, small)]
    assert [source.seconds for source in sources] == [10, 50]
    assert done == [(False, True), (False, False), (True, True)]


def test_a_full_temporary_folder_is_named(monkeypatch):
    monkeypatch.setattr(recordings, "path_of", lambda _: recordings.Path("/dev/full"))
    with closing(Workers()) as workers, pytest.raises(UnavailableError, match="folder is full"):
        recordings.decode(workers, wav_bytes(np.zeros(16000), 16000), "SOURCE", MAX_SOURCE_S)
