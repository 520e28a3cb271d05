"""How each model is scored, and which options that takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from affetto_client import Client
from affetto_spec.errors import InvalidArgumentError
from affetto_training.evaluation.conversion import score_voice_conversion
from affetto_training.evaluation.emotion_conversion import score_emotion_conversion
from affetto_training.evaluation.expressive import ExpressiveEvaluation
from affetto_training.evaluation.judges import Judges
from affetto_training.evaluation.panel import Panel
from affetto_training.evaluation.speech import clarity, score_speech


@dataclass(frozen=True)
class Subject:
    connection: Mapping[str, Any]
    model: str
    sentences: Sequence[str]
    corpora: Sequence[Path]
    voices: Sequence[str] | None
    figure: Path | None
    panel: Sequence[Path] | None
    split: str
    noises: Sequence[Path] | None = None

    @property
    def actors(self) -> Sequence[Path]:
        """The corpora that the panel is fitted on."""
        return self.panel or self.corpora[:1]


Plan = Callable[[Subject, Judges], dict[str, Any]]


def _only(corpora: Sequence[Path]) -> Path:
    if len(corpora) > 1:
        raise InvalidArgumentError("this evaluation takes one --corpus")
    return corpora[0]


def _plain(subject: Subject, judges: Judges) -> dict[str, Any]:
    with Client(**subject.connection) as client:
        row = score_speech(
            lambda text, seed: client.synthesize(text, model=subject.model, seed=seed),
            subject.sentences,
            judges,
        )
        return {"rows": {subject.model: row}} | clarity(
            lambda n, text, speed: client.synthesize(
                text, model=subject.model, seed=n, speed=speed
            ),
            subject.sentences,
            subject.split,
            judges,
        )


def _expressive(by_reference: bool, subject: Subject, judges: Judges) -> dict[str, Any]:
    with Client(**subject.connection) as client:
        run = ExpressiveEvaluation(
            client, subject.model, subject.sentences, subject.corpora, subject.voices, judges
        )
        return run.report(by_reference, subject.actors, subject.split, subject.figure)


def _voice_conversion(subject: Subject, judges: Judges) -> dict[str, Any]:
    with Client(**subject.connection) as client:
        return score_voice_conversion(
            client, subject.corpora, subject.voices, judges, subject.noises or (), subject.split
        )


def _emotion_conversion(subject: Subject, judges: Judges) -> dict[str, Any]:
    with Client(**subject.connection) as client:
        corpus = _only(subject.corpora)
        return score_emotion_conversion(
            client, corpus, judges, Panel(judges, subject.actors), subject.split
        )


_TEXT = {"sentences", "piper", "kokoro", "samples", "dev"}
_PLANS: dict[str, tuple[Plan, set[str]]] = {
    "dets": (_plain, _TEXT),
    "emoq_tts": (partial(_expressive, False), {*_TEXT, "corpus", "panel", "voices", "figure"}),
    "diemo_tts": (partial(_expressive, True), {*_TEXT, "corpus", "panel", "voices"}),
    "dualvc": (_voice_conversion, {"corpus", "voices", "noise", "dev"}),
    "diff_emotion_vc": (_emotion_conversion, {"corpus", "panel", "dev"}),
}


def plan_for(model: str, options: set[str]) -> Plan:
    plan, taken = _PLANS[model]
    if extra := options - taken:
        raise InvalidArgumentError(f"evaluating {model} cannot honour --{min(extra)}")
    if "corpus" in taken - options:
        raise InvalidArgumentError(f"evaluating {model} needs --corpus, with a test split")
    return plan
