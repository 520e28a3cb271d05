"""Audio in every format that people send, and out in every one that they ask for."""

import io
import random
import struct

import av
import numpy as np
import pytest
from helpers import SENTENCE, assert_same

from affetto_client import Audio, InvalidArgumentError
from affetto_client.encoding import FORMATS

TEXT = "Thank you for waiting so long."
# Container, codec, rate, channels, gain and the muxer's options.
SAVED_AS = {
    "8 bit": ("wav", "pcm_u8", 22050, "mono", 2, {}),
    "24 bit extensible": ("wav", "pcm_s24le", 96000, "5.1", 0.05, {}),
    "32 bit": ("wav", "pcm_s32le", 44100, "stereo", 1, {}),
    "float past full scale": ("wav", "pcm_f32le", 48000, "mono", 3000, {}),
    "mu-law": ("wav", "pcm_mulaw", 8000, "mono", 1, {}),
    "RF64": ("wav", "pcm_s16le", 16000, "stereo", 1, {"rf64": "always"}),
    "FLAC": ("flac", "flac", 44100, "stereo", 1, {}),
    "MP3": ("mp3", "libmp3lame", 44100, "stereo", 1, {}),
    "Ogg": ("ogg", "libopus", 48000, "mono", 1, {}),
    "M4A": ("ipod", "aac", 44100, "stereo", 1, {}),
    "WebM": ("webm", "libopus", 48000, "stereo", 1, {}),
}


@pytest.fixture(scope="module")
def files(client):
    audio, files = client.synthesize(TEXT, model="dets", seed=0), {}
    for name, (container, codec, rate, layout, gain, options) in SAVED_AS.items():
        frame = av.AudioFrame.from_ndarray(audio.samples[None] * np.float32(gain), "flt", "mono")
        frame.sample_rate, frame.pts, buffer = audio.sample_rate, 0, io.BytesIO()
        with av.open(buffer, "w", container, container_options=options) as file:
            stream = file.add_stream(codec, rate, layout=layout)
            file.mux([*stream.encode(frame), *stream.encode(None)])
        files[name] = buffer.getvalue()
    files["piped, with no length"] = Audio.join(
        client.stream(TEXT, model="dets", seed=0, format="wav")
    ).encoded
    assert struct.unpack("<I", files["piped, with no length"][4:8]) == (0xFFFFFFFF,)
    return files


def test_every_format_converts_to_the_same_words(client, judges, files):
    clips = [
        client.convert(data, model="diff_emotion_vc", emotion="neutral", seed=0)
        for data in files.values()
    ]
    heard = (text.lower().strip(" .!").replace(",", "") for text in judges.transcribe(clips))
    assert dict(zip(files, heard, strict=True)) == dict.fromkeys(files, TEXT[:-1].lower())


def test_damaged_files_get_audio_or_invalid_argument(client, files):
    generator, outcomes = random.Random(0), set()
    for data in [*files.values()] * 6:
        damaged = bytearray(data[: int(len(data) ** generator.uniform(0.2, 1))])
        for _ in range(generator.randrange(3)):
            damaged[generator.randrange(min(len(damaged), 100))] = generator.randrange(256)
        try:
            assert np.isfinite(client.convert(bytes(damaged)).samples).all()
            outcomes.add("audio")
        except InvalidArgumentError:
            outcomes.add("refused")
    assert outcomes == {"audio", "refused"}


@pytest.mark.parametrize("rate", [8000, 11025, 44100])
def test_another_rate_has_no_seams(client, rate):
    native = client.synthesize(SENTENCE, model="dets", seed=0)
    whole = client.synthesize(SENTENCE, model="dets", seed=0, output_rate=rate)
    assert (whole.sample_rate, len(whole.samples)) == (rate, round(native.seconds * rate))
    assert_same(
        Audio.join(client.stream(SENTENCE, model="dets", seed=0, output_rate=rate)).samples,
        whole.samples,
    )


def decoded(audio, name):
    raw = {"pcm": "s16le", "mulaw": "mulaw", "alaw": "alaw"}.get(name)
    options = {"sample_rate": str(audio.sample_rate)} if raw else {}
    with av.open(io.BytesIO(audio.encoded), format=raw, options=options) as file:
        resampler = av.AudioResampler("flt", "mono", 8000)
        frames = [
            piece for frame in [*file.decode(audio=0), None] for piece in resampler.resample(frame)
        ]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


@pytest.mark.parametrize("name", FORMATS)
def test_every_output_format_holds_the_audio_whole_and_streamed(client, name):
    expected = client.synthesize(SENTENCE, model="emoq_tts", seed=0, output_rate=8000).samples
    whole = client.synthesize(SENTENCE, model="emoq_tts", seed=0, format=name)
    chunks = list(client.stream(SENTENCE, model="emoq_tts", seed=0, format=name))
    assert whole.sample_rate == {"opus": 48000, "mulaw": 8000, "alaw": 8000}.get(name, 24000)
    assert len(chunks[0].encoded) > 400
    for audio in (whole, Audio.join(chunks)):
        ours = decoded(audio, name)
        assert 0 <= len(ours) - len(expected) + 1 < 1200
        lag = np.correlate(ours[: 8000 + 800], expected[:8000]).argmax()
        size = min(len(ours) - lag, len(expected))
        assert np.corrcoef(ours[lag : lag + size], expected[:size])[0, 1] > 0.9
