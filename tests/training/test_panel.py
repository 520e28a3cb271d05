"""The judges' own arithmetic."""

import numpy as np
import pytest
from helpers import SENTENCE

from affetto_client import InvalidArgumentError
from affetto_training.corpus.layouts import list_corpus
from affetto_training.evaluation.actors import list_actors
from affetto_training.evaluation.intonation import QUESTIONS
from affetto_training.evaluation.panel import _baselines
from affetto_training.evaluation.speech import WORDS
from affetto_training.prompts import DEVELOPMENT, HELD_OUT, read_prompts


@pytest.mark.parametrize(
    ("names", "split"),
    [
        ([f"Actor_03/03-01-0{n}-01-02-01-03" for n in "1345"], "dev"),
        ([f"wav/DK_004_{letter}_5" for letter in "NHSA"], "test"),
        ([f"OAF/OAF_back_{name}" for name in ("neutral", "happy", "sad", "angry")], "test"),
    ],
)
def test_the_panels_corpora_are_listed_for_it_and_not_for_training(names, split, tmp_path):
    for name in names:
        (path := tmp_path / f"{name}.wav").parent.mkdir(exist_ok=True)
        path.touch()
    listed = {r.path.stem: (r.emotion, r.split) for r in list_actors(tmp_path)}
    assert [listed[name.split("/")[1]] for name in names] == [
        (emotion, split) for emotion in ("neutral", "happy", "sad", "angry")
    ]
    with pytest.raises(InvalidArgumentError, match="has no recordings"):
        list_corpus(tmp_path)
    path.unlink()
    with pytest.raises(InvalidArgumentError, match="no speaker"):
        list_actors(tmp_path)


def test_a_baseline_is_the_speakers_neutral_speech_of_other_text():
    features = np.float32([[1], [3], [50], [7], [90]])
    labels = "neutral", "neutral", "sad", "neutral", "sad"
    assert _baselines(features, [*"aaabb"], [*"xyxxx"], labels)[:, 0].tolist() == [3, 1, 3, 7, 7]


def test_no_text_is_scored_twice_or_in_both_splits():
    texts = [*read_prompts(HELD_OUT), *read_prompts(DEVELOPMENT), *QUESTIONS]
    texts += [*WORDS["test"], *WORDS["dev"]]
    assert len(set(texts)) == len(texts)
    assert (len(QUESTIONS), len(WORDS["test"])) == (24, 48)


def test_skipping_its_padding_leaves_distill_mos_as_it_is(client, judges, monkeypatch):
    clips = [client.synthesize(text, seed=0) for text in ("Thank you.", SENTENCE * 3)]
    quick = [judges.distill_mos([clip]) for clip in clips]
    monkeypatch.setattr(judges._distill_mos, "cnn", judges._distill_mos.cnn.convolutions)
    assert quick == pytest.approx([judges.distill_mos([clip]) for clip in clips], abs=0.03)
