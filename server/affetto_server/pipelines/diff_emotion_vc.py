"""DiffEmotionVC: a recording in overlapping windows, each recast in another emotion."""

import math
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from affetto_client.resampling import Resampler
from affetto_server import manner
from affetto_server.noise import Purpose, noise
from affetto_server.pipelines import Call, Chunk, Order, run_row
from affetto_server.pitch import track_pitch
from affetto_server.recordings import Source, read_reference
from affetto_server.request import choose_emotion, choose_speed, refuse_others
from affetto_server.windows import Window, vocoder_window
from affetto_spec import speaker
from affetto_spec.arrays import Samples, excerpt, limit, mask
from affetto_spec.diff_emotion_vc import (
    EMOTION_TOKENS,
    FRAMES_PER_UNIT,
    UNIT_SAMPLES,
    WINDOW_UNITS,
    Prosody,
)
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_STEPS, WINDOW_BUCKETS, bucket
from affetto_spec.mel import BANDS, HOP_SAMPLES, LEVEL, SAMPLE_RATE, excitation_phase, log_mel
from affetto_spec.pipelines import Manifest

HONOURED = ("SOURCE", "REFERENCE", "EMOTION", "INTENSITY", "SPEED", "STEPS", "SEED")
DEFAULT_STEPS, DEFAULT_INTENSITY = 2, 0.8
# Neighbouring windows share this much, and fade into each other over the middle of it.
OVERLAP_UNITS, FADE_FRAMES = 10, 10
MAX_PARTIALS = 8
MIN_VOICED_FRAMES, LOUD_PERCENTILE = 5, 80


class Emotion(NamedTuple):
    tokens: Samples
    prosody: Prosody


class Sampling(NamedTuple):
    steps: int
    seed: int


@dataclass(frozen=True)
class Voice:
    embedding: Samples
    mean_mel: Samples
    mean_log_f0: float
    log_spread: float
    loud: float
    """The level of its vowels."""
    gain: float
    """What brings the source to the usual level."""
    emotion: Emotion
    """The one that the source already has."""


