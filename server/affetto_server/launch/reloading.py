"""New weights under traffic. Their inner models load beside the old ones, under new names."""

import dataclasses
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from affetto_frontend.audio.voices import TIMBRE_FILES
from affetto_frontend.text.lexicon import SERVER_LEXICON
from affetto_spec.errors import AffettoError
from affetto_spec.manifest import MANIFEST, Manifest, inner_name
from affetto_spec.pipelines import PIPELINES
from affetto_spec.wire import VOICES_MODEL

PUBLIC = {
    VOICES_MODEL,
    *(name for pipeline in PIPELINES.values() for name in pipeline.public_models),
}


def inner_models(repository: Path) -> list[str]:
    """Ensembles come last, after the stages that they need."""
    configs = [path for path in repository.glob("*/config.pbtxt") if path.parent.name not in PUBLIC]
    return [
        path.parent.name for path in sorted(configs, key=lambda p: "ensemble_s" in p.read_text())
    ]


def check_loading(repository: Path) -> None:
    """Load the inner models as the public ones will, in a process that can afford to fail."""
    program = "affetto_server.runtime.local"
    command = sys.executable, "-P", "-m", program, str(repository), *inner_models(repository)
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise AffettoError(done.stderr.strip().rpartition("\n")[2] or "they crashed their loader")


def move_in(fresh: Path, repository: Path, generation: int) -> list[str]:
    """Move the inner models of `fresh` into `repository`, and return their names there."""
    offered, served = (
        {p.parent.name for p in r.glob("*/config.pbtxt")} & PUBLIC for r in (fresh, repository)
    )
    if offered != served:
        raise AffettoError(f"adding or removing {min(offered ^ served)} needs a restart")
    names = inner_models(fresh)
    quoted = re.compile(f'"({"|".join(map(re.escape, names))})"')
    for name in names:
        for config in (fresh / name).rglob("*.pbtxt"):
            config.write_text(
                quoted.sub(lambda m: f'"{inner_name(m[1], generation)}"', config.read_text())
            )
        shutil.move(fresh / name, repository / inner_name(name, generation))
    return [inner_name(name, generation) for name in names]


def switch(fresh: Path, repository: Path, generation: int) -> None:
    """From here on, new requests use the new generation."""
    if (fresh / SERVER_LEXICON).exists():
        (fresh / SERVER_LEXICON).replace(repository / SERVER_LEXICON)
    for path in fresh.glob(TIMBRE_FILES):
        path.replace(repository / path.name)
    for path in fresh.glob(f"*/{MANIFEST}"):
        if path.parent.name in PUBLIC:
            manifest = dataclasses.replace(Manifest.read(path.parent), generation=generation)
            manifest.write(repository / path.parent.name)


def remove(repository: Path, names: Sequence[str]) -> None:
    for name in names:
        shutil.rmtree(repository / name)
