"""Scoring the emotional pipelines: words, sound, voice and emotion, for each emotion."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from affetto_client import Audio, Client
from affetto_client.messages import ModelEntry
from affetto_spec.errors import InvalidArgumentError
from affetto_training.corpus.layouts import NEUTRAL, list_corpus
from affetto_training.evaluation import prosody
from affetto_training.evaluation.emotion_judge import EMOTIONS, judge_takes, references_in
from affetto_training.evaluation.judges import Judges
from affetto_training.evaluation.similarity import Speakers

log = logging.getLogger(__name__)

SWEEP_SENTENCES = 9


def served(client: Client, model: str) -> ModelEntry:
    if (entry := client.voices()["models"].get(model)) is None:
        raise InvalidArgumentError(f"{client.url} does not serve {model}")
    return entry


class ExpressiveEvaluation:
    """Sentences take the voices in turn. Recordings of the test split are the yardsticks."""

    def __init__(
        self, client: Client, model: str, sentences: Sequence[str], corpus: Path, judges: Judges
    ) -> None:
        self._client, self._model, self._sentences, self._judges = client, model, sentences, judges
        self._corpus, self._test = corpus, list_corpus(corpus, "test")
        entry = served(client, model)
        self._emotions = entry["emotions"]
        self._voices = [entry["voices"][i % len(entry["voices"])] for i in range(len(sentences))]
        self._speakers = Speakers(self._test)

    def report(self, by_reference: bool, figure: Path | None) -> dict[str, Any]:
        """With `by_reference`, each emotion comes from recordings of unseen speakers."""
        clips: dict[str, list[Audio]] = {}
        rows: dict[str, dict[str, float]] = {}
        for emotion in self._emotions:
            log.info("Scoring %s", emotion)
            references = (
                references_in(self._test, emotion, len(self._sentences)) if by_reference else []
            )
            options = [{"reference": r.path.read_bytes()} for r in references]
            clips[emotion] = self._speak(options or [{"emotion": emotion}] * len(self._sentences))
            heard = [self._speakers.embed(clip) for clip in clips[emotion]]
            owners = {"voice": self._voices, "reference": [r.speaker for r in references]}
            rows[emotion] = {
                "wer_percent": self._judges.wer_percent(self._sentences, clips[emotion]),
                "dnsmos_p808": self._judges.mos(clips[emotion]),
                **prosody.against(clips[emotion], clips[NEUTRAL])._asdict(),
            } | {
                f"like_{kind}": self._speakers.likeness(heard, names)
                for kind, names in owners.items()
                if names
            }
        report: dict[str, Any] = {"rows": rows}
        if set(EMOTIONS) <= clips.keys():
            report |= judge_takes(self._judges, self._corpus, clips, self._voices, rows)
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
        jobs = enumerate(zip(self._sentences, self._voices, options, strict=False))
        return [
            self._client.synthesize(text, model=self._model, voice=voice, seed=seed, **extra)
            for seed, (text, voice, extra) in jobs
        ]
