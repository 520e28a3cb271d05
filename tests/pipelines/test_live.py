"""DualVC, live and whole, through the real server."""

import asyncio
import json
import queue
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import numpy as np
import pytest
import soxr
from helpers import (
    AFFETTO,
    SENTENCE,
    affetto,
    assert_same,
    counts,
    metric,
    tensors,
    wait_for,
    wav_bytes,
)
from tritonclient.grpc import InferenceServerClient, InferenceServerException

from affetto_cli.targets import scratch_repository
from affetto_client import AsyncClient, Audio, InvalidArgumentError, UnavailableError
from affetto_export.sizing import usable_cores
from affetto_frontend.audio.pitch import track_pitch
from affetto_server.runtime.local import LocalModels
from affetto_server.runtime.stage import Stage
from affetto_spec.manifest import Manifest
from affetto_spec.stages import SequenceFlags
from affetto_training.evaluation.similarity import Speakers

VOICES = ("slt", "bdl", "kathleen")
CAPACITY = 16 * max(usable_cores(), 2)
ids = count(1)


@pytest.fixture(scope="module")
def speech(client):
    return client.synthesize(SENTENCE, model="dets", seed=0, output_rate=16000).samples


def live(client, samples, sizes=(2560,), **options):
    cuts = np.cumsum(np.resize(sizes, len(samples) // max(int(np.mean(sizes)), 1)))
    with client.live(**options) as stream:
        chunks = [stream.send(piece) for piece in np.split(samples, cuts[cuts < len(samples)])]
        return Audio.join([*chunks, stream.close()]).samples


@pytest.fixture
def send(server):
    """One chunk through stock `tritonclient`, with no stream to tie it to."""
    with InferenceServerClient(server.url) as stock:

        def send(sequence, pcm, start=False, end=False, voice=None, **options):
            named = {"VOICE": np.array([voice.encode()], object)} if voice else {}
            inputs = tensors(PCM=np.asarray(pcm, np.float32), **named)
            flags = {"sequence_id": sequence, "sequence_start": start, "sequence_end": end}
            return stock.infer("dualvc_stream", inputs, **flags, **options).as_numpy("AUDIO")

        yield send


def held(server):
    names = {
        "affetto_live_streams": "dualvc_stream",
        "affetto_sequence_states": "dualvc_step_streaming",
    }
    return [metric(server.metrics_port, name, model=model) for name, model in names.items()]


def test_both_modes_keep_the_words_and_take_the_voice(client, judges, speech):
    embed, source = Speakers([]).embed, Audio(speech, 16000)
    # The targets say the source's words, since the same words alone make two clips more alike.
    targets = [client.synthesize(SENTENCE, model="emoq_tts", voice=v, seed=0) for v in VOICES]
    streamed = [Audio(live(client, speech, voice=voice), 16000) for voice in VOICES]
    whole = [client.convert(wav_bytes(speech, 16000), voice=voice) for voice in VOICES]
    for clips in (streamed, whole):
        assert [len(clip.samples) for clip in clips] == [len(speech)] * 3
        assert judges.wer_percent([SENTENCE] * 3, clips) < 35
        for index, clip in enumerate(clips):
            assert np.argmax([embed(clip) @ embed(known) for known in [*targets, source]]) == index


def test_pitch_follows_the_source_in_the_voices_range(client, speech):
    (source, voiced), (ours, also) = (
        track_pitch(speech),
        track_pitch(live(client, speech, voice="bdl")),
    )
    assert 95 < np.median(ours[also]) < 145
    assert np.corrcoef(np.log(source[voiced & also]), np.log(ours[voiced & also]))[0, 1] > 0.7


def test_whole_mode_knows_the_speakers_usual_pitch_from_the_start(client, speech):
    high_at_first = np.concatenate([soxr.resample(speech[:16000], 14, 10), speech])

    def opening_hz(samples):
        f0_hz, voiced = track_pitch(samples[:10240])
        return np.median(f0_hz[voiced])

    whole = client.convert(wav_bytes(high_at_first, 16000), voice="bdl").samples
    assert opening_hz(whole) > 1.1 * opening_hz(live(client, high_at_first, voice="bdl"))


@pytest.mark.parametrize("sizes", [(512,), (1, 255, 0, 4000, 257), (10**6,)], ids=str)
def test_any_cutting_gives_the_same_audio(client, speech, sizes):
    assert_same(live(client, speech, sizes), live(client, speech))


def test_other_rates_and_integers_are_taken(client, server):
    wide = (
        client.synthesize(SENTENCE, model="dets", seed=0, output_rate=44100).samples * 32767
    ).astype(np.int16)
    ours = live(client, wide, (441, 7), sample_rate=44100)
    assert len(ours) == round(len(wide) * 16000 / 44100)

    async def at_once():
        async with AsyncClient(server.url) as other, other.live(sample_rate=44100) as stream:
            return Audio.join([await stream.send(wide), await stream.close()])

    assert_same(asyncio.run(at_once()).samples, ours)


@pytest.mark.parametrize("length", [0, 1, 300])
def test_the_shortest_streams_come_back_as_long(client, length):
    assert len(live(client, np.zeros(length, np.float32))) == length


def test_output_runs_72_ms_behind(client, speech):
    with client.live() as stream:
        assert len(stream.send(speech[:2560]).samples) == 2560 - 72 * 16


def test_silence_gives_silence(client, speech):
    assert np.abs(live(client, np.zeros(16000, np.float32))).max() < 2e-4
    assert np.abs(live(client, np.pad(speech, (0, 16000)))[-8000:]).max() < 2e-4
    with pytest.raises(InvalidArgumentError, match="no speech"):
        client.convert(wav_bytes(np.zeros(16000), 16000))


def test_local_steps_that_wait_together_share_a_batch_and_fail_alone(speech, monkeypatch):
    sizes, run = [], Stage.run
    monkeypatch.setattr(Stage, "run", lambda *call: sizes.append(len(call[1])) or run(*call))
    with scratch_repository(["dualvc"], []) as repository, ThreadPoolExecutor(4) as pool:
        models = LocalModels(repository, turn := threading.Lock())
        stage = Manifest.read(repository / "dualvc").stages()[0]
        batcher = models.load(stage.name)

        def step(number, start=True):
            inputs = {p.name: np.ones(p.shape(1, 32), p.dtype) for p in stage.inputs}
            inputs["TIMBRE"] *= 0
            inputs["PCM"] = speech[None, number * 4000 :][:, :8192].copy()
            return models(stage.name, inputs, ["WAVE"], SequenceFlags(number, start, True))["WAVE"]

        alone = [step(number) for number in (1, 2, 3)]
        for stranger in (False, True):
            with turn:
                jobs = [pool.submit(step, n, n < 4) for n in range(1, 4 + stranger)]
                wait_for(lambda jobs=jobs: sum(map(len, batcher._open.values())) == len(jobs))
            for job, expected in zip(jobs, alone, strict=False):
                assert_same(job.result(), expected)
        assert isinstance(jobs[3].exception(), KeyError)
    assert sizes[:4] == [1, 1, 1, 3]


def test_streams_that_share_batches_equal_themselves_alone(scheduled, scheduled_client, speech):
    jobs = [(np.roll(speech, 999 * i)[:32000], VOICES[i % 3]) for i in range(12)]
    alone = [live(scheduled_client, samples, voice=voice) for samples, voice in jobs]
    before = np.array(counts(scheduled.triton_url, "dualvc_step_streaming"))
    with ThreadPoolExecutor(len(jobs)) as pool:
        together = list(pool.map(lambda job: live(scheduled_client, job[0], voice=job[1]), jobs))
    for ours, theirs in zip(together, alone, strict=True):
        assert_same(ours, theirs)
    requests, batches = counts(scheduled.triton_url, "dualvc_step_streaming") - before
    assert batches < requests


def test_bad_chunks_are_named_and_poison_nothing(client, send, speech):
    good, bad = next(ids), next(ids)
    heard = [send(good, speech[:8000], start=True)]
    for arguments, options, cause in (
        ((bad, speech[:512]), {}, "START"),
        ((bad, speech[:512]), {"start": True, "voice": "nobody"}, "VOICE 'nobody' is unknown"),
        ((bad, speech[:512]), {}, "start was refused"),
        ((good, speech[:512]), {"start": True}, "is live"),
        ((good, [0, np.nan]), {}, "NaN"),
        ((good, [20000]), {}, "scale it"),
        ((good, speech[:512]), {"voice": "slt"}, "cannot change"),
    ):
        with pytest.raises(InferenceServerException, match=cause) as raised:
            send(*arguments, **options)
        assert raised.value.status() == "StatusCode.INVALID_ARGUMENT"
    heard.append(send(good, speech[8000:], end=True))
    assert_same(np.concatenate(heard), live(client, speech))
    assert_same(send(good, speech, start=True, end=True), np.concatenate(heard))
    with pytest.raises(InvalidArgumentError, match="nobody"):
        live(client, speech, voice="nobody")


def test_a_stream_past_capacity_is_refused_and_leaving_frees_a_slot(server, client, speech):
    with ExitStack() as stack:
        for _ in range(CAPACITY):
            stack.enter_context(client.live()).send(speech[:512])
        wait_for(lambda: held(server) == [CAPACITY, CAPACITY])
        with pytest.raises(UnavailableError, match=f"limit of {CAPACITY}"):
            live(client, speech)
    wait_for(lambda: held(server) == [0, 0], 2)


def test_cancelled_and_a_thousand_abandoned_streams_leave_nothing(server, client, send, speech):
    expected, answers = live(client, speech), queue.Queue()
    cancelled, abandoned = next(ids), [next(ids) for _ in range(1000)]
    with pytest.raises(InferenceServerException, match="DEADLINE_EXCEEDED"):
        send(cancelled, np.tile(speech, 10), start=True, client_timeout=0.05)
    with InferenceServerClient(server.url) as stock:
        stock.start_stream(lambda result, error: answers.put(error and error.message()))
        for sequence in abandoned:
            stock.async_stream_infer(
                "dualvc_stream",
                tensors(PCM=speech[:512]),
                sequence_id=sequence,
                sequence_start=True,
            )
        errors = [answers.get(timeout=60) for _ in abandoned]
        stock.stop_stream(cancel_requests=True)
    assert errors.count(None) >= CAPACITY - 1
    assert all(error is None or "UNAVAILABLE" in error for error in errors)
    wait_for(lambda: held(server) == [0, 0], 60)
    with pytest.raises(InferenceServerException, match=r"START|not live"):
        send(abandoned[0], speech[:512])
    for sequence in (cancelled, abandoned[0]):
        assert_same(send(sequence, speech, start=True, end=True), expected)


def test_the_command_converts_files_and_pipes(server, client, speech, tmp_path):
    (tmp_path / "in.wav").write_bytes(source := wav_bytes(speech, 16000))
    options = "--voice=slt", f"--url={server.url}"
    assert (
        affetto(
            "convert", "in.wav", "-o", "out.flac", "--seed=1", *options, cwd=tmp_path
        ).returncode
        == 0
    )
    written = Audio.decode((tmp_path / "out.flac").read_bytes(), 16000, "it", 60)
    assert_same(written.samples, client.convert(source, voice="slt", seed=1).samples)

    raw, command = source[44:], [*AFFETTO, "convert", "-", "-o", "-", "--stream", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(raw[:8001])
        process.stdin.flush()
        early = process.stdout.read(4000)  # Before the input has ended.
        rest = process.stdout.read1() + process.communicate(raw[8001:], timeout=60)[0]
    expected = live(client, np.frombuffer(raw, "<i2"), voice="slt")
    assert_same(np.frombuffer(early + rest, "<i2") / 32768, expected)
    assert "is an audio file" in affetto(*command[3:], stdin=source).stderr
    assert (
        "cannot honour EMOTION"
        in affetto(
            "convert",
            "in.wav",
            "-o",
            "o.wav",
            "--model=dualvc",
            "--emotion=sad",
            *options,
            cwd=tmp_path,
        ).stderr
    )


def test_bench_drives_streams_at_real_time_pace(server, tmp_path):
    options = "--model=dualvc", "--streams=1,3", "--seconds=0.8", "--json=out.json"
    assert affetto("bench", *options, f"--url={server.url}", cwd=tmp_path).returncode == 0
    rows = json.loads((tmp_path / "out.json").read_text())["rows"].values()
    assert [(row["chunks"], row["errors"]) for row in rows] == [(5, {}), (15, {})]
    assert all(row["total_delay_ms"]["p50"] > 160 + 72 for row in rows)
