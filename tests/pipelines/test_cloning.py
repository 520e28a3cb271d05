import json
import signal

import numpy as np
import pytest
from helpers import SENTENCE, affetto, assert_same, serving, wait_for, wav_bytes
from safetensors.numpy import save_file

from affetto_client import Audio, Client, InvalidArgumentError
from affetto_frontend.audio.pitch import track_pitch
from affetto_frontend.audio.voices import Voice, read_folder
from affetto_spec.shared import timbre
from affetto_training.cloning.samples import read_samples
from affetto_training.evaluation.judges import at_16k
from affetto_training.evaluation.similarity import Speakers
from affetto_training.prompts import HELD_OUT, read_prompts

TEXT = " ".join(read_prompts(HELD_OUT)[:5])


@pytest.fixture(scope="module")
def stranger(client):
    """No model but `dets` has heard its voice."""
    return client.synthesize(TEXT, model="dets", seed=0, output_rate=16000).samples


def pitch_hz(audio):
    f0_hz, voiced = track_pitch(at_16k(audio))
    return np.median(f0_hz[voiced])


def test_a_clone_speaks_and_converts_beside_the_stock_voices(client, stranger, judges, tmp_path):
    (tmp_path / "anna.wav").write_bytes(wav_bytes(stranger, 16000))
    (folder := tmp_path / "voices").mkdir()
    options = {"model": "emoq_tts", "seed": 0}
    with (
        serving("--models=emoq_tts,diemo_tts,dualvc", f"--voices={folder}") as served,
        Client(served.url) as own,
    ):
        done = affetto("clone", tmp_path / "anna.wav", "-o", folder / "anna.safetensors")
        assert (done.returncode, "100%" in done.stderr) == (0, True), done.stderr
        served.process.send_signal(signal.SIGUSR1)
        wait_for(lambda: all("anna" in m["voices"] for m in own.voices()["models"].values()), 120)
        stock = own.synthesize(SENTENCE, voice="michael", **options)
        assert_same(stock.samples, client.synthesize(SENTENCE, voice="michael", **options).samples)
        base = own.synthesize(SENTENCE, voice=read_folder(folder)["anna"].base, **options)
        spoken = own.synthesize(SENTENCE, voice="anna", **options)
        assert_same(
            Audio.join(own.stream(SENTENCE, voice="anna", **options)).samples, spoken.samples
        )
        happy = own.synthesize(SENTENCE, voice="anna", emotion="happy", **options)
        assert pitch_hz(happy) > 1.1 * pitch_hz(spoken)
        clips = [
            spoken,
            own.synthesize(SENTENCE, model="diemo_tts", voice="anna", seed=0),
            own.convert(wav_bytes(stock.samples, stock.sample_rate), voice="anna"),
        ]
    embed = Speakers([]).embed
    target = embed(Audio(stranger, 16000))
    assert min(embed(clip) @ target for clip in clips) > embed(base) @ target + 0.05
    assert judges.wer_percent([SENTENCE] * 3, clips) < 25
    done = affetto("say", "Hello.", "--voice=anna", f"--voices={folder}", "-o", tmp_path / "a.wav")
    assert done.returncode == 0, done.stderr


def test_poor_samples_are_refused_with_the_cause(client, stranger, tmp_path):
    other = client.synthesize(TEXT, model="emoq_tts", voice="liam", seed=0, output_rate=16000)
    noise = np.random.default_rng(0).normal(0, stranger.std() / 2, len(stranger))
    for cause, samples in {
        "too short": stranger[:80000],
        "too noisy": stranger + noise,
        "several people": np.concatenate([stranger, other.samples]),
        "no speech": np.sin(np.arange(200000) / 10) / 4,
        "only .* s of the audio is speech": np.pad(stranger[:50000], (0, 150000)),
    }.items():
        (tmp_path / "it.wav").write_bytes(wav_bytes(samples, 16000))
        with pytest.raises(InvalidArgumentError, match=cause):
            read_samples([tmp_path / "it.wav"])


def test_voice_files_of_format_1_open_and_others_are_named(tmp_path):
    weights, path = np.linspace(-1, 1, 7912, dtype=np.float32), tmp_path / "anna.safetensors"

    def store(**changes):
        header = {"format": 1, "base": "heart", "pitch_hz": 210.5} | changes
        save_file({"timbre": weights}, path, {"affetto_voice": json.dumps(header)})

    store()
    (tmp_path / "._anna.safetensors").write_bytes(b"what macOS leaves")
    ((name, voice),) = read_folder(tmp_path).items()
    assert (name, voice.base, voice.pitch_hz) == ("anna", "heart", 210.5)
    np.testing.assert_array_equal(voice.timbre, weights)
    assert len(weights) == timbre.SIZE
    for cause, damage in {
        "upgrade": lambda: store(format=2),
        "damaged": lambda: store(pitch_hz=0),
        "not a whole voice": lambda: path.write_bytes(path.read_bytes()[:-9]),
    }.items():
        damage()
        with pytest.raises(InvalidArgumentError, match=cause):
            Voice.read(path)
    done = affetto("clone", path, "-o", tmp_path / "heart.safetensors")
    assert (done.returncode, "stock voice" in done.stderr) == (2, True)
