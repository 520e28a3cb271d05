"""The options that say how one file is made. Each is also a column of a batch."""

import re
import unicodedata
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from affetto_spec.limits import MAX_SPEED, MIN_SPEED
from affetto_spec.pipelines import SPEAKING


def number(text: str) -> float:
    """Spreadsheets write a decimal comma in much of the world, and a typographic minus."""
    try:
        return float(unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace(",", "."))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number") from None


def whole(text: str) -> int:
    """A mark before three digits may be one of thousands, so only fewer zeros can follow it."""
    try:
        return int(re.sub(r"[.,]00?$", "", text.replace("\u2212", "-")))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a whole number in plain digits") from None


def count(text: str) -> int:
    if whole(text) <= 0:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return whole(text)


def _numbers(text: str) -> list[float]:
    """Commas separate them, unless spaces or semicolons do."""
    parts = re.split(r",?[;\s]+" if re.search(r"[;\s]", text.strip()) else ",", text.strip())
    return [number(part) for part in parts]


def _kilobits(text: str) -> int:
    given = count(re.sub(r"(?i)\s*k(?:bps|bit/s|b/s)?$", "", text))
    return given // 1000 if given % 1000 == 0 else given


def _model(text: str) -> str:
    if text.lower() not in SPEAKING:
        raise ArgumentTypeError(f"{text!r} is not one of {', '.join(SPEAKING)}")
    return text.lower()


class Option(NamedTuple):
    parse: Callable[[str], object]
    metavar: str
    help: str


OPTIONS = {
    "model": Option(_model, "NAME", f"{', '.join(SPEAKING)} (default: what the options need)"),
    "voice": Option(str, "NAME", "see `affetto voices`"),
    "language": Option(str, "CODE", "such as es or pt-BR (default: the voice's, or the text's)"),
    "emotion": Option(str.lower, "NAME", "such as happy, angry or sad"),
    "intensity": Option(_numbers, "X[,Y...]", "0 to 1; one, or one for each word"),
    "reference": Option(Path, "AUDIO", "take the emotion from this"),
    "speed": Option(number, "X", f"{MIN_SPEED} to {MAX_SPEED}"),
    "volume_db": Option(number, "DB", "louder, or below 0 softer"),
    "seed": Option(whole, "N", "the same seed gives the same audio"),
    "lexicon": Option(Path, "FILE", "a table of word and pronunciation"),
    "subtitles": Option(Path, "FILE", "also write .srt or .vtt"),
    "output_rate": Option(count, "HZ", "default: the model's"),
    "bitrate": Option(_kilobits, "KBIT/S", "of MP3, Opus or AAC, such as 192"),
    "loudness": Option(number, "LUFS", "of the whole file, such as -16 for a podcast"),
    "true_peak": Option(number, "DBTP", "the ceiling with --loudness (default: -1)"),
}


def add_options(parser: ArgumentParser, names: Iterable[str] = OPTIONS) -> None:
    for name in names:
        parse, metavar, text = OPTIONS[name]
        parser.add_argument(f"--{name.replace('_', '-')}", type=parse, metavar=metavar, help=text)
