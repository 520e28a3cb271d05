"""The recordings of one speaker are read, and refused if they would make a poor voice."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import normalize

from affetto_client import Audio
from affetto_frontend.audio.activity import FRAME_SAMPLES, Activity
from affetto_models.shared.resemblyzer import Resemblyzer
from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.shared.mel import SAMPLE_RATE
from affetto_spec.shared.speaker import partials

MIN_AUDIO_S, MAX_AUDIO_S, MIN_SPEECH_S = 10.0, 600.0, 5.0
TOLERANCE_S = 0.5
MIN_SIGNAL_TO_NOISE_DB = 20.0
TURN_PARTIALS, MIN_TURNS = 4, 2
SAME_SPEAKER = 0.77
"""Two groups of turns are two people if the cosine between them is under this."""


def read_samples(paths: Sequence[Path]) -> Samples:
    """Return the speech in these files, with each file at the same level."""
    waves, seconds = [], 0.0
    for path in paths:
        audio = Audio.decode(path.read_bytes(), SAMPLE_RATE, str(path), MAX_AUDIO_S + TOLERANCE_S)
        if (seconds := seconds + audio.seconds) > MAX_AUDIO_S + TOLERANCE_S:
            raise InvalidArgumentError(f"the samples last over {MAX_AUDIO_S:g} s in all")
        waves.append(audio.samples)
    if seconds < MIN_AUDIO_S - TOLERANCE_S:
        raise InvalidArgumentError(
            f"the audio is too short: it lasts {seconds:.1f} s, and needs {MIN_AUDIO_S:g} s"
        )
    speech = np.concatenate(list(map(_speech_in, waves, paths)))
    if len(speech) < MIN_SPEECH_S * SAMPLE_RATE:
        raise InvalidArgumentError(
            f"the speech is too short: only {len(speech) / SAMPLE_RATE:.1f} s of the audio is "
            f"speech, and {MIN_SPEECH_S:g} s must be"
        )
    if (likeness := likeness_of_groups(speech)) < SAME_SPEAKER:
        raise InvalidArgumentError(
            f"the audio seems to be of several people, whose voices are only {likeness:.2f} alike; "
            "give recordings of one speaker alone"
        )
    return speech


def _speech_in(wave: Samples, path: Path) -> Samples:
    frames = wave[: len(wave) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    spoken = Activity(wave).spoken[: len(frames)]
    if not spoken.any():
        raise InvalidArgumentError(f"{path} has no speech")
    levels = frames.std(axis=1)
    # Digital silence, as between joined clips, tells nothing of the room.
    signal, noise = np.percentile(levels[spoken], 80), np.percentile(levels[levels > 1e-6], 3)
    if (ratio_db := 20 * np.log10(signal / noise)) < MIN_SIGNAL_TO_NOISE_DB:
        raise InvalidArgumentError(
            f"{path} is too noisy: its speech is {ratio_db:.0f} dB above the background, and must "
            f"be {MIN_SIGNAL_TO_NOISE_DB:g} dB above it"
        )
    speech: Samples = frames[spoken].ravel() / (10 * signal)
    return speech


@torch.no_grad()
def likeness_of_groups(speech: Samples) -> float:
    """Split the speech into the two groups that differ most, and return the cosine between them."""
    heard = torch.cat(list(map(Resemblyzer(), torch.from_numpy(partials(speech)).split(64))))
    if len(heard) < 2 * TURN_PARTIALS:
        return 1.0
    # Sorting along the direction of most variance puts each speaker at one end.
    turns = heard.unfold(0, TURN_PARTIALS, 1).mean(dim=2)
    direction = torch.linalg.svd(turns - turns.mean(dim=0), full_matrices=False).Vh[0]
    ordered = turns[(turns @ direction).argsort()]
    least = max(MIN_TURNS, len(turns) // 6)
    first, last = (normalize(end.mean(dim=0), dim=0) for end in (ordered[:least], ordered[-least:]))
    return float(first @ last)
