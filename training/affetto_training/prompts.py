"""Files of sentences."""

import itertools
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import read_text
from affetto_spec.languages import LANGUAGES
from affetto_training.corpus.phonemes import phonemes_of

HELD_OUT = Path(__file__).parent / "held_out.txt"
DEVELOPMENT = Path(__file__).parent / "development.txt"
"""Settings are chosen on these sentences, and figures are reported on HELD_OUT."""
MAX_PHONEMES = 200
NAMING_RULE = (
    "a file in another language than English is named by its code, as es.txt and news.es.txt are"
)


def read_prompts(path: Path) -> list[str]:
    """Read one sentence a line. After a tab or `|`, as in LJ Speech, the last field counts."""
    fields = (re.split(r"[\t|]", line.strip())[-1] for line in read_text(path).splitlines())
    if prompts := [field.strip() for field in fields if field.strip()]:
        return prompts
    raise InvalidArgumentError(f"{path} has no sentences")


def lines_in(texts: Sequence[Path], language: str) -> list[str]:
    """Return the shuffled lines of the files in this language, from each file in turn.

    A file in another language than English is named by its code, as `es.txt` or `news.es.txt`.
    """
    codes = (path.stem.rpartition(".")[2] for path in texts)
    spoken = (code if code in LANGUAGES else "en" for code in codes)
    files = [read_prompts(path) for path, own in zip(texts, spoken, strict=True) if own == language]
    pools = [random.Random(0).sample(lines, len(lines)) for lines in files]
    return list(filter(None, itertools.chain.from_iterable(itertools.zip_longest(*pools))))


def whole_sentences(lines: Sequence[str], language: str) -> Iterator[tuple[str, str]]:
    """Go round the lines for ever, with their phonemes. Only whole sentences teach true endings."""

    def whole() -> Iterator[tuple[str, str]]:
        for text in lines:
            if not text[0].islower() and text.rstrip("\"')")[-1:] in (".", "?", "!"):
                try:
                    (phonemes,) = phonemes_of(text, language)
                except (InvalidArgumentError, ValueError):
                    continue
                if len(phonemes) <= MAX_PHONEMES:
                    yield text, phonemes

    return itertools.cycle(whole())
