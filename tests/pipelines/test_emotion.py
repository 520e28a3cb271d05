"""EmoQ-TTS and DiEmo-TTS, through the real server."""

import numpy as np
import pytest
import torch
from helpers import SENTENCE, assert_same, wav_bytes
from parselmouth import Sound, praat
from piper import PiperVoice, SynthesisConfig

from affetto_client import Audio, InvalidArgumentError
from affetto_frontend.audio.pitch import track_pitch
from affetto_models.pipelines.dets.piper_voice import find_voice
from affetto_spec.shared.mel import log_mel
from affetto_training.diemo_tts.rooms import record_again
from affetto_training.evaluation import intonation, prosody
from affetto_training.evaluation.judges import at_16k
from affetto_training.evaluation.similarity import Speakers

VOICES = ("heart", "emma", "jessica", "michael", "eric", "liam", "bdl", "slt", "kathleen")
FOREIGN = ("dora", "siwis", "sara", "alex")
EMOTIONS = ("neutral", "happy", "angry", "sad", "fear", "disgust")


def speak(client, model="emoq_tts", text=SENTENCE, **options):
    return client.synthesize(text, model=model, seed=0, **options)


@pytest.mark.parametrize("model", ["emoq_tts", "diemo_tts"])
def test_each_voice_stays_itself_in_every_emotion(client, model):
    encoder = Speakers([]).embed
    other = "Please keep your ticket until you have passed through the gate."
    neutral = [encoder(speak(client, model, other, voice=voice)) for voice in VOICES]
    nearest = []
    for index, voice in enumerate(VOICES):
        clips = [speak(client, model, voice=voice, emotion=emotion) for emotion in EMOTIONS]
        assert len({clip.samples.tobytes() for clip in clips}) == len(EMOTIONS)
        for clip in clips:
            assert np.abs(clip.samples).max() < 1
            likeness = torch.stack(neutral) @ encoder(clip)
            nearest.append(likeness.argmax() == index)
            assert likeness[index] > likeness.max() - 0.1
    assert np.mean(nearest) > 0.9


