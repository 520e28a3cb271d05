"""The user's cache of things that are slow to make and can always be made again."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

INDEX = "index.txt"


def _root() -> Path:
    return Path(os.environ.get("AFFETTO_CACHE") or user_cache_path("affetto")).absolute()


def entry_path(name: str) -> Path:
    return _root() / name


def is_cached(name: str) -> bool:
    return _is_whole(entry_path(name))


def cached_folder(name: str, fill: Callable[[Path], None]) -> Path:
    """The entry `name`, which one process fills while others wait. It appears whole or not."""
    root = _root()
    entry, scratch = root / name, root / f"{name}.part"
    if not _is_whole(entry):
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / f"{name}.lock"):
            if not _is_whole(entry):
                for stale in (entry, scratch):
                    shutil.rmtree(stale, ignore_errors=True)
                scratch.mkdir()
                fill(scratch)
                (scratch / INDEX).write_text(_listing(scratch))
                scratch.rename(entry)
    return entry


def _listing(folder: Path) -> str:
    files = sorted(path for path in folder.iterdir() if path.name != INDEX)
    return "".join(f"{path.name} {path.stat().st_size}\n" for path in files)


def _is_whole(entry: Path) -> bool:
    """Cache cleaners delete single files, and a power cut can leave one short."""
    return (entry / INDEX).is_file() and (entry / INDEX).read_text() == _listing(entry)
