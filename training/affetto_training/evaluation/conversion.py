"""Scoring voice conversion on speakers that no model has heard."""

import logging
import random
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from affetto_client import Audio, Client
from affetto_spec.errors import InvalidArgumentError
from affetto_training.corpus.layouts import Recording, list_corpus
from affetto_training.evaluation.actors import acted, load
from affetto_training.evaluation.expressive import served
from affetto_training.evaluation.judges import Judges
from affetto_training.evaluation.similarity import Speakers

log = logging.getLogger(__name__)

SOURCES, MAX_SECONDS, CHUNK_SAMPLES = 48, 15.0, 2560


def unseen_readers(
    corpus: Path, count: int | None, max_seconds: float = MAX_SECONDS
) -> list[Recording]:
    """Acted corpora repeat a few sentences, which says little of the words."""
    test = list_corpus(corpus, "test")
    excluded = {recording.speaker for recording in (*list_corpus(corpus), *acted(test))}
    if not (read := [recording for recording in test if recording.speaker not in excluded]):
        raise InvalidArgumentError("the corpus's test split has no reader who is not in training")
    random.Random(0).shuffle(read)
    return list(islice((r for r in read if load(r).seconds <= max_seconds), count))


def _live(client: Client, source: Audio, voice: str) -> Audio:
    with client.live(voice=voice) as stream:
        starts = range(0, len(source.samples), CHUNK_SAMPLES)
        return Audio.join(stream.convert(source.samples[at : at + CHUNK_SAMPLES] for at in starts))


def score_voice_conversion(
    client: Client, corpora: Sequence[Path], chosen: Sequence[str] | None, judges: Judges
) -> dict[str, Any]:
    """Sources come from the first corpus, and take the target voices in turn."""
    sources = unseen_readers(corpora[0], SOURCES)
    speakers = Speakers([r for corpus in corpora for r in list_corpus(corpus, "test")])
    offered = chosen or served(client, "dualvc")["voices"]
    voices = [offered[i % len(offered)] for i in range(len(sources))]
    originals = [load(source) for source in sources]
    jobs = list(zip(sources, originals, voices, strict=True))
    versions = {
        "sources": originals,
        "dualvc_stream": [_live(client, audio, voice) for _, audio, voice in jobs],
        "dualvc": [client.convert(s.path.read_bytes(), voice=voice) for s, _, voice in jobs],
    }
    rows = {}
    for name, clips in versions.items():
        log.info("Scoring %s", name)
        heard = [speakers.embed(clip) for clip in clips]
        rows[name] = {
            **judges.scores([source.text for source in sources], clips),
            "like_target": speakers.likeness(heard, voices),
            "like_source": speakers.likeness(heard, [source.speaker for source in sources]),
        }
    return {"rows": rows, "words": sum(len(source.text.split()) for source in sources)}