class EmotionConverter:
    def __init__(self, manifest: Manifest, call: Call) -> None:
        self._manifest, self._call = manifest, call

    def __call__(self, order: Order) -> Iterator[Chunk]:
        inputs = order.inputs
        refuse_others(inputs, self._manifest, HONOURED)
        name, intensity = choose_emotion(inputs, self._manifest, words=1)
        if name is None and "REFERENCE" not in inputs:
            raise InvalidArgumentError("diff_emotion_vc needs a REFERENCE or an EMOTION")
        values = {key: array.item() for key, array in inputs.items()}
        if not 1 <= (steps := values.get("STEPS", DEFAULT_STEPS)) <= MAX_STEPS:
            raise InvalidArgumentError(f"STEPS is {steps}; it must be 1 to {MAX_STEPS}")
        wanted = self._named(name, *intensity) if name else values["REFERENCE"]
        sampling = Sampling(steps, values.get("SEED", secrets.randbits(63)))
        return self._chunks(values["SOURCE"], wanted, choose_speed(inputs), sampling)

    def _named(self, name: str, intensity: float = DEFAULT_INTENSITY) -> Emotion:
        vectors = np.array(self._manifest.emotion_vectors, np.float32)
        offset = vectors[self._manifest.emotions.index(name)] - vectors[0]
        vector = vectors[0] + offset * (intensity / DEFAULT_INTENSITY)
        token, prosody = np.split(vector, [-len(Prosody._fields)])
        return Emotion(token[None], Prosody(*prosody.tolist()))

    def _chunks(
        self, data: bytes, wanted: Emotion | bytes, speed: float | None, sampling: Sampling
    ) -> Iterator[Chunk]:
        reference = read_reference(wanted) if isinstance(wanted, bytes) else wanted
        source = Source(data)
        voice = self._survey(source.sample())
        emotion = reference if isinstance(reference, Emotion) else self._hear(reference)
        frames = np.zeros((-(-source.length // HOP_SAMPLES), BANDS + 1), np.float32)
        size, overlap = WINDOW_UNITS[-1], OVERLAP_UNITS
        for index, pcm in enumerate(source.windows(size * UNIT_SAMPLES, overlap * UNIT_SAMPLES)):
            first = index * (size - overlap) * FRAMES_PER_UNIT
            own = frames[first:][: size * FRAMES_PER_UNIT]
            rows = self._convert(pcm * voice.gain, first, voice, emotion, sampling)[: len(own)]
            past_middle = np.arange(len(own)) - overlap * FRAMES_PER_UNIT / 2
            fade = (past_middle / FADE_FRAMES + 0.5).clip(0, 1)[:, None] if index else 1
            own += (rows - own) * fade
            yield Chunk(pcm[:0], False)  # Lets the front see a cancellation.
        speed = speed or math.exp(voice.emotion.prosody.stretch - emotion.prosody.stretch)
        yield from self._speak(frames, speed, round(source.length / speed), sampling.seed)

    def _speak(self, frames: Samples, speed: float, length: int, seed: int) -> Iterator[Chunk]:
        """`length` samples, from a mel with F0 as its last column that is played at `speed`."""
        count, size = -(-length // HOP_SAMPLES), WINDOW_BUCKETS[-1]
        positions = (np.arange(count) + 0.5) * speed - 0.5
        f0_hz = _between(frames[:, -1:], positions)[:, 0]
        columns = {"F0": f0_hz, "PHASE": excitation_phase(f0_hz), "positions": positions}
        # The source was heard at the mel's rate, so what the vocoder puts above that is left out.
        hop = self._manifest.hop_samples
        resampler = Resampler(SAMPLE_RATE * hop // HOP_SAMPLES, SAMPLE_RATE)
        for start in range(0, count, size):
            window = Window(seed, 0, start, min(start + size, count))
            inputs = vocoder_window(columns, hop, window.padded())
            inputs["MEL"] = _between(frames[:, :-1], inputs.pop("positions"))
            wave = run_row(self._call, "hifigan", inputs, "WAVE")["WAVE"]
            wave = resampler.push(wave[: (window.stop - start) * hop], window.stop == count)[
                :length
            ]
            length -= len(wave)
            yield Chunk(limit(wave), window.stop == count)

    def _hear(self, speech: Samples) -> Emotion:
        units = min(max(len(speech) // UNIT_SAMPLES, 1), WINDOW_UNITS[-1])
        padded = bucket(units, WINDOW_UNITS)
        inputs = {
            "PCM": excerpt(speech, 0, padded * UNIT_SAMPLES),
            "UNIT_MASK": mask(units, 0, padded),
        }
        heard = run_row(self._call, "diff_emotion_vc_reference", inputs, "EMOTION", "PROSODY")
        return Emotion(heard["EMOTION"][: 1 + units], Prosody(*heard["PROSODY"].tolist()))

    def _survey(self, heard: Samples) -> Voice:
        f0_hz, voiced = track_pitch(heard)
        if voiced.sum() < MIN_VOICED_FRAMES:
            raise InvalidArgumentError("SOURCE has no voiced speech")
        gain = LEVEL / float(heard.reshape(-1, HOP_SAMPLES)[voiced].std())
        partials = speaker.partials(heard)
        inputs = {"PARTIAL": partials[:: -(-len(partials) // MAX_PARTIALS)].copy()}
        embedding = self._call("diff_emotion_vc_speaker", inputs, ["VOICE"])["VOICE"].mean(axis=0)
        mel = log_mel(heard * gain)
        return Voice(
            embedding / np.linalg.norm(embedding),
            mel[voiced].mean(axis=0),
            float(np.log(f0_hz[voiced]).mean()),
            math.log(np.log(f0_hz[voiced]).std() + 1e-3),
            float(np.percentile(manner.level(mel), LOUD_PERCENTILE)),
            gain,
            self._hear(heard[: WINDOW_UNITS[3] * UNIT_SAMPLES]),
        )

    def _convert(
        self, pcm: Samples, first: int, voice: Voice, emotion: Emotion, sampling: Sampling
    ) -> Samples:
        """A mel with F0 as its last column, for the window that starts at frame `first`."""
        frames = bucket(-(-len(pcm) // UNIT_SAMPLES), WINDOW_UNITS) * FRAMES_PER_UNIT
        padded = excerpt(pcm, 0, frames * HOP_SAMPLES)
        f0_hz, voiced = track_pitch(padded)
        angles = np.linspace(np.pi / 2, 0, sampling.steps + 1, dtype=np.float32)
        mean_log_f0 = voice.mean_log_f0 + emotion.prosody.height - voice.emotion.prosody.height
        relative = (np.log(f0_hz) - voice.mean_log_f0) * voiced.any()
        mel_noise = noise(sampling.seed, 0, Purpose.PRIOR, first * BANDS, (first + frames) * BANDS)
        inputs = {
            "PCM": padded,
            "EMOTION": excerpt(emotion.tokens, 0, EMOTION_TOKENS),
            "EMOTION_COUNT": np.array([len(emotion.tokens)], np.int32),
            "VOICE": voice.embedding,
            "MEAN_MEL": voice.mean_mel,
            "SOURCE_EMOTION": voice.emotion.tokens[0],
            "SOURCE_MEL": log_mel(padded),
            "SOURCE_F0": f0_hz,
            "CONTOUR": manner.widen(relative, emotion.prosody.spread - voice.log_spread),
            "MEAN_F0": np.exp([mean_log_f0], dtype=np.float32),
            "FRAME_MASK": mask(-(-len(pcm) // HOP_SAMPLES), 0, frames),
            "MEL_NOISE": mel_noise.reshape(frames, BANDS),
            "ANGLES": np.stack([angles[:-1], angles[1:]], axis=1),
        }
        made = run_row(self._call, "diff_emotion_vc_acoustic", inputs, "MEL", "F0")
        contrast = math.exp(emotion.prosody.contrast - voice.emotion.prosody.contrast)
        mel = manner.relevel(made["MEL"], inputs["SOURCE_MEL"], voice.loud, contrast)
        return np.column_stack([mel, made["F0"]])


def _between(rows: Samples, positions: NDArray[Any]) -> Samples:
    positions = positions.clip(0, len(rows) - 1)
    below, above = rows[positions.astype(int)], rows[np.ceil(positions).astype(int)]
    return np.asarray(below + (above - below) * (positions % 1)[:, None], np.float32)


PRODUCER = EmotionConverter
