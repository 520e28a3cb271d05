"""This prints one line of JSON for each part of a converter, with that part switched off."""

import argparse
import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.stats import sem

from affetto_benchmarks.ablation import switches
from affetto_benchmarks.ablation.converters import Converters
from affetto_frontend.isolation import Workers
from affetto_training.corpus.layouts import list_corpus
from affetto_training.evaluation import conversion, emotion_conversion
from affetto_training.evaluation.actors import EMOTIONS, load
from affetto_training.evaluation.judges import Judges
from affetto_training.evaluation.panel import Panel
from affetto_training.evaluation.similarity import Speakers

Rows = Iterator[tuple[str, dict[str, float]]]
Scores = dict[str, NDArray[np.float64]]


def emotion_rows(converters: Converters, corpus: Path, judges: Judges, panel: Panel) -> Rows:
    """Every source takes every emotion. Whisper, which is slow, hears each source in one."""
    sources = conversion.unseen_readers(
        corpus, emotion_conversion.SOURCES, emotion_conversion.MAX_SECONDS, "test"
    )
    speakers, texts = [source.speaker for source in sources], [source.text for source in sources]
    whole: Scores = {}
    for name, switch in switches.EMOTION.items():
        with switch:
            takes = {
                emotion: [
                    converters.to_emotion(sources[n].path.read_bytes(), r.path.read_bytes(), n)
                    for n, r in enumerate(panel.references(emotion, len(sources), "test"))
                ]
                for emotion in EMOTIONS
            }
        heard = [takes[EMOTIONS[n % len(EMOTIONS)]][n] for n in range(len(sources))]
        verdicts = panel.name(takes, speakers, texts)
        emotional = [(e, n, clip) for e in EMOTIONS[1:] for n, clip in enumerate(takes[e])]
        scores = {
            "distill_mos": np.array([judges.distill_mos([clip]) for *_, clip in emotional]),
            "named_percent": np.array([100.0 * (verdicts[e][n] == e) for e, n, _ in emotional]),
        }
        whole = whole or scores
        yield name, {"wer_percent": judges.wer_percent(texts, heard)} | _summary(scores, whole)


def _summary(scores: Scores, whole: Scores) -> dict[str, float]:
    """Return each mean, and the standard error of its difference from the whole model's."""
    errors = {f"{name}_error": float(sem(x - whole[name])) for name, x in scores.items()}
    return {name: float(x.mean()) for name, x in scores.items()} | errors


def voice_rows(converters: Converters, corpora: Sequence[Path], judges: Judges) -> Rows:
    """The sources are converted live, and take the voices in turn."""
    sources = conversion.unseen_readers(corpora[0], conversion.SOURCES, split="test")
    speakers = Speakers([r for corpus in corpora for r in list_corpus(corpus, "test")])
    voices = [converters.voices[n % len(converters.voices)] for n in range(len(sources))]
    for name, switch in switches.VOICE.items():
        with switch:
            clips = list(map(converters.to_voice_live, map(load, sources), voices))
        heard = list(map(speakers.embed, clips))
        scores = {
            "wer_percent": judges.wer_percent([source.text for source in sources], clips),
            "distill_mos": judges.distill_mos(clips),
            "like_target": speakers.likeness(heard, voices),
            "like_source": speakers.likeness(heard, [source.speaker for source in sources]),
        }
        yield name, scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=("diff_emotion_vc", "dualvc"))
    parser.add_argument("--corpus", type=Path, action="append", required=True)
    parser.add_argument("--panel", type=Path, action="append", metavar="CORPUS")
    arguments = parser.parse_args()
    actors = arguments.panel or arguments.corpus[:1]
    with closing(Workers()) as workers:
        converters, judges = Converters(workers), Judges()
        rows = (
            voice_rows(converters, arguments.corpus, judges)
            if arguments.model == "dualvc"
            else emotion_rows(converters, arguments.corpus[0], judges, Panel(judges, actors))
        )
        for name, scores in rows:
            print(json.dumps({"without": name, **scores}), flush=True)


if __name__ == "__main__":
    main()
