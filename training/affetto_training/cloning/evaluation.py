"""Voices are cloned from a minute of each unseen reader, and scored against the rest."""

import logging
import time
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from affetto_client import Audio, Client
from affetto_spec.errors import InvalidArgumentError
from affetto_training.cloning.recipe import clone
from affetto_training.cloning.samples import read_samples
from affetto_training.corpus.layouts import Recording
from affetto_training.evaluation.actors import load
from affetto_training.evaluation.conversion import unseen_readers
from affetto_training.evaluation.judges import Judges
from affetto_training.evaluation.similarity import Speakers

log = logging.getLogger(__name__)

MODELS = ("emoq_tts", "diemo_tts", "dualvc")
SAMPLE_S, SHORT_S, MAX_SOURCE_S, SOURCES = 60.0, 10.1, 15.0, 28
SHORT = "-short"


class CloningEvaluation:
    def __init__(self, corpus: Path, folder: Path) -> None:
        """Write two voices for each reader into `folder`, from a minute and from its start."""
        self._rest, self._took_s = list[Recording](), dict[str, float]()
        readers = unseen_readers(corpus, None, SAMPLE_S)
        for speaker in sorted({recording.speaker for recording in readers}):
            own, sample = [r for r in readers if r.speaker == speaker], list[Recording]()
            while own and sum(load(r).seconds for r in [*sample, own[0]]) <= SAMPLE_S:
                sample.append(own.pop(0))
            if not own:
                raise InvalidArgumentError(f"{speaker} needs over {SAMPLE_S:g} s in the test split")
            started = time.perf_counter()
            clone(read_samples([r.path for r in sample])).save(folder / f"{speaker}.safetensors")
            self._took_s[speaker] = time.perf_counter() - started
            self._rest += own
            whole, short = Audio.join(map(load, sample)), folder / "short.wav"
            Audio(whole.samples[: int(SHORT_S * whole.sample_rate)], whole.sample_rate).save(short)
            clone(read_samples([short])).save(folder / f"{speaker}{SHORT}.safetensors")

    def report(self, client: Client, sentences: Sequence[str], judges: Judges) -> dict[str, Any]:
        speakers, rows, cast = Speakers(self._rest), {}, list(self._took_s)

        def score(name: str, texts: Sequence[str], voices: list[str], clips: list[Audio]) -> None:
            log.info("Scoring %s", name)
            likeness = speakers.likeness([speakers.embed(clip) for clip in clips], voices)
            rows[name] = judges.scores(texts, clips) | {"like_target": likeness}

        voices = [voice for voice, _ in zip(cycle(cast), sentences, strict=False)]
        for model, ending in ((MODELS[0], ""), (MODELS[0], SHORT), (MODELS[1], "")):
            clips = [
                client.synthesize(text, model=model, voice=voice + ending, seed=0)
                for text, voice in zip(sentences, voices, strict=True)
            ]
            score(model + ending, sentences, voices, clips)
        sources = [r for r in self._rest if load(r).seconds <= MAX_SOURCE_S][:SOURCES]
        voices = [
            [voice for voice in cast if voice != source.speaker][n % (len(cast) - 1)]
            for n, source in enumerate(sources)
        ]
        texts = [source.text for source in sources]
        score("sources", texts, voices, list(map(load, sources)))
        pairs = zip(sources, voices, strict=True)
        score(
            "dualvc",
            texts,
            voices,
            [client.convert(s.path.read_bytes(), voice=v) for s, v in pairs],
        )
        return {"rows": rows, "voices": len(cast), "longest_cloning_s": max(self._took_s.values())}
