"""Voices and emotions are blended by weight: `heart(2)+emma(1)`, or `sad:1.0,fearful:0.7`.

The first is how Kokoro-FastAPI writes a blend, and the second is how Riva does.
"""

import re
import reprlib

from affetto_spec.errors import InvalidArgumentError

MAX_PARTS = 4
LEVELS = {"xlow": 0.2, "low": 0.4, "medium": 0.6, "very": 0.8, "extreme": 1.0}
"""Riva's words for a weight."""
_NUMBER = re.compile(r"\d{1,6}(?:\.\d{1,20})?|\.\d{1,20}")


def blend_in(text: str, input_name: str) -> dict[str, float]:
    """Return each name with its weight, the heaviest first. A plain name has the weight 1."""
    if len(parts := re.split("[+,]", text, maxsplit=MAX_PARTS)) > MAX_PARTS:
        raise InvalidArgumentError(f"{input_name} blends more than {MAX_PARTS} names")
    weights: dict[str, float] = {}
    for part in map(str.strip, parts):
        bracketed = part.endswith(")")
        name, mark, amount = part.removesuffix(")").partition("(" if bracketed else ":")
        amount = amount.strip().lower() if mark or bracketed else "1"
        if amount not in LEVELS and not _NUMBER.fullmatch(amount):
            raise InvalidArgumentError(
                f"{input_name} has {reprlib.repr(part)}; write a weight as name(2) or name:0.5"
            )
        weights[name.strip()] = weights.get(name.strip(), 0) + (LEVELS.get(amount) or float(amount))
    if not any(weights.values()):
        raise InvalidArgumentError(f"{input_name} has no weight above 0")
    return dict(sorted(weights.items(), key=lambda item: -item[1]))
