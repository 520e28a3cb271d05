"""The way from a caller's text to phonemes.

Markup comes out first, and the lexicons are applied. The text is then cut into sentences, and only
then are each sentence's written forms expanded, so that no rewrite can hide where one ends.
"""

import re
import unicodedata
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path

from affetto_client.text import layout, markdown, ssml
from affetto_client.text.sentences import ENDS_SENTENCE
from affetto_client.text.structure import GAPS, OBJECT, Structure, nothing_to_say, pause_s
from affetto_client.text.tracked import Tracked
from affetto_frontend.text import scripts
from affetto_frontend.text.document import (
    FIRST_PLACEHOLDER,
    PLACEHOLDER,
    Phrase,
    Reading,
    Spoken,
    Written,
)
from affetto_frontend.text.languages.casting import Cast
from affetto_frontend.text.languages.rules import Rules, rules_of
from affetto_frontend.text.lexicon import Lexicon, parse_lexicon, server_lexicon
from affetto_frontend.text.phonemizer import Phonemizer, too_many_phonemes
from affetto_frontend.text.ssml import elements
from affetto_frontend.text.ssml.values import in_manner
from affetto_frontend.text.symbols import Alphabet
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_TEXT_CHARACTERS, MAX_TEXT_PHONEMES

MAX_EXPANDED_CHARACTERS = 2 * MAX_TEXT_PHONEMES
_LINE = re.compile(rf"([^{GAPS}]*+)(\s*+)")
_ITEM_NUMBER = r"\A(\d{1,3})[.)](?= )"
_OPENED_WORD = re.compile(rf"(?:(?<!\S)[^\w\s]{{1,4}}?)??(\w+|{PLACEHOLDER})")
_WORD = re.compile(
    rf"[\"'(]?({PLACEHOLDER})('s\b)?([^\w\s]{{0,4}}(?!\S))?|\S+?(?=\s|$|{PLACEHOLDER})"
)


def structure_of(text: str) -> Structure:
    if ssml.is_ssml(text):
        return ssml.Parser().feed(text, final=True)
    structure = markdown.parse(text).structure
    return (
        structure
        if structure.text.text.strip()
        else structure._replace(text=layout.emoji_alone(text).text)
    )


