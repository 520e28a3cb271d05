"""This prints one line of JSON for each part of a converter, with that part switched off."""

import argparse
import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from affetto_benchmarks.ablation import switches
from affetto_benchmarks.ablation.local import Converters
from affetto_frontend.isolation import Workers
from affetto_training.corpus.layouts import list_corpus
from affetto_training.evaluation import conversion, emotion_conversion
from affetto_training.evaluation.emotion_judge import (
    EMOTIONS,
    EmotionJudge,
    accuracy,
    acted,
    load,
    references_in,
)
from affetto_training.evaluation.judges import Judges
from affetto_training.evaluation.similarity import Speakers

Rows = Iterator[tuple[str, dict[str, float]]]


def emotion_rows(converters: Converters, corpus: Path, judges: Judges) -> Rows:
    """Every source takes every emotion. Whisper, which is slow, hears each source in one."""
    test = list_corpus(corpus, "test")
    sources = conversion.unseen_readers(
        corpus, emotion_conversion.SOURCES, emotion_conversion.MAX_SECONDS
    )
    judge = EmotionJudge(judges, [r for r in acted(list_corpus(corpus)) if r.language == "en"])
    references = [r for emotion in EMOTIONS for r in references_in(test, emotion, len(sources))]
    count, intended = len(sources), [reference.emotion for reference in references]
    sources *= len(EMOTIONS)
    heard = [n + count * (n % len(EMOTIONS)) for n in range(count)]
    for name, switch in switches.EMOTION.items():
        with switch:
            clips = [
                converters.to_emotion(source.path.read_bytes(), reference.path.read_bytes(), n)
                for n, (source, reference) in enumerate(zip(sources, references, strict=True))
            ]
        verdicts = judge.classify(clips, [source.speaker for source in sources], intended)
        wer = judges.wer_percent([sources[n].text for n in heard], [clips[n] for n in heard])
        scores = {"wer_percent": wer, "distill_mos": judges.distill_mos(clips)}
        yield name, scores | accuracy(verdicts, intended)


def voice_rows(converters: Converters, corpora: Sequence[Path], judges: Judges) -> Rows:
    """The sources are converted live, and take the voices in turn."""
    sources = conversion.unseen_readers(corpora[0], conversion.SOURCES)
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
    arguments = parser.parse_args()
    with closing(Workers()) as workers:
        converters, judges = Converters(workers), Judges()
        rows = (
            voice_rows(converters, arguments.corpus, judges)
            if arguments.model == "dualvc"
            else emotion_rows(converters, arguments.corpus[0], judges)
        )
        for name, scores in rows:
            print(json.dumps({"without": name, **scores}), flush=True)


if __name__ == "__main__":
    main()