@pytest.mark.parametrize("model", ["emoq_tts", "diemo_tts"])
def test_the_catalogue_and_the_sound_are_24_khz(client, model):
    entry, audio = client.voices()["models"][model], speak(client, model)
    assert (entry["voices"], entry["sample_rate"]) == ([*VOICES, *FOREIGN], audio.sample_rate)
    power = np.abs(np.fft.rfft(audio.samples)) ** 2
    assert audio.sample_rate == 24000
    assert 1e-4 < power[len(power) * 17 // 24 :].sum() / power.sum() < 0.1


@pytest.mark.parametrize("model", ["emoq_tts", "diemo_tts"])
def test_anger_is_loud_sadness_soft_and_boredom_slow(client, model):
    neutral, *others = (
        [speak(client, model, voice=voice, emotion=emotion) for voice in VOICES]
        for emotion in ("neutral", "angry", "sad", "bored")
    )
    angry, sad, bored = (prosody.against(clips, neutral) for clips in others)
    assert angry.energy_db > 3
    assert sad.energy_db < -0.5
    assert bored.length_percent > 5


@pytest.mark.parametrize("model", ["emoq_tts", "diemo_tts"])
def test_punctuation_is_heard(client, model):
    asked, told, cried, paused = (
        [speak(client, model, f"They have already gone home{mark}", voice=v) for v in VOICES]
        for mark in "?.!,"
    )
    assert min(intonation.endings(asked, told).values()) > 85
    for one, other in zip(cried, paused, strict=True):
        assert not np.array_equal(one.samples, other.samples)


def test_a_seed_gives_another_take(client):
    takes = [client.synthesize(SENTENCE, model="emoq_tts", seed=seed) for seed in range(6)]
    changes = np.array([prosody.against([take], takes[:1]) for take in takes])
    pitch, _, length = changes.std(axis=0)
    assert 0.3 < pitch < 1.5
    assert 2 < length < 8


@pytest.mark.parametrize("emotion", ["happy", "angry"])
def test_pitch_rises_with_intensity(client, emotion):
    def voices(emotion, intensity):
        return [speak(client, voice=v, emotion=emotion, intensity=intensity) for v in VOICES]

    (curve,) = prosody.sweep(voices, [emotion], voices("neutral", None)).values()
    pitch = [point.pitch_semitones for point in curve]
    assert (np.diff(pitch) > 0).all()
    assert pitch[-1] - pitch[0] >= 2


@pytest.mark.parametrize("raised", range(4))
@pytest.mark.parametrize(("emotion", "semitones"), [("angry", 1), ("happy", 2)])
def test_raising_one_word_changes_that_word_most(client, emotion, semitones, raised):
    def each_word(intensity, seed):
        options = {"emotion": emotion, "intensity": intensity, "seed": seed, "words": True}
        audio = client.synthesize("lemon " * 4, model="emoq_tts", **options)
        samples = at_16k(audio)
        frames = np.column_stack([12 * np.log2(track_pitch(samples)[0]), log_mel(samples)])
        spans = [(int(word["start_s"] * 62.5), int(word["end_s"] * 62.5)) for word in audio.words]
        return np.array([frames[start:end].mean(axis=0) for start, end in spans])

    # A seed widens or narrows the melody, so several takes are averaged.
    high = np.eye(4)[raised] * 0.8 + 0.1
    change = np.mean([each_word(high, seed) - each_word(0.1, seed) for seed in range(4)], axis=0)
    pitch, spectrum = change[:, 0], np.abs(change[:, 1:]).mean(axis=1)
    assert pitch.argmax() == spectrum.argmax() == raised
    assert pitch[raised] > semitones


def test_the_same_intensity_for_each_word_equals_one_for_all(client):
    text = f"{SENTENCE} It cost 25 pounds!"
    each = speak(client, text=text, emotion="happy", intensity=[0.7] * len(text.split()))
    assert_same(each.samples, speak(client, text=text, emotion="happy", intensity=0.7).samples)


@pytest.fixture(scope="module")
def stranger():
    """Piper's own speech, which `diemo_tts` never met: as it is, and with a high, wide melody."""
    voice = PiperVoice.load(find_voice("en_US-ljspeech-medium").graph)
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    (said,) = voice.synthesize("I cannot believe that you did this again!", steady)
    plain = at_16k(Audio(said.audio_float_array / 2, said.sample_rate))
    praat.run("random_initializeWithSeedUnsafelyButPredictably (0)")
    raised = praat.call(Sound(plain, 16000), "Change gender", 75, 600, 1.05, 340, 1.5, 1)
    return plain, raised.values[0].astype(np.float32)


def test_a_strangers_reference_carries_its_emotion_from_any_room(client, stranger):
    def like(wave, room):
        wave = record_again(wave, np.random.default_rng(room - 1)) if room else wave
        return [speak(client, "diemo_tts", voice="slt", reference=wav_bytes(wave, 16000))]

    plain, raised = stranger
    rises = [prosody.against(like(raised, n), like(plain, n)).pitch_semitones for n in range(4)]
    assert min(rises[0], np.mean(rises[1:])) > 0.4
    assert min(rises) > 0.1


def test_a_references_level_and_silent_margins_do_not_matter(client, stranger):
    _, samples = stranger
    padded = np.pad(samples, 256 * 100)
    plain, changed = (
        speak(client, "diemo_tts", reference=wav_bytes(x, 16000)) for x in (samples, padded / 4)
    )
    assert np.abs(prosody.against([changed], [plain])[:2]).max() < 1


def test_a_streamed_reference_equals_the_whole(client, recording):
    chunks = client.stream(SENTENCE, model="diemo_tts", seed=0, reference=recording)
    assert_same(Audio.join(chunks).samples, speak(client, "diemo_tts", reference=recording).samples)


NOISE = np.random.default_rng(0).uniform(-0.3, 0.3, 16000)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("emoq_tts", {"emotion": "smug"}, "EMOTION 'smug' is unknown; emoq_tts has neutral"),
        ("emoq_tts", {"emotion": "sad", "intensity": 1.1}, "INTENSITY is 1.1"),
        ("emoq_tts", {"emotion": "sad", "intensity": [0, -1]}, "INTENSITY is -1"),
        ("emoq_tts", {"emotion": "sad", "intensity": float("nan")}, "INTENSITY is nan"),
        ("emoq_tts", {"emotion": "sad", "intensity": [0, 1, 1]}, "each of the 2 words"),
        ("emoq_tts", {"emotion": "sad", "intensity": []}, "INTENSITY has 0 values"),
        ("emoq_tts", {"intensity": 0.5}, "needs an EMOTION"),
        ("emoq_tts", {"reference": b"x"}, "cannot honour REFERENCE"),
        ("diemo_tts", {"emotion": "sad", "intensity": 0.5}, "cannot honour INTENSITY"),
        ("diemo_tts", {"emotion": "sad", "reference": b"x"}, "send one"),
        ("diemo_tts", {"reference": b""}, "not audio"),
        ("diemo_tts", {"reference": b"hello, this is text"}, "not audio"),
        ("diemo_tts", {"reference": wav_bytes(NOISE[:0], 16000)}, "REFERENCE"),
        ("diemo_tts", {"reference": wav_bytes(NOISE * 0, 16000)}, "silent"),
        ("diemo_tts", {"reference": wav_bytes(NOISE * 0 + 0.2, 16000)}, "silent"),
        ("diemo_tts", {"reference": wav_bytes(NOISE[:3000], 16000)}, "too short"),
        ("diemo_tts", {"reference": wav_bytes(np.pad(NOISE[:1600], 16000), 16000)}, "too short"),
        ("diemo_tts", {"reference": wav_bytes(np.tile(NOISE, 61), 8000)}, "longer than"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_bad_input_is_named(client, streamed, model, options, cause):
    call = client.stream if streamed else client.synthesize
    with pytest.raises(InvalidArgumentError, match=cause):
        next(iter(call("Hello there.", model=model, **options)))