class Script:
    """This holds a text as phrases of spoken words, each tied to the word that the caller wrote."""

    def __init__(
        self,
        text: str,
        language: str | None = "en",
        lexicons: Sequence[Lexicon] = (),
        emotions: Sequence[str] = (),
        cast: Cast | None = None,
    ) -> None:
        """A cue such as `[sad]` is performed if it is among the voice's `emotions`.

        With no `language`, the text decides among those of the `cast`.
        """
        if len(text) > MAX_TEXT_CHARACTERS:
            raise InvalidArgumentError(
                f"TEXT has {len(text)} characters; the limit is {MAX_TEXT_CHARACTERS}"
            )
        self._lexicons, self._expanded, structure = lexicons, 0, structure_of(text)
        cast = cast or Cast("this voice", {"": language or "en"})
        self.role = cast.role(language, structure)
        self.document = elements.build(structure, len(text), cast, self.role)
        self._rules, self._mixed = rules_of(self.role.language), bool(structure.tags)
        self._emotions, self._manners = emotions, deque(self.document.manners)
        words = [match.span() for match in re.finditer(r"[^\s\ufeff]+", text)]
        self.words = words or [(0, len(text))]
        self._starts = [start for start, _ in self.words]
        if self._rules.latin:
            texts = [part.text for part in self.document.parts if isinstance(part, Tracked)]
            scripts.check(texts, self._rules.language.name)
        self._phrases, self._broken, self._manner = [Phrase([])], False, ""
        groups = [
            (k, list(g)) for k, g in groupby(self.document.parts, lambda p: type(p) is Tracked)
        ]
        for is_text, parts in groups:
            if is_text:
                run = Tracked.join(part for part in parts if isinstance(part, Tracked))
                self._add_text(run, parts is groups[-1][1])
            else:
                self._add_break(sum(part for part in parts if isinstance(part, float)))
        if not self._broken:
            self._phrases[-1].pause_s = None
        self.lead_s, self.phrases = self._phrases[0].pause_s or 0.0, self._phrases[1:]

    def written(self) -> list[Written]:
        """Return the words that timestamps list."""
        text, words = Tracked.join(self.document.written), list[Written]()
        for match in re.finditer(r"(\s*+)(\S+)", text.text):
            start, end = text.origins[match.start(2)], text.origins[match.end() - 1] + 1
            starts_line = bool(words) and any(gap in match[1] for gap in GAPS)
            words.append(Written(match[2].replace(OBJECT, ""), start, end, starts_line))
        return words

    def _add_break(self, seconds: float) -> None:
        """Breaks take the place of any other pause."""
        last = self._phrases[-1]
        last.pause_s, self._broken = seconds + (last.pause_s or 0) * self._broken, True

    def _add_text(self, run: Tracked, last: bool) -> None:
        for lexicon in self._lexicons:
            run = lexicon.apply(run, self.document)
            if len(run.text) > MAX_EXPANDED_CHARACTERS:
                raise too_many_phonemes()
        for line in _LINE.finditer(run.text):
            text, gaps = run[slice(*line.span(1))], line[2]
            for first, stop, rules in self._by_language(text):
                span = text[first:stop]
                for start, end in pairwise((0, *rules.sentence_ends(span.text), len(span.text))):
                    closes = end < len(span.text) or (
                        stop == len(text.text) and (last or bool(gaps))
                    )
                    if (sentence := span[start:end].stripped()).text:
                        self._add_sentence(sentence, closes, rules)
            if (gap_s := pause_s(gaps)) and self._phrases[-1].spoken and not self._broken:
                self._phrases[-1].pause_s = max(gap_s, self._phrases[-1].pause_s or 0)

    def _by_language(self, line: Tracked) -> Iterator[tuple[int, int, Rules]]:
        """Yield each span of one language. Punctuation stays with the word that it touches."""
        first, rules = 0, self._rules
        for word in _OPENED_WORD.finditer(line.text) if self._mixed else ():
            language = self.document.styles[line.origins[word.start(1)]].language
            if language and language != rules.language.code:
                yield first, word.start(), rules
                first, rules = word.start(), rules_of(language)
        yield first, len(line.text), rules

    def _add_sentence(self, sentence: Tracked, ended: bool, rules: Rules) -> None:
        while self._manners and self._manners[0].offset <= sentence.origins[0]:
            self._manner = self._manners.popleft().name
        said = self._expand(sentence.sub(_ITEM_NUMBER, r"\1,"), ended, rules)
        spoken = rules.assign(list(self._spoken(said)))
        for _, group in groupby(spoken, lambda word: (word.style.emotion, word.style.voice)):
            # Punctuation alone, as after a break, has nothing to say.
            if any(map(_has_sound, words := list(group))):
                self._phrases.append(Phrase(words))
                self._broken = False
        if ended or ENDS_SENTENCE.search(sentence.text[-8:]):
            self._manner = ""

    def _expand(self, sentence: Tracked, ended: bool, rules: Rules) -> Tracked:
        ended = ended or sentence.text.endswith(".")
        sentence = rules.expand(scripts.transliterated(sentence) if rules.latin else sentence)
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
            if self._manner:
                style = in_manner(style, self._manner, self._emotions)
            if match[1]:
                written, given = self.document.pronunciations[ord(match[1]) - FIRST_PLACEHOLDER]
                ending, marks = match[2] or "", match[3] or ""
                text = written.rstrip(".,!?;:") + ending + marks
                yield Spoken(text, word, style, given + ending, True, origin)
            else:
                yield Spoken(match[0], word, style, origin=origin)


def _has_sound(word: Spoken) -> bool:
    return bool(word.sounds) or any(unicodedata.category(c)[0] not in "PZC" for c in word.text)


def read(
    text: str,
    alphabet: Alphabet,
    stored_lexicon: Path | None = None,
    lexicon: str = "",
    locate: bool = False,
    allow_empty: bool = False,
    emotions: Sequence[str] = (),
    cast: Cast | None = None,
    language: str | None = None,
) -> Reading:
    """With `locate`, each token knows the caller's word that it came from."""
    lexicons = parse_lexicon(lexicon), server_lexicon(stored_lexicon)
    script = Script(text, language if cast else alphabet.language, lexicons, emotions, cast)
    styles = {word.style for phrase in script.phrases for word in phrase.spoken}
    segments = Phonemizer(alphabet).read(script.phrases, locate or len(styles) > 1)
    if not (segments or allow_empty):
        raise nothing_to_say(text)
    words = script.written() if locate else []
    return Reading(*script.role, words, script.document.marks, styles, script.lead_s, segments)
