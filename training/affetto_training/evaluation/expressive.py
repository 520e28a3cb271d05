"""Scoring the emotional pipelines: words, sound, voice and emotion, for each emotion."""

import logging
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from affetto_client import Audio, Client
from affetto_spec.errors import InvalidArgumentError
from affetto_training.corpus.layouts import NEUTRAL, Recording, list_corpus
from affetto_training.evaluation import prosody
from affetto_training.evaluation.emotion_judge import EMOTIONS, EmotionJudge, accuracy, acted, load
from affetto_training.evaluation.judges import Judges
from affetto_training.evaluation.similarity import SpeakerEncoder

log = logging.getLogger(__name__)

CENTROID_CLIPS, SWEEP_SENTENCES = 15, 9


class ExpressiveEvaluation:
    """Sentences take the voices in turn. Recordings of the test split are the yardsticks."""

    def __init__(
        self, client: Client, model: str, sentences: Sequence[str], corpus: Path, judges: Judges
    ) -> None:
        self._client, self._model, self._sentences, self._judges = client, model, sentences, judges
        self._train, self._test = list_corpus(corpus), list_corpus(corpus, "test")
        if (entry := client.voices()["models"].get(model)) is None:
            raise InvalidArgumentError(f"{client.url} does not serve {model}")
        self._emotions = entry["emotions"]
        self._voices = [entry["voices"][i % len(entry["voices"])] for i in range(len(sentences))]
        self._encoder = SpeakerEncoder()

    def report(self, by_reference: bool, figure: Path | None) -> dict[str, Any]:
        """With `by_reference`, each emotion comes from recordings of unseen speakers."""
        speakers = {recording.speaker for recording in self._test}
        centroids = {name: self._centroid(name) for name in {*self._voices}}
        if by_reference:
            centroids |= {speaker: self._centroid(speaker) for speaker in speakers}
        clips: dict[str, list[Audio]] = {}
        rows: dict[str, dict[str, float]] = {}
        for emotion in self._emotions:
            log.info("Scoring %s", emotion)
            references = self._references(emotion) if by_reference else []
            options = [{"reference": r.path.read_bytes()} for r in references]
            clips[emotion] = self._speak(options or [{"emotion": emotion}] * len(self._sentences))
            heard = [self._encoder(clip) for clip in clips[emotion]]
            owners = {"voice": self._voices, "reference": [r.speaker for r in references]}
            rows[emotion] = {
                "wer_percent": self._judges.wer_percent(self._sentences, clips[emotion]),
                "dnsmos_p808": self._judges.mos(clips[emotion]),
                **prosody.against(clips[emotion], clips[NEUTRAL])._asdict(),
            } | {
                f"like_{kind}": fmean(
                    float(e @ centroids[n]) for e, n in zip(heard, names, strict=True)
                )
                for kind, names in owners.items()
                if names
            }
        report: dict[str, Any] = {"rows": rows}
        if set(EMOTIONS) <= clips.keys():
            report |= self._judge(clips, rows)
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

    def _centroid(self, name: str) -> Any:
        own = [r for r in self._test if name in (r.speaker, r.speaker.rpartition("_")[2])]
        if not own:
            raise InvalidArgumentError(f"the corpus's test split has no recording of {name}")
        chosen = random.Random(0).sample(own, min(len(own), CENTROID_CLIPS))
        return self._encoder.centroid([load(recording) for recording in chosen])

    def _references(self, emotion: str) -> list[Recording]:
        """Those that listeners, where asked, heard as intended; none if the split has none."""
        actors = {recording.speaker for recording in acted(self._test)}
        fitting = [
            r for r in self._test if r.speaker in actors and r.emotion == emotion and r.convincing
        ]
        random.Random(0).shuffle(fitting)
        return [fitting[i % len(fitting)] for i in range(len(self._sentences)) if fitting]

    def _judge(
        self, clips: dict[str, list[Audio]], rows: dict[str, dict[str, float]]
    ) -> dict[str, Any]:
        log.info("Fitting the emotion judge")
        pool, count = acted(self._train), len(self._sentences)
        judge = EmotionJudge(self._judges, [r for r in pool if r.language == "en"])
        spoken = [clip for emotion in EMOTIONS for clip in clips[emotion]]
        verdicts = judge.hear(spoken, self._voices * len(EMOTIONS))
        for i, emotion in enumerate(EMOTIONS):
            own = [verdict[i * count : (i + 1) * count] for verdict in verdicts]
            rows[emotion] |= accuracy(own, [emotion] * count)
        real = {
            "judge_on_unseen_actors": acted(self._test),
            "judge_on_another_language": [r for r in pool if r.language != "en"],
        }
        overall = accuracy(verdicts, [emotion for emotion in EMOTIONS for _ in range(count)])
        return {"judge": overall} | {name: judge.score(some) for name, some in real.items() if some}
