"""Pitch, energy and tempo, measured on the audio, and a picture of them."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from affetto_client import Audio
from affetto_frontend.audio.pitch import track_pitch
from affetto_spec.files import replacing
from affetto_spec.shared.mel import HOP_SAMPLES
from affetto_training.evaluation.judges import at_16k

INTENSITIES = (0.0, 0.25, 0.5, 0.75, 1.0)


class Prosody(NamedTuple):
    pitch_semitones: float
    energy_db: float
    length_percent: float


def _measure(clip: Audio) -> list[float]:
    wave = at_16k(clip)
    f0_hz, voiced = track_pitch(wave)
    voiced |= not voiced.any()
    frames = wave[: len(voiced) * HOP_SAMPLES].reshape(-1, HOP_SAMPLES)[voiced]
    power = np.square(frames).mean() + 1e-12
    return [12 * np.log2(np.median(f0_hz[voiced])), 10 * np.log10(power), np.log(clip.seconds)]


def against(clips: Sequence[Audio], neutral: Sequence[Audio]) -> Prosody:
    """Return the mean change from the same sentences in the same voices, spoken neutrally."""
    ours, theirs = (np.mean([_measure(clip) for clip in side], axis=0) for side in (clips, neutral))
    pitch, energy, length = map(float, ours - theirs)
    return Prosody(pitch, energy, 100 * float(np.expm1(length)))


def voiced_share(clips: Sequence[Audio]) -> float:
    return float(np.concatenate([track_pitch(at_16k(clip))[1] for clip in clips]).mean())


def sweep(
    speak: Callable[[str, float], Sequence[Audio]],
    emotions: Sequence[str],
    neutral: Sequence[Audio],
) -> dict[str, list[Prosody]]:
    return {e: [against(speak(e, x), neutral) for x in INTENSITIES] for e in emotions}


def draw(curves: Mapping[str, Sequence[Prosody]], path: Path) -> None:
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    titles = "Pitch, semitones from neutral", "Energy, dB from neutral", "Length, % from neutral"
    for column, (axes, title) in enumerate(zip(figure.subplots(1, 3), titles, strict=True)):
        for emotion, points in curves.items():
            axes.plot(INTENSITIES, [point[column] for point in points], marker="o", label=emotion)
        axes.set(title=title, xlabel="intensity", xticks=INTENSITIES)
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=100)
