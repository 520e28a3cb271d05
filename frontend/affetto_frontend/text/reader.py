"""The way from a caller's text to phonemes.

Markup comes out first, and the lexicons are applied. The text is then cut into sentences, and only
then are each sentence's written forms expanded, so that no rewrite can hide where one ends.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path

from affetto_client.sentences import ENDS_SENTENCE, sentence_ends
from affetto_frontend.text import markup, scripts
from affetto_frontend.text.document import (
    FIRST_PLACEHOLDER,
    PLACEHOLDER,
    Document,
    Phrase,
    Reading,
    Spoken,
    Style,
)
from affetto_frontend.text.english import rules, sounds
from affetto_frontend.text.lexicon import Lexicon, parse_lexicon, server_lexicon
from affetto_frontend.text.phonemizer import Phonemizer, too_many_phonemes
from affetto_frontend.text.ssml import parser as ssml
from affetto_frontend.text.symbols import Alphabet
from affetto_frontend.text.tracked import Tracked
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_TEXT_CHARACTERS, MAX_TEXT_PHONEMES

MAX_EXPANDED_CHARACTERS = 2 * MAX_TEXT_PHONEMES
_WORD = re.compile(
    rf"[\"'(]?({PLACEHOLDER})('s\b)?([^\w\s]{{0,4}}(?!\S))?|\S+?(?=\s|$|{PLACEHOLDER})"
)


class Script:
    """This holds a text as phrases of spoken words, each tied to the word that the caller wrote."""

    def __init__(
        self,
        text: str,
        language: str = "en",
        lexicons: Sequence[Lexicon] = (),
        allow_empty: bool = False,
    ) -> None:
        if len(text) > MAX_TEXT_CHARACTERS:
            raise InvalidArgumentError(
                f"TEXT has {len(text)} characters; the limit is {MAX_TEXT_CHARACTERS}"
            )
        self.text = text = text.replace("\ufeff", " ")  # It is not removed, since offsets count it.
        self._english, self._lexicons, self._expanded = language == "en", lexicons, 0
        self.document = ssml.parse(text, language) or _plain(text, allow_empty)
        words = [match.span() for match in re.finditer(r"\S+", "".join(self.document.written))]
        self.words = words or [(0, len(text))]
        self._starts = [start for start, _ in self.words]
        if self._english:
            scripts.check([p.text for p in self.document.parts if isinstance(p, Tracked)])
        phrases = [Phrase([])]
        groups = [
            (k, list(g)) for k, g in groupby(self.document.parts, lambda p: type(p) is Tracked)
        ]
        for is_text, parts in groups:
            if is_text:
                run = Tracked.join(part for part in parts if isinstance(part, Tracked))
                phrases += self._phrases(run, parts is groups[-1][1])
            else:
                pause_s = sum(part for part in parts if isinstance(part, float))
                phrases[-1].pause_s = (phrases[-1].pause_s or 0) + pause_s
        self.lead_s, self.phrases = phrases[0].pause_s or 0.0, phrases[1:]

    def _phrases(self, run: Tracked, last: bool) -> Iterator[Phrase]:
        for lexicon in self._lexicons:
            run = lexicon.apply(run, self.document)
            if len(run.text) > MAX_EXPANDED_CHARACTERS:
                raise too_many_phonemes()
        lines = (match.end() for match in re.finditer(r"\n", run.text))
        cuts = sorted(
            {0, *lines, *(sentence_ends(run.text) if self._english else ()), len(run.text)}
        )
        for start, end in pairwise(cuts):
            ended = last or end < len(run.text) or run.text.endswith("\n")
            if not (sentence := run[start:end].stripped()).text:
                continue
            spoken = list(self._spoken(self._expand(sentence, ended)))
            if self._english:
                spoken = sounds.assign(spoken)
            for _, group in groupby(spoken, lambda word: (word.style.emotion, word.style.voice)):
                # Punctuation alone, as after a break, has nothing to say.
                if any(map(_has_sound, words := list(group))):
                    yield Phrase(words)

    def _expand(self, sentence: Tracked, ended: bool) -> Tracked:
        ended = ended or sentence.text.endswith(".")
        if self._english:
            sentence = rules.expand(scripts.transliterated(sentence))
        self._expanded += len(sentence.text)
        if self._expanded > MAX_EXPANDED_CHARACTERS:
            raise too_many_phonemes()
        if ended and sentence.text and not ENDS_SENTENCE.search(sentence.text[-8:]):
            return sentence.sub(r"(?<![,;:])\Z", ".")
        return sentence

    def _spoken(self, said: Tracked) -> Iterator[Spoken]:
        for match in _WORD.finditer(said.text):
            letters = (at for at in range(*match.span()) if said.text[at].isalnum())
            origin = said.origins[match.start(1) if match[1] else next(letters, match.start())]
            word = max(bisect_right(self._starts, origin) - 1, 0)
            style = self.document.styles[origin]
            if match[1]:
                written, given = self.document.pronunciations[ord(match[1]) - FIRST_PLACEHOLDER]
                ending, marks = match[2] or "", match[3] or ""
                yield Spoken(
                    written.rstrip(".,!?;:") + ending + marks, word, style, given + ending, True
                )
            else:
                yield Spoken(match[0], word, style)


def _has_sound(word: Spoken) -> bool:
    return bool(word.sounds) or any(unicodedata.category(c)[0] not in "PZC" for c in word.text)


def _plain(text: str, allow_empty: bool) -> Document:
    written = Tracked(text, range(len(text))).rewritten(markup.CHARACTERS)
    said = markup.stripped(written)
    if not (allow_empty or any(map(str.isalnum, said.text + written.text))):
        said = written  # Where emoji are all that there is, they are what was meant.
    return Document(list(text), [Style()] * len(text), [said])


def nothing_to_say(text: str) -> InvalidArgumentError:
    if not text.strip():
        return InvalidArgumentError("TEXT is empty")
    if all(unicodedata.category(character)[0] in "PZC" for character in text):
        return InvalidArgumentError("TEXT is only punctuation; it needs at least one word")
    return InvalidArgumentError("TEXT is empty but for markup, or symbols that have no sound")


def read(
    text: str,
    alphabet: Alphabet,
    stored_lexicon: Path | None = None,
    lexicon: str = "",
    locate: bool = False,
    allow_empty: bool = False,
) -> Reading:
    """With `locate`, each token knows the caller's word that it came from."""
    lexicons = parse_lexicon(lexicon), server_lexicon(stored_lexicon)
    script = Script(text, alphabet.language, lexicons, allow_empty)
    styles = {word.style for phrase in script.phrases for word in phrase.spoken}
    segments = Phonemizer(alphabet).read(script.phrases, locate or len(styles) > 1)
    if not (segments or allow_empty):
        raise nothing_to_say(script.text)
    return Reading(
        script.text, script.words, script.document.marks, styles, script.lead_s, segments
    )
