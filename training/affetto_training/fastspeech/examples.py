"""A corpus as aligned examples, with level, pitch and energy relative to each speaker."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from affetto_frontend.audio.recordings import sounding_frames
from affetto_frontend.text.symbols import END, START
from affetto_models.shared.fastspeech.backbone import PITCH_UNIT
from affetto_models.shared.fastspeech.config import Inventory
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.shared.mel import FLOOR, HOP_SAMPLES, LEVEL
from affetto_spec.shared.mel_tts import knot_positions
from affetto_training.corpus.alignment import Integers, align
from affetto_training.corpus.features import Clip, load_clips
from affetto_training.corpus.layouts import NEUTRAL, Recording
from affetto_training.corpus.lessons import Lesson
from affetto_training.corpus.phonemes import ID, PAUSES, espeak_voice, phoneme_ids, transcribe
from affetto_training.corpus.voices import choose_voices
from affetto_training.fastspeech.acting import strengths_of

log = logging.getLogger(__name__)
Floats = NDArray[np.float32]

NEUTRAL_LOG_RMS = np.log(LEVEL)
# Actors shout 15 dB over their neutral voice, which at a usable level would clip.
LOUDNESS_KEPT = 0.5
ENERGY_CENTRE = -4.5
LEAD_FRAMES, TAIL_FRAMES, MIN_PAUSE_FRAMES = 3, 8, 8


@dataclass(frozen=True)
class Example:
    clip: Clip
    speaker: int
    emotion: int
    ids: Integers
    counts: Integers
    """These are frames for each token, from `first_frame` of the clip."""
    first_frame: int
    log_gain: float
    pitch: Floats
    energy: Floats
    varied: bool
    """This tells whether the teacher moved its pitch and tempo, which are then not the voice's own.
    """
    strength: float = 0.0
    """How strongly its emotion is played: 0 for neutral, and 1 as usual."""
    rehearsed: bool = False
    """Whether an earlier checkpoint said it. Its clip then has no samples."""

    @property
    def convincing(self) -> bool:
        return self.clip.recording.convincing

    @property
    def sounds(self) -> NDArray[np.bool_]:
        """Return which tokens are spoken: not pauses, spaces or stress marks."""
        return (self.counts > 0) & ~np.isin(self.ids, PAUSES)

    @cached_property
    def cuts(self) -> tuple[range, range]:
        """Return its frames as the aligner cuts it, and as the server would cut it as a reference.

        The server leaves the room's noise around quiet speech, which an encoder must have met.
        """
        first, stop = sounding_frames(self.clip.samples.astype(np.float32))
        return range(self.counts.sum()), range(first - self.first_frame, stop - self.first_frame)

    def mel(self, frames: Integers) -> Floats:
        rows = self.clip.mel[self._rows(frames)].astype(np.float32)
        return np.asarray(np.maximum(rows + self.log_gain, np.log(FLOOR)), np.float32)

    def f0_hz(self, frames: Integers) -> Floats:
        return self.clip.f0_hz[self._rows(frames)]

    def _rows(self, frames: Integers) -> Integers:
        return (frames + self.first_frame).clip(0, len(self.clip.mel) - 1)


@dataclass(frozen=True)
class Corpus:
    examples: list[Example]
    inventory: Inventory
    mean_log_f0: Floats
    mean_mel: Floats
    """This is each speaker's mean mel over neutral speech."""
    actors: frozenset[int]
    """These are the speakers who have recordings other than neutral ones."""


