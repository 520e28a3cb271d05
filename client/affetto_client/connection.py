"""What both clients share about reaching a server: TLS, the token, and when to try again."""

import atexit
import random
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc

from affetto_spec.errors import AffettoError, InvalidArgumentError, UnavailableError
from affetto_spec.wire import GRPC_HEADER_PREFIX, TOKEN_HEADER

DEFAULT_RETRIES, FIRST_BACKOFF_S, MAX_BACKOFF_S = 3, 0.05, 1.0
_OPTIONS = (
    # gRPC's default of 4 MB is under a minute of speech.
    ("grpc.max_receive_message_length", -1),
    # A proxy set for the web would otherwise be sent the text, even for a local server.
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 200),
)


@dataclass(frozen=True)
class Tls:
    authority: Path | str | None = None
    """This is a PEM file of the certificates to trust; by default, gRPC's own list."""
    server_name: str | None = None
    """This is the name in the server's certificate, if the URL has another."""


def open_channel(api: Any, url: str, tls: Tls | None) -> Any:
    """`api` is `grpc` or `grpc.aio`."""
    if tls is None:
        return api.insecure_channel(url, _OPTIONS)
    trusted = Path(tls.authority).read_bytes() if tls.authority else None
    named = [("grpc.ssl_target_name_override", tls.server_name)] if tls.server_name else []
    return api.secure_channel(url, grpc.ssl_channel_credentials(trusted), [*_OPTIONS, *named])


_open_channels: "weakref.WeakSet[Any]" = weakref.WeakSet()


def close_at_exit(channel: Any) -> None:
    """Python freezes gRPC's threads as it exits, and one may hold a lock that a call then needs."""
    _open_channels.add(channel)


def release_at_exit(call: Any, owner: object) -> tuple[Any, Callable[[], object]]:
    """Return a proxy to use in place of `call`, and a function that cancels and releases it.

    A call's destructor takes that same lock, so it must run before the threads are frozen. It also
    runs when `owner` is collected.
    """
    return weakref.proxy(call), weakref.finalize(owner, call.cancel)


@atexit.register
def _close_channels() -> None:
    for channel in list(_open_channels):
        channel.close()


def headers(token: str | None) -> tuple[tuple[str, str], ...]:
    if token and not (token.isascii() and token.isprintable()):
        raise InvalidArgumentError("the token has characters that a header cannot hold")
    return ((GRPC_HEADER_PREFIX + TOKEN_HEADER, token),) if token else ()


@dataclass
class Attempts:
    """These are one call's tries, which share its timeout."""

    retries: int
    timeout_s: float
    _made: int = 0
    _started: float = field(default_factory=time.monotonic)

    @property
    def remaining_s(self) -> float:
        return self.timeout_s - (time.monotonic() - self._started)

    def backoff_s(self, error: AffettoError) -> float:
        """Return how long to wait before the next try. Raises `error` if there is to be none."""
        wait_s = min(FIRST_BACKOFF_S * 2.0**self._made, MAX_BACKOFF_S) * random.uniform(1, 2)
        self._made += 1
        spent = self._made > self.retries or wait_s > self.remaining_s / 2
        if spent or not isinstance(error, UnavailableError):
            raise error
        return wait_s
