"""DiffEmotionVC, through the real server."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from helpers import SENTENCE, affetto, assert_same, counts, tensors, wav_bytes
from tritonclient.grpc import InferenceServerClient

from affetto_client import Audio, InvalidArgumentError
from affetto_export.cache import export_all
from affetto_export.exportable import example_inputs
from affetto_frontend.audio.recordings import decode
from affetto_frontend.isolation import Workers
from affetto_spec.limits import MAX_SOURCE_S
from affetto_spec.manifest import Manifest
from affetto_training.evaluation import prosody
from affetto_training.evaluation.similarity import Speakers
from affetto_training.prompts import HELD_OUT, read_prompts

NOISE = np.random.default_rng(0).uniform(-0.3, 0.3, 16000)


def convert(client, source, **options):
    return client.convert(source, **{"model": "diff_emotion_vc", "seed": 0} | options)


def test_the_words_and_speaker_are_the_sources_and_the_emotion_the_references(client, judges):
    source, embed = (
        client.synthesize(SENTENCE, model="dets", seed=0, output_rate=16000),
        Speakers([]).embed,
    )
    references = [
        client.synthesize(
            "I am on my way to the meeting.", model="emoq_tts", voice="bdl", emotion=e, seed=0
        )
        for e in ("neutral", "angry")
    ]
    calm, angry = (
        convert(client, wav_bytes(source.samples, 16000), reference=wav_bytes(r.samples, 24000))
        for r in references
    )
    assert judges.wer_percent([SENTENCE] * 2, [calm, angry]) < 25
    assert embed(angry) @ embed(source) > embed(angry) @ embed(references[1]) + 0.1
    assert prosody.against([angry], [calm]).pitch_semitones > 0.5


def test_a_named_emotion_grows_with_its_intensity(client, recording):
    clips = [convert(client, recording, emotion="happy", intensity=x) for x in (0, 0.5, 1)]
    rises = [prosody.against([clip], clips[:1]).pitch_semitones for clip in clips]
    assert 0 < rises[1] < rises[2]


def test_sadness_is_slower_unless_the_speed_is_set(client, recording):
    length = len(Audio.decode(recording, 16000, "it", 10).samples)
    calm, sad, kept, fast = (
        convert(client, recording, emotion=emotion, speed=speed)
        for emotion, speed in (("neutral", None), ("sad", None), ("sad", 1), ("sad", 2))
    )
    assert sad.seconds > 1.15 * calm.seconds
    assert (len(kept.samples), len(fast.samples)) == (length, round(length / 2))
    assert abs(prosody.against([fast], [kept]).pitch_semitones) < 1


def test_anger_is_higher_and_quicker_than_sadness(client, recording):
    angry, sad = (convert(client, recording, emotion=emotion) for emotion in ("angry", "sad"))
    assert prosody.against([angry], [sad]).pitch_semitones > 0.5
    assert angry.seconds < sad.seconds


def test_the_seed_and_the_steps_decide_the_audio(client, recording):
    first, again, *others = (
        convert(client, recording, emotion="sad", **options).samples
        for options in ({}, {}, {"seed": 1}, {"steps": 1}, {"steps": 16})
    )
    np.testing.assert_array_equal(first, again)
    assert all(np.abs(first - other).max() > 0.01 for other in others)


def test_a_long_source_keeps_its_words_and_its_silences(client, judges):
    texts = read_prompts(HELD_OUT)[:4]
    halves = [
        client.synthesize(" ".join(t), model="dets", seed=0, output_rate=16000).samples
        for t in (texts[:2], texts[2:])
    ]
    source = np.concatenate([halves[0], np.zeros(8 * 16000), halves[1]])
    audio = convert(client, wav_bytes(source / 8, 16000), emotion="neutral", speed=1)
    assert len(audio.samples) == len(source)
    gap = slice(len(halves[0]) + 4000, -len(halves[1]) - 4000)
    assert np.abs(audio.samples[gap]).max() < 1e-3
    spoken = Audio(np.delete(audio.samples, gap), 16000)
    assert judges.wer_percent([" ".join(texts)], [spoken]) < 20


def test_a_long_source_takes_no_memory_and_its_one_sentence_is_found():
    samples = np.zeros(300 * 16000)
    samples[201 * 16000 :][: len(NOISE)] = NOISE
    data = wav_bytes(samples, 16000)
    with closing(Workers()) as workers:
        tracemalloc.start()
        heard = decode(workers, data, "SOURCE", MAX_SOURCE_S).sample()
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert 1 <= len(heard) / 16000 < 1.3
    assert peak_bytes < len(samples)


def test_concurrent_requests_equal_themselves_alone(client, recording):
    jobs = [{"emotion": "angry"}, {"reference": recording}, {"emotion": "sad", "steps": 3}] * 2
    alone = [convert(client, recording, **job) for job in jobs[:3]] * 2
    with ThreadPoolExecutor(len(jobs)) as pool:
        for ours, theirs in zip(
            pool.map(lambda job: convert(client, recording, **job), jobs), alone, strict=True
        ):
            assert_same(ours.samples, theirs.samples)


def test_a_batch_of_a_stage_equals_its_rows_alone(scheduled):
    for stage in Manifest.read(export_all(["diff_emotion_vc"], [])[0]).stages()[1:]:
        feed = dict(zip((p.name for p in stage.inputs), example_inputs(stage, 3, 8), strict=True))
        with InferenceServerClient(scheduled.triton_url) as stock:
            together, *alone = (
                stock.infer(stage.name, tensors(**{n: x[rows].numpy() for n, x in feed.items()}))
                for rows in (slice(3), [0], [1], [2])
            )
        for name in (port.name for port in stage.outputs):
            rows = np.concatenate([result.as_numpy(name) for result in alone])
            np.testing.assert_allclose(together.as_numpy(name), rows, atol=1e-4, rtol=1e-6)


@pytest.mark.parametrize("name", ["source", "reference"])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is not audio"),
        (b"this is text", "is not audio"),
        (wav_bytes(NOISE[:0], 16000), ""),
        (wav_bytes(NOISE * 0, 16000), "is silent"),
        (wav_bytes(NOISE[:3000], 16000), "is too short"),
        (wav_bytes(np.resize(NOISE, int(MAX_SOURCE_S + 1) * 4000), 4000), "is longer than"),
    ],
    ids=["empty", "text", "no samples", "silent", "short", "long"],
)
def test_an_unusable_recording_is_named(scheduled, scheduled_client, recording, name, data, cause):
    before = counts(scheduled.triton_url, "diff_emotion_vc_features")
    with pytest.raises(InvalidArgumentError, match=f"{name.upper()} {cause}"):
        convert(scheduled_client, **{"source": recording, "reference": recording, name: data})
    assert counts(scheduled.triton_url, "diff_emotion_vc_features") == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "needs REFERENCE or EMOTION"),
        ({"emotion": "smug"}, "is unknown"),
        ({"emotion": "sad", "reference": b"x"}, "send one"),
        ({"emotion": "sad", "intensity": 2}, "INTENSITY is 2"),
        ({"emotion": "sad", "speed": 0}, "SPEED is 0"),
        ({"emotion": "sad", "steps": 0}, "STEPS is 0"),
        ({"emotion": "sad", "steps": 17}, "STEPS is 17"),
        ({"emotion": "sad", "voice": "slt"}, "cannot honour VOICE"),
    ],
    ids=str,
)
def test_bad_options_are_named(client, recording, options, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        convert(client, recording, **options)


def test_the_command_picks_this_model_for_a_reference(server, client, recording, tmp_path):
    (tmp_path / "in.wav").write_bytes(recording)
    options = "--reference=in.wav", "--seed=0", f"--url={server.url}"
    assert (
        affetto("convert", "-", "-o", "out.wav", *options, stdin=recording, cwd=tmp_path).returncode
        == 0
    )
    written = Audio.decode((tmp_path / "out.wav").read_bytes(), 16000, "it", 10)
    assert_same(written.samples, convert(client, recording, reference=recording).samples)
