"""DiffEmotionVC: a recording in overlapping windows, each recast in another emotion."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from affetto_server.noise import Purpose, noise
from affetto_server.pipelines import Call, Chunk, Order, run_row
from affetto_server.pitch import track_pitch
from affetto_server.recordings import read_reference, read_source, speech_in
from affetto_server.request import choose_emotion, refuse_others
from affetto_server.vocoding import vocoder_window
from affetto_spec import speaker
from affetto_spec.arrays import Samples, excerpt, mask
from affetto_spec.diff_emotion_vc import EMOTION_TOKENS, FRAMES_PER_UNIT, UNIT_SAMPLES, WINDOW_UNITS
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_STEPS, WINDOW_BUCKETS, bucket
from affetto_spec.mel import (
    BANDS,
    FLOOR,
    HOP_SAMPLES,
    LEVEL,
    SAMPLE_RATE,
    excitation_phase,
    log_mel,
)
from affetto_spec.pipelines import Manifest

HONOURED = ("SOURCE", "REFERENCE", "EMOTION", "INTENSITY", "STEPS", "SEED")
DEFAULT_STEPS, DEFAULT_INTENSITY = 2, 0.8
# Neighbouring windows share this much, and fade into each other over the middle of it.
OVERLAP_UNITS, FADE_FRAMES = 10, 10
# Who speaks, and how, is judged from this many stretches, spread over the source.
SURVEYED_STRETCHES, STRETCH_SAMPLES, MAX_PARTIALS = 6, 4 * SAMPLE_RATE, 8
# A frame may come out this much louder than it went in, in nepers. So silence stays silent.
MAX_RISE = 2.0
MIN_VOICED_FRAMES = 5


class Emotion(NamedTuple):
    tokens: Samples
    height: float
    """How far it raises the log of the pitch."""


@dataclass(frozen=True)
class Voice:
    embedding: Samples
    mean_mel: Samples
    mean_log_f0: float
    gain: float
    """What brings the source to the usual level."""
    height: float
    """Of the emotion that the source already has."""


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
        return self._chunks(
            values["SOURCE"], wanted, steps, values.get("SEED", secrets.randbits(63))
        )

    def _named(self, name: str, intensity: float = DEFAULT_INTENSITY) -> Emotion:
        vectors = np.array(self._manifest.emotion_vectors, np.float32)
        offset = vectors[self._manifest.emotions.index(name)] - vectors[0]
        vector = vectors[0] + offset * (intensity / DEFAULT_INTENSITY)
        return Emotion(vector[None, :-1], float(vector[-1]))

    def _chunks(
        self, source: bytes, wanted: Emotion | bytes, steps: int, seed: int
    ) -> Iterator[Chunk]:
        reference = read_reference(wanted) if isinstance(wanted, bytes) else wanted
        samples = read_source(source)
        voice = self._survey(speech_in(samples, "SOURCE"))
        emotion = reference if isinstance(reference, Emotion) else self._hear(reference)
        units = -(-len(samples) // UNIT_SAMPLES)
        frames = np.zeros((units * FRAMES_PER_UNIT, BANDS + 1), np.float32)
        for start in range(0, max(units - OVERLAP_UNITS, 1), WINDOW_UNITS[-1] - OVERLAP_UNITS):
            pcm = samples[start * UNIT_SAMPLES :][: WINDOW_UNITS[-1] * UNIT_SAMPLES] * voice.gain
            own = frames[start * FRAMES_PER_UNIT :][: WINDOW_UNITS[-1] * FRAMES_PER_UNIT]
            rows = self._convert(pcm, start, voice, emotion, steps, seed)[: len(own)]
            past_middle = np.arange(len(own)) - OVERLAP_UNITS * FRAMES_PER_UNIT / 2
            own += (rows - own) * (
                (past_middle / FADE_FRAMES + 0.5).clip(0, 1)[:, None] if start else 1
            )
            yield Chunk(samples[:0], False)  # Lets the front see a cancellation.
        columns = {"MEL": frames[:, :-1], "F0": frames[:, -1]}
        columns["PHASE"], size = excitation_phase(columns["F0"]), WINDOW_BUCKETS[-1]
        for start in range(0, len(frames), size):
            stop = start + bucket(min(size, len(frames) - start), WINDOW_BUCKETS)
            inputs = vocoder_window(columns, seed, 0, start, stop)
            wave = run_row(self._call, "hifigan", inputs, "WAVE")["WAVE"]
            yield Chunk(wave[: len(samples) - start * HOP_SAMPLES], start + size >= len(frames))

    def _hear(self, speech: Samples) -> Emotion:
        units = min(max(len(speech) // UNIT_SAMPLES, 1), WINDOW_UNITS[-1])
        padded = bucket(units, WINDOW_UNITS)
        inputs = {
            "PCM": excerpt(speech, 0, padded * UNIT_SAMPLES),
            "UNIT_MASK": mask(units, 0, padded),
        }
        heard = run_row(self._call, "diff_emotion_vc_reference", inputs, "EMOTION", "HEIGHT")
        return Emotion(heard["EMOTION"][: 1 + units], heard["HEIGHT"].item())

    def _survey(self, speech: Samples) -> Voice:
        stretches = np.array_split(speech, max(len(speech) // STRETCH_SAMPLES, 1))
        # The louder half, which passes over any long silence.
        loud = np.argsort([-np.abs(s).mean() for s in stretches])
        loud = np.sort(loud[: max(len(loud) // 2, SURVEYED_STRETCHES)])
        heard = np.concatenate([stretches[i] for i in _spread(loud, SURVEYED_STRETCHES)])
        heard = heard[: len(heard) // HOP_SAMPLES * HOP_SAMPLES]
        f0_hz, voiced = track_pitch(heard)
        if voiced.sum() < MIN_VOICED_FRAMES:
            raise InvalidArgumentError("SOURCE has no voiced speech")
        gain = LEVEL / float(heard.reshape(-1, HOP_SAMPLES)[voiced].std())
        partials = {"PARTIAL": _spread(speaker.partials(heard), MAX_PARTIALS)}
        embedding = self._call("diff_emotion_vc_speaker", partials, ["VOICE"])["VOICE"].mean(axis=0)
        return Voice(
            embedding / np.linalg.norm(embedding),
            log_mel(heard * gain)[voiced].mean(axis=0),
            float(np.log(f0_hz[voiced]).mean()),
            gain,
            self._hear(heard[: WINDOW_UNITS[3] * UNIT_SAMPLES]).height,
        )

    def _convert(
        self, pcm: Samples, start: int, voice: Voice, emotion: Emotion, steps: int, seed: int
    ) -> Samples:
        """A mel with F0 as its last column, for the window whose first unit is `start`."""
        frames = bucket(-(-len(pcm) // UNIT_SAMPLES), WINDOW_UNITS) * FRAMES_PER_UNIT
        padded, first = excerpt(pcm, 0, frames * HOP_SAMPLES), start * FRAMES_PER_UNIT
        f0_hz, voiced = track_pitch(padded)
        angles = np.linspace(np.pi / 2, 0, steps + 1, dtype=np.float32)
        mean_log_f0 = voice.mean_log_f0 + emotion.height - voice.height
        mel_noise = noise(seed, 0, Purpose.PRIOR, first * BANDS, (first + frames) * BANDS)
        inputs = {
            "PCM": padded,
            "EMOTION": excerpt(emotion.tokens, 0, EMOTION_TOKENS),
            "EMOTION_COUNT": np.array([len(emotion.tokens)], np.int32),
            "VOICE": voice.embedding,
            "CONTOUR": (np.log(f0_hz) - voice.mean_log_f0) * np.float32(voiced.any()),
            "MEAN_F0": np.exp([mean_log_f0], dtype=np.float32),
            "FRAME_MASK": mask(-(-len(pcm) // HOP_SAMPLES), 0, frames),
            "MEL_NOISE": mel_noise.reshape(frames, BANDS),
            "ANGLES": np.stack([angles[:-1], angles[1:]], axis=1),
        }
        made = run_row(self._call, "diff_emotion_vc_acoustic", inputs, "RELATIVE_MEL", "F0")
        mel = made["RELATIVE_MEL"] + voice.mean_mel
        rise = _level(mel) - _level(log_mel(padded))
        mel = np.maximum(mel - np.maximum(rise - MAX_RISE, 0), np.log(FLOOR))
        return np.column_stack([mel, made["F0"]])


def _level(mel: Samples) -> Samples:
    level: Samples = np.log(np.exp(mel).mean(axis=1, keepdims=True))
    return level


def _spread(rows: NDArray[Any], count: int) -> NDArray[Any]:
    return rows.take(np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int), axis=0)


PRODUCER = EmotionConverter
