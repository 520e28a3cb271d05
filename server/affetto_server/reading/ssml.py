"""The SSML that Affetto takes. Anything else in a document is an error that names it."""

import re
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from xml.parsers import expat

from affetto_server.reading import english, markup, numbers
from affetto_server.reading.tracked import Tracked
from affetto_spec.errors import InvalidArgumentError

MAX_DEPTH, MAX_BREAK_S, MAX_BREAKS_S = 32, 10.0, 300.0
FIRST_IPA_MARK = 0xF0000
"""Private-use characters stand for `phoneme` elements while the text around them is rewritten."""
ATTRIBUTES = {
    "speak": {"version", "xml:lang", "xmlns", "xmlns:xsi", "xsi:schemaLocation"},
    "p": set(),
    "s": set(),
    "break": {"time", "strength"},
    "prosody": {"rate", "pitch", "volume"},
    "emotion": {"name", "intensity"},
    "say-as": {"interpret-as", "format"},
    "sub": {"alias"},
    "phoneme": {"alphabet", "ph"},
}
LEAVES = ("say-as", "sub", "phoneme", "break")
BREAKS_S = {"none": 0, "x-weak": 0.1, "weak": 0.2, "medium": 0.4, "strong": 0.7, "x-strong": 1.2}
LEVELS = {
    "rate": {"x-slow": 0.6, "slow": 0.8, "medium": 1, "fast": 1.25, "x-fast": 1.6},
    "pitch": {"x-low": 0.75, "low": 0.87, "medium": 1, "high": 1.15, "x-high": 1.33},
    "volume": {"silent": 0, "x-soft": 0.25, "soft": 0.5, "medium": 1, "loud": 1.6, "x-loud": 2.5},
}
RANGES = {"rate": (0.5, 2.0), "pitch": (0.5, 2.0), "volume": (0.0, 4.0)}
_AMOUNT = r"\d{1,5}(?:\.\d{1,9})?|\.\d{1,9}"


@dataclass(frozen=True)
class Style:
    rate: float = 1.0
    pitch: float = 1.0
    volume: float = 1.0
    emotion: str | None = None
    intensity: float | None = None


@dataclass
class Document:
    written: list[str]
    """The caller's characters, with spaces in place of markup."""
    styles: list[Style]
    """For each of them."""
    parts: list[Tracked | float] = field(default_factory=list)
    """Text, and breaks in seconds."""
    pronunciations: list[str] = field(default_factory=list)


def is_ssml(text: str) -> bool:
    return bool(
        re.match(r"\s*(?:<\?xml[^>]{0,200}>\s*)?(?:<speak[\s/>]|<speak$|<!DOCTYPE speak)", text)
    )


def _refuse(problem: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"TEXT is SSML in which {problem}")


def _factor(name: str, value: str) -> float:
    if value in (*LEVELS[name], "default"):
        return LEVELS[name].get(value, 1)
    match = re.fullmatch(rf"([+-]?)({_AMOUNT})(%|st|dB|)", value)
    sign, amount, unit = (match[1], float(match[1] + match[2]), match[3]) if match else ("", 0, "?")
    if unit == "%" and (sign or name == "rate"):
        return bool(sign) + amount / 100
    if (name, unit) in (("pitch", "st"), ("volume", "dB")) and abs(amount) < 200:
        return 2 ** (amount / 12) if unit == "st" else 10 ** (amount / 20)
    if (name, sign, unit) == ("rate", "", ""):
        return amount
    example = {"rate": "80%", "pitch": "+2st", "volume": "-6dB"}[name]
    raise _refuse(
        f"{name} is {reprlib.repr(value)}; use {example}, +10% or {', '.join(LEVELS[name])}"
    )


def _break_s(attributes: Mapping[str, str]) -> float:
    if "time" not in attributes:
        if (strength := attributes.get("strength", "medium")) not in BREAKS_S:
            raise _refuse(f"a break's strength is not one of {', '.join(BREAKS_S)}")
        return float(BREAKS_S[strength])
    match = re.fullmatch(rf"({_AMOUNT}) ?(ms|s)", attributes["time"])
    if not match or (seconds := float(match[1]) / (1000 if match[2] == "ms" else 1)) > MAX_BREAK_S:
        raise _refuse(f"a break's time is not like 250ms or 2s, up to {MAX_BREAK_S:g}s")
    return seconds


def _date(text: str, order: str | None) -> str | None:
    fields = re.findall(r"\d+", text)
    if order is None or re.search(r"[^\W\d]", text):
        return text
    if sorted(order) not in (["d", "m", "y"], ["d", "m"]) or len(fields) != len(order):
        return None
    named = dict(zip(order, fields, strict=True))
    if max(map(len, fields)) > 4:
        return None
    return english.date(int(named["m"]), named["d"], named.get("y"), order[0] == "d")


def _if_like(pattern: str, read: Callable[[str], str]) -> Callable[[str], str | None]:
    return lambda text: read(text) if re.fullmatch(pattern, text) else None


