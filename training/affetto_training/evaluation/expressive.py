"""Scoring the emotional pipelines: words, sound, voice and emotion, for each emotion."""

import logging
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy.signal import welch

from affetto_client import Audio, Client
from affetto_spec.capabilities import ModelEntry
from affetto_spec.errors import InvalidArgumentError
from affetto_training.corpus.layouts import NEUTRAL, list_corpus
from affetto_training.evaluation import intonation, prosody
from affetto_training.evaluation.actors import EMOTIONS, load
from affetto_training.evaluation.judges import Judges
from affetto_training.evaluation.panel import Panel
from affetto_training.evaluation.similarity import Speakers
from affetto_training.evaluation.speech import clarity

log = logging.getLogger(__name__)

SWEEP_SENTENCES, NUANCE_TAKES = 9, 2


def served(client: Client, model: str) -> ModelEntry:
    if (entry := client.voices()["models"].get(model)) is None:
        raise InvalidArgumentError(f"{client.url} does not serve {model}")
    return entry


def english_voices(entry: ModelEntry) -> list[str]:
    return [voice for voice in entry["voices"] if entry["languages"][voice] == "en"]


def _share_above_8_khz_db(clips: Sequence[Audio]) -> float:
    samples, rate = np.concatenate([clip.samples for clip in clips]), clips[0].sample_rate
    hz, power = welch(samples, rate)
    return float(10 * np.log10(power[hz > 8000].sum() / power.sum() + 1e-12))


class ExpressiveEvaluation:
    """Sentences take the voices in turn. Recordings of the test splits are the yardsticks."""

    def __init__(
        self,
        client: Client,
        model: str,
        sentences: Sequence[str],
        corpora: Sequence[Path],
        voices: Sequence[str] | None,
        judges: Judges,
    ) -> None:
        self._client, self._model, self._sentences, self._judges = client, model, sentences, judges
        test = [recording for corpus in corpora for recording in list_corpus(corpus, "test")]
        entry = served(client, model)
        self._emotions, self._cast = entry["emotions"], voices or english_voices(entry)
        self._voices = [self._cast[i % len(self._cast)] for i in range(len(sentences))]
        self._speakers = Speakers(test)
        for voice in self._voices:
            self._speakers.centroid(voice)  # Fails now, not after minutes, if it has no recordings.

    def report(
        self, by_reference: bool, actors: Sequence[Path], split: str, figure: Path | None
    ) -> dict[str, Any]:
        """The panel is fitted on the corpora of `actors`. With `by_reference`, each emotion comes
        from their recordings in `split`.
        """
        panel = Panel(self._judges, actors) if set(EMOTIONS) <= set(self._emotions) else None
        clips: dict[str, list[Audio]] = {}
        rows: dict[str, dict[str, float]] = {}
        count = len(self._sentences)
        for emotion in self._emotions:
            log.info("Scoring %s", emotion)
            references = panel.references(emotion, count, split) if panel and by_reference else []
            options = [{"reference": r.path.read_bytes()} for r in references]
            clips[emotion] = self._speak(options or [{"emotion": emotion}] * count)
            heard = [self._speakers.embed(clip) for clip in clips[emotion]]
            rows[emotion] = {
                **self._judges.scores(self._sentences, clips[emotion]),
                "peak": max(float(np.abs(clip.samples).max()) for clip in clips[emotion]),
                **prosody.against(clips[emotion], clips[NEUTRAL])._asdict(),
                "voiced_percent": 100 * prosody.voiced_share(clips[emotion]),
                "like_voice": self._speakers.likeness(heard, self._voices),
            }
            if references:
                rows[emotion]["like_reference"] = fmean(
                    float(embedding @ self._speakers.embed(load(reference)))
                    for embedding, reference in zip(heard, references, strict=True)
                )
        questions = [self._say(n, text) for n, text in enumerate(intonation.QUESTIONS)]
        report: dict[str, Any] = {
            "rows": rows,
            "distill_mos_by_voice": {
                voice: self._judges.distill_mos(clips[NEUTRAL][i :: len(self._cast)])
                for i, voice in enumerate(self._cast[: len(self._sentences)])
            },
            "above_8_khz_db": _share_above_8_khz_db(clips[NEUTRAL]),
            "endings": intonation.endings(questions, self._statements(clips[NEUTRAL])),
        }
        report |= clarity(
            lambda n, text, speed: self._say(n, text, speed=speed),
            self._sentences,
            split,
            self._judges,
        )
        if panel:
            report |= panel.report(clips, self._voices, self._sentences, rows)
        if panel and by_reference:
            report["strong_over_mild"] = intonation.nuance(
                lambda n, reference: self._say(n, reference=reference),
                panel.recordings(split),
                NUANCE_TAKES,
            )
        if not by_reference:
            curves = prosody.sweep(
                lambda e, x: self._speak([{"emotion": e, "intensity": x}] * SWEEP_SENTENCES),
                self._emotions[1:],
                clips[NEUTRAL][:SWEEP_SENTENCES],
            )
            report["pitch_by_intensity"] = {
                emotion: [round(point.pitch_semitones, 1) for point in points]
                for emotion, points in curves.items()
            }
            if figure:
                prosody.draw(curves, figure)
        return report

    def _speak(self, options: Sequence[Any]) -> list[Audio]:
        return [self._say(n, **extra) for n, extra in enumerate(options[: len(self._sentences)])]

    def _say(self, number: int, text: str = "", **options: Any) -> Audio:
        text = text or self._sentences[number % len(self._sentences)]
        voice = self._cast[number % len(self._cast)]
        return self._client.synthesize(text, model=self._model, voice=voice, seed=number, **options)

    def _statements(self, clips: Sequence[Audio]) -> list[Audio]:
        pairs = zip(self._sentences, clips, strict=True)
        return [clip for text, clip in pairs if not text.endswith("?")] or list(clips)
