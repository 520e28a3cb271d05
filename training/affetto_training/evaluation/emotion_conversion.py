"""Scoring emotion conversion, with sources and references by speakers that no model has heard."""

import logging
from pathlib import Path
from typing import Any

from affetto_client import Audio, Client
from affetto_training.corpus.layouts import NEUTRAL, list_corpus
from affetto_training.evaluation import intonation, prosody
from affetto_training.evaluation.actors import EMOTIONS, load
from affetto_training.evaluation.conversion import unseen_readers
from affetto_training.evaluation.judges import Judges
from affetto_training.evaluation.panel import Panel
from affetto_training.evaluation.similarity import Speakers

log = logging.getLogger(__name__)

MODEL, SOURCES, MAX_SECONDS, NUANCE_TAKES = "diff_emotion_vc", 28, 8.0, 1


def score_emotion_conversion(
    client: Client, corpus: Path, judges: Judges, panel: Panel, split: str
) -> dict[str, Any]:
    """Every source is converted into each of the panel's emotions."""
    test = list_corpus(corpus, "test")
    actors = panel.recordings(split)
    sources, speakers = (
        unseen_readers(corpus, SOURCES, MAX_SECONDS, split),
        Speakers([*test, *actors]),
    )
    texts, owners = [s.text for s in sources], [s.speaker for s in sources]

    def row(clips: list[Audio], **names: list[str]) -> dict[str, float]:
        heard = [speakers.embed(clip) for clip in clips]
        return {
            **judges.scores(texts, clips),
            **{f"like_{kind}": speakers.likeness(heard, who) for kind, who in names.items()},
        }

    originals = [load(source) for source in sources]
    rows, takes = {"sources": row(originals, source=owners)}, {}
    for emotion in EMOTIONS:
        log.info("Scoring %s", emotion)
        references = panel.references(emotion, len(sources), split)
        takes[emotion] = [
            client.convert(s.path.read_bytes(), model=MODEL, reference=r.path.read_bytes(), seed=i)
            for i, (s, r) in enumerate(zip(sources, references, strict=True))
        ]
        rows[emotion] = row(
            takes[emotion], source=owners, reference=[r.speaker for r in references]
        )
        rows[emotion] |= prosody.against(takes[emotion], takes[NEUTRAL])._asdict()

    def recast(number: int, reference: bytes) -> Audio:
        source = sources[number % len(sources)].path.read_bytes()
        return client.convert(source, model=MODEL, reference=reference, seed=number)

    report = {"rows": rows, "strong_over_mild": intonation.nuance(recast, actors, NUANCE_TAKES)}
    return report | panel.report(takes, owners, texts, rows)
