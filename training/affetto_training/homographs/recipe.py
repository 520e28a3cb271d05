"""The classifier is a logistic regression on Wikipedia Homograph Data.

A tenth of the sentences is kept out of training, and the score on those is logged.
"""

import csv
import json
import logging
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from rapidfuzz.distance import Levenshtein
from torch.nn.functional import cross_entropy, embedding_bag

from affetto_frontend.text import espeak
from affetto_frontend.text.english.homographs import (
    Classifier,
    local_features,
    own_features,
    tokenised,
)
from affetto_frontend.text.reader import Script
from affetto_frontend.text.symbols import PRIMARY, SECONDARY, as_espeak_writes
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import read_text, replacing

log = logging.getLogger(__name__)

FOLDS, HELD_OUT_FOLD = 10, 0
EVERYDAY, EVERYDAY_WEIGHT = Path(__file__).parent / "everyday.txt", 3
DECAYS = {"usual": 0.02, "near": 0.25, "own": 0.25, "shared": 0.12}
PARTS_OF_SPEECH = "verb", "noun", "adjective", "adjective-noun"
SMALLEST_WEIGHT, MAX_READINGS, ITERATIONS = 0.03, 3, 150
CARRIERS = "the {} is", "we will {} them", "it is very {} now", "they have {} them", "he {} them"
"""espeak-ng gives a word's readings in these, spelt as the voices learnt them."""
CORRECTIONS = {
    "abuses_vrb": "ə'bjuːzəz",
    "approximate_vrb": "ə'pɹɑːksəˌmeɪt",
    "moderate_vrb": "'mɑːdɚˌeɪt",
}
CORRECTIONS |= {"entrance_vrb": "ɛn'tɹæns", "ornament_vrb": "'ɔːɹnəˌmɛnt"}


class Sense(NamedTuple):
    name: str
    part_of_speech: str
    ipa: str


class Example(NamedTuple):
    tokens: list[str]
    place: int
    sense: str
    fold: int


def _table(path: Path) -> Iterator[dict[str, str]]:
    return csv.DictReader(read_text(path).splitlines(), delimiter="\t")


def read_senses(corpus: Path) -> dict[str, list[Sense]]:
    senses = defaultdict(list)
    for row in _table(corpus / "wordids.tsv"):
        name, label = row["wordid"], row["label"]
        kind = label if label in PARTS_OF_SPEECH else "adjective" * ("adjective" in label)
        ipa = as_espeak_writes(
            re.sub(r"\d", "", CORRECTIONS.get(name, row["pronunciation"])), "en-us"
        )
        senses[row["homograph"]].append(Sense(name, kind, ipa))
    return {word: _as_espeak_says(word, own) for word, own in senses.items()}


def _distance(a: str, b: str) -> int:
    """Weak vowels are written in many ways, but the place of the main stress counts."""
    plain = (re.sub("[ɪᵻɐʌ]", "ə", x).replace("ɜː", "ɚ").replace("ɾ", "t") for x in (a, b))
    return Levenshtein.distance(
        *(re.sub(f"[ː{SECONDARY}]", "", x).replace(PRIMARY, "''") for x in plain)
    )


def _as_espeak_says(word: str, senses: list[Sense]) -> list[Sense]:
    said = {
        espeak.clauses(carrier.format(word), "en-us")[0].phonemes.split()[-2]
        for carrier in CARRIERS
    }
    chosen = []
    for sense in senses:
        others = [other.ipa for other in senses if other.ipa != sense.ipa]
        fitting = [
            ipa
            for ipa in sorted(said)
            if _distance(ipa, sense.ipa) <= 1
            and all(_distance(ipa, x) > _distance(ipa, sense.ipa) for x in others)
        ]
        tidied = sense.ipa.replace(f"{PRIMARY}ɚ", f"{PRIMARY}ɜː").replace(f"{SECONDARY}iː", "i")
        chosen.append(
            sense._replace(ipa=min(fitting, key=lambda x: _distance(x, sense.ipa), default=tidied))
        )
    return chosen


