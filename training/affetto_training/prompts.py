"""Files of sentences."""

import re
from pathlib import Path

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import read_text

HELD_OUT = Path(__file__).parent / "held_out.txt"
DEVELOPMENT = Path(__file__).parent / "development.txt"
"""Settings are chosen on these sentences, and figures are reported on HELD_OUT."""


def read_prompts(path: Path) -> list[str]:
    """Read one sentence a line. After a tab or `|`, as in LJ Speech, the last field counts."""
    fields = (re.split(r"[\t|]", line.strip())[-1] for line in read_text(path).splitlines())
    if prompts := [field.strip() for field in fields if field.strip()]:
        return prompts
    raise InvalidArgumentError(f"{path} has no sentences")
