"""File helpers that the client, the exporter and the trainer all need."""

import hashlib
import mimetypes
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from affetto_spec.errors import InvalidArgumentError

SAVED_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "mac-roman"),
)
"""With more to choose from, a short file is often taken for another alphabet."""
_UNKNOWN = "application/octet-stream"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only if the block succeeds."""
    target = path.resolve()
    check_writable(path)
    scratch = target.with_name(f".{secrets.token_hex(8)}.part")
    scratch.touch(target.stat().st_mode if target.exists() else 0o666)
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    if not path.resolve().parent.is_dir():
        raise InvalidArgumentError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise InvalidArgumentError(f"cannot write {path}: it exists and is not a regular file")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_text(path: Path) -> str:
    return saved_text(path.read_bytes(), str(path))


def saved_text(data: bytes, what: str) -> str:
    """Return the text of a file, however an editor or a spreadsheet has encoded it."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=SAVED_ENCODINGS)
    kind = "application/rtf" if data.startswith(b"{\\rtf") else found["mime_type"] or _UNKNOWN
    if not kind.startswith(("text/", _UNKNOWN)):
        name = (mimetypes.guess_extension(kind) or "").lstrip(".").upper() or kind
        raise InvalidArgumentError(f"{what} is a file of the kind {name}; save it as plain text")
    try:
        # Text with a stray control character is given no encoding.
        return data.decode(found["encoding"] or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise InvalidArgumentError(
            f"{what} is damaged or binary (at byte {error.start}); save it as plain text"
        ) from error


def decode_text(data: bytes, what: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidArgumentError(
            f"{what} is not UTF-8 (byte {error.start} is {error.object[error.start]:#04x})"
        ) from error