def prepare(
    recordings: Sequence[Recording], known_log_f0: Mapping[str, float] | None = None
) -> Corpus:
    """A speaker's mean log F0 is measured, unless it is known."""
    everything = load_clips(recordings)
    recorded = [clip for clip in everything if not clip.recording.lesson]
    transcripts = transcribe([clip.recording for clip in recorded])
    alignments = align(recorded, transcripts) if recorded else []
    rows, varied = list(zip(recorded, transcripts, alignments, strict=True)), set()
    for clip in everything:
        if clip.recording.lesson:
            lesson = Lesson.read(clip.recording.lesson)
            phonemes, counts = lesson.timing()
            rows.append((clip, np.array([ID[symbol] for symbol in phonemes]), counts))
            varied |= {clip.recording.path} if lesson.varied else set()
    usable = [
        (clip, ids, counts)
        for clip, ids, counts in rows
        if counts.any() and (clip.voiced.any() or clip.recording.strength)
    ]
    if not any(clip.recording.emotion == NEUTRAL for clip, _, _ in usable):
        raise InvalidArgumentError("the corpus has no neutral recording that fits its text")
    if skipped := len(rows) - len(usable):
        log.warning(
            "left out %d recordings that have no voice or are too short for their text", skipped
        )
    clips = [clip for clip, _, _ in usable]
    speakers = sorted({clip.recording.speaker for clip in clips})
    emotions = [NEUTRAL, *sorted({clip.recording.emotion for clip in clips} - {NEUTRAL})]
    own = defaultdict(list)
    for clip in clips:
        own[clip.recording.speaker].append(clip)
    baselines = [
        [c for c in own[s] if c.recording.emotion == NEUTRAL and c.recording.path not in varied]
        or own[s]
        for s in speakers
    ]
    levels = [np.mean([log_rms(clip) for clip in group]) for group in baselines]
    measured = {
        speaker: np.log(np.concatenate([c.f0_hz[c.voiced] for c in group])).mean()
        for speaker, group in zip(speakers, baselines, strict=True)
    }
    mean_log_f0 = np.array([(known_log_f0 or {}).get(s, measured[s]) for s in speakers])
    examples = []
    for clip, ids, counts in usable:
        speaker = speakers.index(clip.recording.speaker)
        level = log_rms(clip)
        log_gain = float(NEUTRAL_LOG_RMS + LOUDNESS_KEPT * (level - levels[speaker]) - level)
        ids, counts, first = tidy(ids, counts)
        frames = slice(first, first + counts.sum())
        energy = np.log(np.exp(clip.mel[frames], dtype=np.float32).mean(axis=1))
        examples.append(
            Example(
                clip,
                speaker,
                emotions.index(clip.recording.emotion),
                ids,
                counts,
                first,
                log_gain,
                pitch_knots(np.log(clip.f0_hz[frames]) - mean_log_f0[speaker], counts),
                _token_means(energy + log_gain - ENERGY_CENTRE, counts)[:, None],
                clip.recording.path in varied,
                clip.recording.strength or 0.0,
            )
        )
    voices = choose_voices(clips)
    spoken = {clip.recording.speaker: clip.recording.language for clip in clips}
    languages = {name: spoken[speaker] for name, speaker in voices.items()}
    ((usual, _),) = Counter(languages.values()).most_common(1)
    inventory = Inventory(
        espeak_voice=espeak_voice(usual),
        phoneme_ids=phoneme_ids(np.concatenate([example.ids for example in examples]).tolist()),
        speakers=tuple(speakers),
        voices={name: speakers.index(speaker) for name, speaker in voices.items()},
        emotions=tuple(emotions),
        languages={name: code for name, code in languages.items() if code != usual},
    )
    mean_mel = np.stack(
        [
            np.concatenate([c.mel[c.voiced] for c in group]).mean(axis=0, dtype=np.float64)
            + (NEUTRAL_LOG_RMS - level)
            for group, level in zip(baselines, levels, strict=True)
        ]
    )
    actors = frozenset(example.speaker for example in examples if example.emotion)
    examples = _with_strengths(examples, actors)
    return Corpus(
        examples, inventory, mean_log_f0.astype(np.float32), mean_mel.astype(np.float32), actors
    )


def _with_strengths(examples: list[Example], actors: frozenset[int]) -> list[Example]:
    """The teacher says how strongly it played. An actor's strength is measured."""
    acted = {
        row: e
        for row, e in enumerate(examples)
        if e.speaker in actors and not e.clip.recording.lesson and e.sounds.any()
    }
    if acted:
        arousal = np.array([(e.pitch[e.sounds].mean(), log_rms(e.clip)) for e in acted.values()])
        found = strengths_of(arousal, *np.array([(e.speaker, e.emotion) for e in acted.values()]).T)
        for (row, example), strength in zip(acted.items(), found.tolist(), strict=True):
            examples[row] = replace(example, strength=strength)
    return examples


def pitch_knots(log_ratios: Floats, counts: Integers) -> Floats:
    """Go from each frame's F0 over the speaker's mean, to each token's pitch as a model has it."""
    knots = np.interp(knot_positions(counts), np.arange(len(log_ratios)), log_ratios)
    return np.asarray(knots / PITCH_UNIT, np.float32)


def log_rms(clip: Clip) -> float:
    """Return the level of the voiced frames or, in a whisper, of the louder ones."""
    power = np.square(clip.samples.reshape(-1, HOP_SAMPLES), dtype=np.float32).mean(axis=1)
    counted = clip.voiced if clip.voiced.any() else power >= power.max() / 100
    return float(np.log(power[counted].mean() + FLOOR**2) / 2)


def tidy(ids: Integers, counts: Integers) -> tuple[Integers, Integers, int]:
    """Trim the silence at both ends, and leave pauses to punctuation alone.

    A long pause at a bare space gains a comma, since some corpora have no punctuation; a short
    one is the closure of the next sound. Also returns the frames cut from the start.
    """
    tokens, frames = [ID[START]], [0]
    sounds = np.flatnonzero(~np.isin(ids, PAUSES) & (counts > 0))
    first, last = (sounds[0], sounds[-1]) if len(sounds) else (1, len(ids) - 2)
    lead, tail, carried = int(counts[:first].sum()), int(counts[last + 1 :].sum()), 0
    for index in range(1, len(ids) - 1):
        token, count = int(ids[index]), int(counts[index]) * (first <= index <= last)
        if token == ID[" "]:
            if tokens[-1] in PAUSES:
                frames[-1] += count
            elif count >= MIN_PAUSE_FRAMES:
                tokens, frames = [*tokens, ID[","]], [*frames, count]
            else:
                carried += count
            count = 0
        elif count:
            count, carried = count + carried, 0
        tokens.append(token)
        frames.append(count)
    frames[0] += min(lead, LEAD_FRAMES)
    frames.append(min(tail, TAIL_FRAMES) + carried)
    return np.array([*tokens, ID[END]]), np.array(frames), max(lead - LEAD_FRAMES, 0)


def _token_means(values: Floats, counts: Integers) -> Floats:
    sums = np.bincount(np.arange(len(counts)).repeat(counts), values, len(counts))
    return np.asarray(sums / counts.clip(1), np.float32)
