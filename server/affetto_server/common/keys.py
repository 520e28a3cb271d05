"""Callers' keys. Beyond the reading of their file, only their hashes are held."""

import hashlib
import logging
import re
import reprlib
from dataclasses import dataclass, field
from pathlib import Path

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.tables import Row, read_table

log = logging.getLogger(__name__)

TOKEN_NAME = "default"
"""The name of $AFFETTO_TOKEN in the log and the metrics."""
LIMIT_COLUMNS = "max_requests", "limit"
MAX_KEYS, MAX_NAME_CHARACTERS = 1000, 64


@dataclass(frozen=True)
class Key:
    name: str | None = None
    digest: bytes = field(default=b"", repr=False)
    max_requests: int | None = None


ANONYMOUS = Key()
KEYLESS = Key("wyoming")
"""The caller of a protocol that has no keys, which the operator has opened all the same."""
Keys = dict[bytes, Key] | None
"""By digest. With None, a server asks for no key."""


def digest_of(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _checked_digest(secret: str, what: str) -> bytes:
    if not re.fullmatch(r"[\w.~+/=-]{16,512}", secret, re.ASCII):
        raise InvalidArgumentError(f"{what} must be 16 to 512 letters, digits or . _ ~ + / = -")
    return digest_of(secret)


def _key(row: Row) -> Key:
    """No message quotes a cell, since a key may have slipped into any column."""
    if len(name := row["name"]) > MAX_NAME_CHARACTERS or not name.isprintable():
        raise InvalidArgumentError(
            f"{row.where}: the name must be one line of up to {MAX_NAME_CHARACTERS} characters"
        )
    digest = _checked_digest(row["key"], f"{row.where}: the key")
    if row["key"] in name:
        raise InvalidArgumentError(f"{row.where}: the name holds the key, and names are logged")
    limit = next((row[column] for column in LIMIT_COLUMNS if column in row), None)
    whole = limit and re.fullmatch(r"0*([1-9]\d{0,8})(?:[.,]0{1,2})?", limit, re.ASCII)
    if limit and not whole:
        raise InvalidArgumentError(f"{row.where}: the limit must be a whole number above 0")
    return Key(name, digest, int(whole[1]) if whole else None)


def read_keys(path: Path | None, token: str | None) -> Keys:
    """A name may have several keys, as while one replaces another. They share its limit."""
    if path is None and token is None:
        return None
    keys, unread = dict[bytes, Key](), set[str]()
    if token is not None:
        digest = _checked_digest(token, "the token")
        keys[digest] = Key(TOKEN_NAME, digest)
    for row in read_table(path, ("name", "key")) if path else ():
        key = _key(row)
        if keys.setdefault(key.digest, key) != key:
            raise InvalidArgumentError(f"{row.where} repeats the key of {keys[key.digest].name}")
        if len(keys) > MAX_KEYS:
            raise InvalidArgumentError(f"{path} has over {MAX_KEYS} keys")
        unread |= row.keys() - {"name", "key", *LIMIT_COLUMNS}
    for column in sorted(unread):
        log.warning(
            "%s: the column %s is not used; a limit is `max_requests`", path, reprlib.repr(column)
        )
    return keys
