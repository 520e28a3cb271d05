"""What holds for every text-to-speech pipeline, through the real server."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import SENTENCE, assert_same, counts

from affetto_client import Audio, InvalidArgumentError
from affetto_spec.limits import MAX_TEXT_CHARACTERS
from affetto_spec.pipelines import SPEAKING
from affetto_training.prompts import HELD_OUT, read_prompts

pytestmark = pytest.mark.parametrize("model", SPEAKING)
SENTENCES = read_prompts(HELD_OUT)


def test_whisper_hears_the_words(client, judges, model):
    texts = SENTENCES[:8]
    clips = [client.synthesize(text, model=model, seed=0) for text in texts]
    assert judges.wer_percent(texts, clips) < 20
    assert judges.distill_mos(clips[:3]) > 3.5


def test_whisper_hears_single_words(client, judges, model):
    words = "yes no stop hello thanks help seven Tuesday Paris tomorrow purple okay".lower().split()
    clips = [client.synthesize(word.title(), model=model, seed=0) for word in words]
    padded = [Audio(np.pad(clip.samples, 4000), clip.sample_rate) for clip in clips]
    heard = [
        text.lower().strip(" .,!?").replace("7", "seven") for text in judges.transcribe(padded)
    ]
    assert sum(map(str.__eq__, heard, words)) >= 10, heard


def test_a_seed_gives_one_waveform(client, model):
    first, again, other = (client.synthesize(SENTENCE, model=model, seed=s) for s in (-7, -7, 7))
    np.testing.assert_array_equal(first.samples, again.samples)
    assert not np.array_equal(first.samples, other.samples)
    unseeded = [client.synthesize("Hello.", model=model).samples for _ in range(2)]
    assert not np.array_equal(*unseeded)


@pytest.mark.parametrize("speed", [0.5, 1.0, 2.0])
def test_streamed_equals_whole(client, model, speed):
    text = f"{SENTENCE} Why? {SENTENCES[4]}"
    chunks = list(client.stream(text, model=model, seed=3, speed=speed))
    whole = client.synthesize(text, model=model, seed=3, speed=speed)
    assert len(chunks) > 3
    assert chunks[0].seconds < 0.6
    assert_same(Audio.join(chunks).samples, whole.samples)


def test_a_crowded_server_leaves_out_the_short_opening_and_gives_the_same_audio(client, model):
    def chunks(_):
        return list(client.stream("The ferry left before the fog had lifted.", model=model, seed=3))

    alone = chunks(0)
    assert len(alone) > 1
    with ThreadPoolExecutor(24) as pool:
        crowd = list(pool.map(chunks, range(48)))
    assert any(len(own) == 1 for own in crowd)
    for own in crowd:
        assert_same(Audio.join(own).samples, Audio.join(alone).samples)


def test_batched_equals_alone_beside_longer_and_bad_requests(scheduled, scheduled_client, model):
    texts = [f"{SENTENCE[:-1]}{' at all' * extra}." for extra in (0, 0, 1, 1, 2, 9)] * 4
    # Slow speech gives the second stage more work than the first, so that a queue forms there too.
    options = {"model": model, "speed": 0.5}
    alone = [scheduled_client.synthesize(t, seed=i, **options) for i, t in enumerate(texts[:6])]

    def speak(index):
        with pytest.raises(InvalidArgumentError):
            scheduled_client.synthesize("?!", model=model)
        return scheduled_client.synthesize(texts[index], seed=index % 6, **options)

    stages = [f"{model}_encoder", "dets_flow" if model == "dets" else f"{model}_decoder"]
    before = np.array([counts(scheduled.triton_url, stage) for stage in stages])
    for _ in range(10):
        with ThreadPoolExecutor(len(texts)) as pool:
            for index, audio in enumerate(pool.map(speak, range(len(texts)))):
                assert_same(audio.samples, alone[index % 6].samples)
        requests, batches = (
            np.array([counts(scheduled.triton_url, stage) for stage in stages]) - before
        ).T
        if (batches < requests).all():
            return
    pytest.fail("nothing was batched")


def test_no_click_at_the_ends_or_between_sentences(client, model):
    samples = client.synthesize("Stop. Hiss. Go now", model=model, seed=0).samples
    (silent,) = np.nonzero(samples == 0)
    assert samples[0] == samples[-1] == 0
    assert len(silent) > 4000
    beside_silence = samples[np.clip(np.concatenate([silent - 1, silent + 1]), 0, len(samples) - 1)]
    assert np.abs(beside_silence).max() < 0.002


def test_speed_scales_the_length(client, model):
    slow, usual, fast = (
        client.synthesize(SENTENCE, model=model, seed=0, speed=s).seconds for s in (0.25, 1, 4)
    )
    assert slow / usual == pytest.approx(4, rel=0.03)
    assert usual / fast == pytest.approx(4, rel=0.03)


def test_fast_speech_is_understood_and_its_words_are_timed(client, judges, model):
    clips = [client.synthesize(t, model=model, seed=0, speed=2, words=True) for t in SENTENCES[:8]]
    assert judges.wer_percent(SENTENCES[:8], clips) < 10
    usual = client.synthesize(SENTENCES[0], model=model, seed=0, words=True)
    halved = [word["end_s"] / 2 for word in usual.words]
    assert [word["end_s"] for word in clips[0].words] == pytest.approx(halved, abs=0.06)


def test_volume_is_a_plain_gain_until_the_limiter(client, model):
    soft, usual, loud = (
        client.synthesize(SENTENCE, model=model, seed=0, volume_db=db).samples for db in (-6, 0, 20)
    )
    assert_same(soft, usual * 10 ** (-6 / 20))
    quiet = np.abs(usual) < 0.05
    assert_same(loud[quiet], 10 * usual[quiet])
    assert 0.9 < np.abs(loud).max() < 1


def test_five_thousand_characters_are_spoken_in_full(client, judges, model):
    ending = "The children built a bridge out of sticks and string."
    text = " ".join([*SENTENCES, *SENTENCES, ending])
    assert len(text) > 5000
    audio = client.synthesize(text, model=model, seed=0)
    sample = " ".join(SENTENCES[:10])
    expected_s = client.synthesize(sample, model=model, seed=0).seconds * len(text) / len(sample)
    assert audio.seconds == pytest.approx(expected_s, rel=0.1)
    (heard,) = judges.transcribe(
        [Audio(audio.samples[-5 * audio.sample_rate :], audio.sample_rate)]
    )
    assert "bridge" in heard.lower()


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "empty"),
        (" \n\t", {}, "empty"),
        ("?!... --", {}, "only punctuation"),
        ("a" * (MAX_TEXT_CHARACTERS + 1), {}, f"limit is {MAX_TEXT_CHARACTERS}"),
        ("777777777 " * 999, {}, "phonemes"),
        (b"caf\xe9", {}, "not UTF-8"),
        ("<speak>Hello", {}, "not well formed"),
        ("Hello", {"format": "wma"}, "FORMAT"),
        ("Hello", {"output_rate": 0}, "OUTPUT_RATE"),
        ("Hello", {"format": "mp3", "output_rate": 12345}, "12345 Hz"),
        ("\u4f60\u597d", {}, "another script"),
        ("Hello", {"voice": "nobody"}, "VOICE 'nobody' is unknown"),
        ("Hello", {"speed": 0.24}, "SPEED"),
        ("Hello", {"speed": 4.5}, "SPEED"),
        ("Hello", {"speed": float("nan")}, "SPEED"),
        ("Hello", {"volume_db": 21}, "VOLUME_DB is 21"),
        ("Hello", {"volume_db": float("nan")}, "VOLUME_DB"),
        ("Hello", {"seed": 2**63}, "SEED"),
        ("Hello", {"emotion": "smug"}, "EMOTION"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_bad_input_is_named(client, model, streamed, text, options, cause):
    call = client.stream if streamed else client.synthesize
    with pytest.raises(InvalidArgumentError, match=cause):
        next(iter(call(text, model=model, **options)))