_CARDINAL = _if_like(
    rf"-?(?:{numbers.NUMBER})", lambda t: "minus " * (t[0] == "-") + numbers.quantity(t.lstrip("-"))
)
READERS: dict[str, Callable[[str], str | None]] = {
    **dict.fromkeys(("characters", "spell-out", "verbatim", "digits"), numbers.spelled),
    **dict.fromkeys(("cardinal", "number"), _CARDINAL),
    "ordinal": _if_like(
        r"\d[\d,]{0,14}(?:st|nd|rd|th)?", lambda t: numbers.ordinal(t.rstrip("stndrh"))
    ),
    "telephone": english.telephone,
    **dict.fromkeys(("date", "time", "currency", "unit", "fraction", "address"), str),
}


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._expat = text, expat.ParserCreate("utf-8")
        self.document = Document([" "] * len(text), [Style()] * len(text))
        self._skipped = len(text) - len(text.lstrip())
        sizes = (len(character.encode()) for character in text[self._skipped :])
        self._offsets = {at: i + self._skipped for i, at in enumerate(accumulate(sizes, initial=0))}
        self._open: list[tuple[str, Mapping[str, str], Style, int, int]] = []
        self._expat.StartElementHandler, self._expat.EndElementHandler = self._start, self._end
        self._expat.CharacterDataHandler = self._characters
        self._expat.StartDoctypeDeclHandler = self._doctype

    def parse(self) -> Document:
        try:
            self._expat.Parse(self._text[self._skipped :].encode(), True)
        except expat.ExpatError as error:
            raise InvalidArgumentError(f"TEXT is SSML that is not well formed: {error}") from error
        if sum(part for part in self.document.parts if isinstance(part, float)) > MAX_BREAKS_S:
            raise _refuse(f"the breaks add up to over {MAX_BREAKS_S:g} s")
        return self.document

    @property
    def _at(self) -> int:
        return min(self._offsets[self._expat.CurrentByteIndex], len(self._text) - 1)

    def _doctype(self, *_: object) -> None:
        raise _refuse("there is a DOCTYPE, which could define entities; remove it")

    def _start(self, name: str, attributes: Mapping[str, str]) -> None:
        if name not in ATTRIBUTES:
            raise _refuse(f"<{name[:40]}> is not one of {', '.join(ATTRIBUTES)}")
        if extra := attributes.keys() - ATTRIBUTES[name]:
            raise _refuse(f"<{name}> cannot honour {min(extra)[:40]}")
        if len(self._open) >= MAX_DEPTH:
            raise _refuse(f"elements are nested over {MAX_DEPTH} deep")
        if self._open and self._open[-1][0] in LEAVES:
            raise _refuse(f"<{self._open[-1][0]}> holds another element")
        style = self._styled(self._open[-1][2] if self._open else Style(), name, attributes)
        self.document.styles[self._at] = style
        if name == "break":
            self.document.parts.append(_break_s(attributes))
        self._end_sentence(name)
        self._open.append((name, attributes, style, len(self.document.parts), self._at))

    def _styled(self, style: Style, name: str, attributes: Mapping[str, str]) -> Style:
        if name == "emotion":
            intensity = attributes.get("intensity")
            if intensity is not None and not (
                re.fullmatch(_AMOUNT, intensity) and float(intensity) <= 1
            ):
                raise _refuse("an emotion's intensity is not from 0 to 1")
            chosen = attributes.get("name", style.emotion)
            return replace(style, emotion=chosen, intensity=float(intensity) if intensity else None)
        factors = {key: getattr(style, key) for key in RANGES}
        for key in attributes.keys() & RANGES.keys():
            factors[key] *= _factor(key, attributes[key])
            if not RANGES[key][0] <= factors[key] <= RANGES[key][1]:
                raise _refuse(
                    "{} comes to {:.3g} times; it must be {} to {}".format(
                        key, factors[key], *RANGES[key]
                    )
                )
        return replace(style, **factors)

    def _characters(self, data: str) -> None:
        start, document = self._at, self.document
        entity = re.compile(r"&#?\w+;").match(self._text, start) if len(data) == 1 else None
        span = range(start, entity.end() if entity else start + len(data))
        document.styles[span.start : span.stop] = [self._open[-1][2]] * len(span)
        if data.strip():
            document.written[span.start : span.stop] = self._text[span.start : span.stop]
        document.parts.append(Tracked(data, span[: len(data)]).rewritten(markup.CHARACTERS))

    def _end(self, name: str) -> None:
        _, attributes, _, first, at = self._open.pop()
        parts = self.document.parts
        if name in LEAVES and name != "break":
            inner = Tracked.join(part for part in parts[first:] if isinstance(part, Tracked))
            said = self._said(name, attributes, inner.text.strip())
            parts[first:] = [Tracked.standing_for(said, inner.origins or [at])]
        self._end_sentence(name)

    def _end_sentence(self, name: str) -> None:
        if name in ("p", "s"):
            written = [part for part in self.document.parts[-8:] if isinstance(part, Tracked)]
            before = Tracked.join(written).sub(r"\s+$", "")
            if before.text:
                stop = " " if before.text.rstrip("\"')")[-1:] in tuple(".!?") else ". "
                self.document.parts.append(
                    Tracked.standing_for(stop, written[-1].origins[-1:] or [self._at])
                )

    def _said(self, name: str, attributes: Mapping[str, str], text: str) -> str:
        needed = {"sub": "alias", "phoneme": "ph", "say-as": "interpret-as"}[name]
        if not (value := attributes.get(needed, "").strip()):
            raise _refuse(f"<{name}> has no {needed}")
        if name == "sub":
            return Tracked(value, range(len(value))).rewritten(markup.CHARACTERS).text
        if name == "phoneme":
            if attributes.get("alphabet", "ipa") != "ipa":
                raise _refuse("<phoneme> has an alphabet other than ipa")
            self.document.pronunciations.append(value)
            return f" {chr(FIRST_IPA_MARK + len(self.document.pronunciations) - 1)}"
        if value not in READERS:
            raise _refuse(f"interpret-as is {reprlib.repr(value)}, not one of {', '.join(READERS)}")
        said = _date(text, attributes.get("format")) if value == "date" else READERS[value](text)
        if not said:
            raise _refuse(f"{reprlib.repr(text)} cannot be read as {value}")
        return said


def parse(text: str) -> Document:
    return _Parser(text).parse()
