"""The user's cache of things that are slow to make and can always be made again."""

import os
import shutil
import zlib
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

INDEX = "index.txt"
BLOCK_BYTES = 1 << 20


def cache_root() -> Path:
    return Path(os.environ.get("AFFETTO_CACHE") or user_cache_path("affetto")).absolute()


def entry_path(name: str) -> Path:
    return cache_root() / name


def is_cached(name: str) -> bool:
    return _is_whole(entry_path(name), checksums=True)


def cached_folder(name: str, fill: Callable[[Path], None], checksums: bool = False) -> Path:
    """Return the entry `name`, which one process fills while others wait. It appears whole or not.

    With `checksums`, each use reads all of it, and an entry that has changed is made again.
    """
    root = cache_root()
    entry, scratch = root / name, root / f"{name}.part"
    if not _is_whole(entry, checksums):
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / f"{name}.lock"):
            if not _is_whole(entry, checksums):
                for stale in (entry, scratch):
                    shutil.rmtree(stale, ignore_errors=True)
                scratch.mkdir()
                fill(scratch)
                (scratch / INDEX).write_text(_listing(scratch, checksums))
                scratch.rename(entry)
    return entry


def entries() -> list[Path]:
    """Return whole and half-made entries. Whatever else the folder holds is not ours."""
    names = (lock.stem for lock in sorted(cache_root().glob("*.lock")))
    paths = (entry_path(name + suffix) for name in names for suffix in ("", ".part"))
    return [p for p in paths if (p / INDEX).is_file() or (p.suffix == ".part" and p.is_dir())]


def remove(entry: Path) -> None:
    """Delete one of `entries`, once no process is filling it."""
    with FileLock(entry_path(f"{entry.name.removesuffix('.part')}.lock")):
        shutil.rmtree(entry, ignore_errors=True)


def _checksum(path: Path) -> int:
    with path.open("rb") as file:
        blocks = iter(partial(file.read, BLOCK_BYTES), b"")
        return reduce(lambda total, block: zlib.crc32(block, total), blocks, 0)


def _listing(folder: Path, checksums: bool) -> str:
    files = sorted(path for path in folder.iterdir() if path.name != INDEX)
    return "".join(f"{p.name} {_checksum(p) if checksums else p.stat().st_size}\n" for p in files)


def _is_whole(entry: Path, checksums: bool) -> bool:
    """Cache cleaners delete single files, and a power cut can leave one short or zeroed."""
    index = entry / INDEX
    return index.is_file() and index.read_bytes() == _listing(entry, checksums).encode()