def read_examples(corpus: Path) -> Iterator[Example]:
    """Each sentence is expanded as the server would expand it."""
    for row in _table(corpus / "train.tsv"):
        text, word = row["sentence"], row["homograph"]
        start = len(text.encode()[: int(row["start"])].decode())
        fold = zlib.crc32(text.encode()) % FOLDS
        try:
            script = Script(text)
        except InvalidArgumentError:
            continue
        for phrase in script.phrases:
            tokens, places = tokenised([spoken.text for spoken in phrase.spoken])
            for index, (token, at) in enumerate(zip(tokens, places, strict=True)):
                first, last = script.words[phrase.spoken[at].word]
                if token.lower() == word and first <= start < last:
                    yield Example(tokens, index, row["wordid"], fold)
                    break


def everyday_examples(senses: dict[str, list[Sense]]) -> Iterator[Example]:
    words = {sense.name: word for word, own in senses.items() for sense in own}
    for line in read_text(EVERYDAY).splitlines():
        name, _, sentences = line.partition(" ")
        for sentence in sentences.split(" | ") if name != "#" else ():
            tokens, _ = tokenised(sentence.split())
            yield Example(tokens, [t.lower() for t in tokens].index(words[name]), name, -1)


def fit(senses: dict[str, list[Sense]], examples: Sequence[Example]) -> dict[str, object]:
    """Return the classifier as it is stored."""
    numbers: dict[tuple[str, str], int] = {}
    ids, offsets, absent, labels = list[int](), [], [], []
    for tokens, index, name, _ in examples:
        own, near = senses[tokens[index].lower()], list(local_features(tokens, index))
        labels.append([sense.name for sense in own].index(name))
        absent.append([-1e4 * (k >= len(own)) for k in range(MAX_READINGS)])
        for k in range(MAX_READINGS):
            offsets.append(len(ids))
            for sense in own[k : k + 1]:
                keys = [(sense.name, f) for f in (*near, *own_features(tokens, index))]
                keys += [(f"*{sense.part_of_speech}", f) for f in near if sense.part_of_speech]
                ids += (numbers.setdefault(key, len(numbers)) for key in keys)
    groups = ("shared" if owner[0] == "*" else f.partition(" ")[0] for owner, f in numbers)
    decay = torch.tensor([DECAYS.get(group, DECAYS["own"]) for group in groups])
    weights = torch.zeros(len(numbers), 1, requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [weights], 1, ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
    )
    bags, starts, penalty, wanted = map(torch.tensor, (ids, offsets, absent, labels))

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        scores = embedding_bag(bags, weights, starts, mode="sum").view(-1, MAX_READINGS) + penalty
        total = cross_entropy(scores, wanted, reduction="sum") + decay @ weights[:, 0].square()
        total.backward()
        return total

    optimiser.step(loss)
    kept = defaultdict[str, dict[str, float]](dict)
    for (owner, feature), weight in zip(numbers, weights[:, 0].tolist(), strict=True):
        if abs(weight) >= SMALLEST_WEIGHT:
            kept[owner][feature] = round(weight, 2)
    readings = {
        w: [[s.ipa, s.part_of_speech, kept[s.name]] for s in own] for w, own in senses.items()
    }
    return {"readings": readings, "shared": {k[1:]: v for k, v in kept.items() if k[0] == "*"}}


def accuracy(
    classifier: Classifier, senses: dict[str, list[Sense]], examples: Sequence[Example]
) -> float:
    ipa = {sense.name: sense.ipa for own in senses.values() for sense in own}
    right = sum(classifier.choose(e.tokens, e.place).ipa == ipa[e.sense] for e in examples)
    return 100 * right / len(examples)


def train(corpus: Path, output: Path) -> None:
    senses, examples = read_senses(corpus), list(read_examples(corpus))
    held_out = [example for example in examples if example.fold == HELD_OUT_FOLD]
    trained = [example for example in examples if example.fold != HELD_OUT_FOLD]
    stored = fit(senses, trained + EVERYDAY_WEIGHT * list(everyday_examples(senses)))
    with replacing(output) as scratch:
        scratch.write_text(json.dumps(stored, ensure_ascii=False, separators=(",", ":")), "utf-8")
    score = accuracy(Classifier.read(output), senses, held_out)
    log.info("%.1f%% right on %d held-out sentences, of %d", score, len(held_out), len(examples))
