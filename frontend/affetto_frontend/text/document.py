"""The forms that a text takes on its way from the caller to the encoder."""

from dataclasses import dataclass, field
from typing import NamedTuple

from affetto_client.text.tracked import Tracked

FIRST_PLACEHOLDER = 0xF0000
PLACEHOLDER = f"[{chr(FIRST_PLACEHOLDER)}-\U000ffffd]"
"""A private-use character stands for a given pronunciation while the text is rewritten."""
PITCH_RATIOS = (0.5, 2.0)


@dataclass(frozen=True)
class Style:
    rate: float = 1.0
    pitch: float = 1.0
    pitch_hz: float | None = None
    """This takes the place of the voice's usual pitch."""
    shift_hz: float = 0.0
    volume: float = 1.0
    emotion: str | None = None
    intensity: float | None = None
    voice: str | None = None
    language: str | None = None

    def inputs(self) -> list[str]:
        """Return what a pipeline must honour to speak in this style."""
        asked = {
            "PITCH": (self.pitch, self.pitch_hz, self.shift_hz) != (1, None, 0),
            "EMOTION": self.emotion is not None,
            "INTENSITY": self.intensity is not None,
        }
        return [name for name, given in asked.items() if given]

    def pitch_ratio(self, usual_hz: float) -> float:
        ratio = ((self.pitch_hz or usual_hz) * self.pitch + self.shift_hz) / usual_hz
        return min(max(ratio, PITCH_RATIOS[0]), PITCH_RATIOS[1])


class Mark(NamedTuple):
    name: str
    offset: int


class Pronunciation(NamedTuple):
    written: str
    sounds: str
    """This is IPA between slashes, or syllables of which the stressed one is in capitals."""


class Written(NamedTuple):
    """One of the caller's words, without its markup, and where it stands in the text."""

    text: str
    start: int
    end: int
    starts_line: bool


@dataclass
class Document:
    """This is the caller's text with its markup taken out."""

    styles: list[Style]
    """There is one for each of the caller's characters."""
    written: list[Tracked] = field(default_factory=list)
    """The text as a reader would see it."""
    parts: list[Tracked | float] = field(default_factory=list)
    """Each is text, or a break in seconds."""
    pronunciations: list[Pronunciation] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    manners: list[Mark] = field(default_factory=list)
    """Cues such as `[sadly]`, each of which lasts to the end of its sentence."""

    def placeholder(self, written: str, sounds: str) -> str:
        self.pronunciations.append(Pronunciation(" ".join(written.split()), sounds))
        return chr(FIRST_PLACEHOLDER + len(self.pronunciations) - 1)


@dataclass(frozen=True)
class Spoken:
    """This is one word as it is to be said, with its punctuation."""

    text: str
    word: int
    """It came from this word of the caller's `text.split()`."""
    style: Style = field(default_factory=Style)
    sounds: str | None = None
    """See `Pronunciation`. With none, espeak-ng reads the text."""
    given: bool = False
    """The user gave those sounds, and so is told of any that the voice lacks."""
    origin: int = 0
    """Its offset in the caller's text."""


@dataclass
class Phrase:
    """This is a sentence, or the part of one that lies between breaks or in one emotion."""

    spoken: list[Spoken]
    pause_s: float | None = None
    """None leaves the pause after it to its punctuation."""


@dataclass(frozen=True)
class Segment:
    """This is as much of a phrase as the encoder takes at once."""

    ids: list[int]
    pause_s: float
    """This much silence follows it."""
    words: list[Spoken]
    """There is one for each token."""
    sounds: list[bool]
    """Each tells whether its token is speech, and not a space, a mark or a blank."""

    @property
    def style(self) -> Style:
        return self.words[0].style


@dataclass(frozen=True)
class Reading:
    voice: str
    language: str
    """These two hold wherever SSML names no other."""
    words: list[Written]
    marks: list[Mark]
    styles: set[Style]
    lead_s: float
    segments: list[Segment]
