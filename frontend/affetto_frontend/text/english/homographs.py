"""A small linear classifier tells homographs apart by the words round them.

Each reading has weights of its own. Readings of one part of speech also share weights, so that a
rare word gains from what the common ones show. `affetto train homographs` makes the file.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

WEIGHTS = Path(__file__).parent / "homographs.json"
TOPIC_REACH = 8

_CLASSES = {
    "article": "a an the",
    "owner": "my your his her its our their whose",
    "pointer": "this that these those",
    "amount": "some any no each every all both many much more most several few other another such",
    "subject": "i we you they who",
    "he": "he she",
    "it": "it",
    "object": "me us him them himself herself itself themselves yourself myself "
    "everything something",
    "modal": "can could will would shall should may might must cannot can't won't "
    "couldn't wouldn't "
    "shouldn't do does did don't doesn't didn't please let's i'll we'll you'll they'll "
    "he'll she'll",
    "be": "am is are was were be been being i'm it's we're they're you're he's she's isn't "
    "aren't wasn't "
    "weren't seem seems seemed remain remains remained become became feel felt get got",
    "have": "have has had having i've we've you've they've haven't hasn't hadn't",
    "to": "to",
    "of": "of",
    "place": "in on at by for from with without into onto over under about through between during "
    "after before against among around near across within upon via per",
    "particle": "up down out off away back together",
    "and": "and or nor",
    "joiner": "but because although though while when if since as than so which where how whether",
    "adverb": "not never always often also still now then just only already sometimes usually even",
    "degree": "very too quite rather extremely fairly relatively pretty less",
    "number": "one two three four five six seven eight nine ten twenty thirty hundred thousand "
    "million",
    "past": "yesterday ago last once earlier",
}
_CLASS_OF = {word: name for name, words in _CLASSES.items() for word in words.split()}
_SUFFIX = re.compile(
    r"('s|ly|ing|ed|(?:tion|sion|ment|ness|ity|ance|ence)|(?:al|ive|ous|ic|ful|able|ary|ent"
    r"|ant)|(?:er|or)|ss|s)$"
)
_TOKEN = re.compile(r"[^\W_]+(?:'\w+)?|[^\w\s]")


class Reading(NamedTuple):
    ipa: str
    part_of_speech: str
    weights: Mapping[str, float]


class Classifier(NamedTuple):
    readings: Mapping[str, Sequence[Reading]]
    shared: Mapping[str, Mapping[str, float]]

    @classmethod
    def read(cls, path: Path) -> "Classifier":
        stored = json.loads(path.read_text("utf-8"))
        readings = {word: [Reading(*r) for r in own] for word, own in stored["readings"].items()}
        return cls(readings, stored["shared"])

    def choose(self, tokens: Sequence[str], index: int) -> Reading:
        near = list(local_features(tokens, index))
        own = [*near, *own_features(tokens, index)]

        def score(reading: Reading) -> float:
            shared = self.shared.get(reading.part_of_speech, {})
            return sum(reading.weights.get(f, 0) for f in own) + sum(shared.get(f, 0) for f in near)

        return max(self.readings[tokens[index].lower()], key=score)


def _kind(token: str) -> str:
    if (word := token.lower()) in _CLASS_OF or not token[:1].isalnum():
        return _CLASS_OF.get(word, token)
    suffix = _SUFFIX.search(word) if len(word) > 3 else None
    return "Name" if token[0].isupper() else f"-{suffix[0] if suffix else ''}"


def local_features(tokens: Sequence[str], index: int) -> Iterator[str]:
    """These show the part of speech."""
    window = [tokens[i] if 0 <= i < len(tokens) else "|" for i in range(index - 3, index + 3)]
    words, kinds = [token.lower() for token in window], list(map(_kind, window))
    for offset in (-2, -1, 1, 2):
        yield f"w{offset} {words[3 + offset]}"
        yield f"k{offset} {kinds[3 + offset]}"
    yield f"kk< {kinds[1]} {kinds[2]}"
    yield f"kk> {kinds[4]} {kinds[5]}"
    yield f"kk {kinds[2]} {kinds[4]}"
    yield f"kkk< {kinds[0]} {kinds[1]} {kinds[2]}"
    yield f"ww< {words[1]} {words[2]}"
    yield f"wk {words[2]} {kinds[4]}"
    yield f"kw {kinds[2]} {words[4]}"
    yield f"end< {words[2][-3:]}"
    yield f"end> {words[4][-3:]}"
    # An adverb hides the word that tells most, as in "will quickly record".
    earlier = (_kind(token) for token in reversed(tokens[max(index - 4, 0) : index]))
    head = next((kind for kind in earlier if kind not in ("adverb", "-ly", '"')), "|")
    has_object = kinds[4] in ("article", "owner", "object", "it", "pointer")
    yield f"head {head}"
    yield f"object {has_object}"
    yield f"frame {head} {has_object} {not words[4][0].isalnum()}"
    if index and tokens[index][0].isupper():
        yield "capital"


def own_features(tokens: Sequence[str], index: int) -> Iterator[str]:
    """These show the subject, which tells the metal lead from the verb."""
    yield "usual"
    around = {*tokens[max(index - TOPIC_REACH, 0) : index], *tokens[index + 1 :][:TOPIC_REACH]}
    yield from sorted({f"near {token.lower()[:6]}" for token in around if len(token) > 2})
    yield from sorted({f"has {_kind(token)}" for token in around} & {"has past", "has -ed"})


def tokenised(words: Sequence[str]) -> tuple[list[str], list[int]]:
    """Return the words and marks of a sentence, and which of `words` each came from."""
    pairs = [(token, at) for at, word in enumerate(words) for token in _TOKEN.findall(word)]
    return [token for token, _ in pairs], [at for _, at in pairs]


@cache
def _bundled() -> Classifier:
    return Classifier.read(WEIGHTS)


def pronunciations(words: Sequence[str]) -> dict[int, str]:
    """Return the IPA of each homograph in a sentence, by its place. Compounds are left alone."""
    classifier, (tokens, places) = _bundled(), tokenised(words)
    return {
        at: classifier.choose(tokens, index).ipa
        for index, (token, at) in enumerate(zip(tokens, places, strict=True))
        if token.lower() in classifier.readings and re.fullmatch(rf"\W*{token}\W*", words[at])
    }
