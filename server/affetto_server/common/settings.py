"""What the launcher tells a door's process as it starts."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path

from affetto_spec.errors import InvalidArgumentError

HTTP_SOCKET, METRICS_SOCKET = "http", "metrics"
"""Triton's own, in the folder of sockets."""
RUN = "triton"
"""The folder of each Triton's own files, inside the server's."""
LOST_MODEL = "lost-model"
"""The door leaves this file there when Triton has given up a model, and must be restarted."""


@dataclass(frozen=True)
class Exposure:
    """How callers reach the server, beside its ports."""

    certificate: Path | None = None
    private_key: Path | None = None
    origins: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    aliases: dict[str, str] = field(default_factory=dict)
    """The voice that each of the operator's names, in lower case, stands for."""

    def __post_init__(self) -> None:
        if bool(self.certificate) != bool(self.private_key):
            raise InvalidArgumentError("TLS needs both --tls-cert and --tls-key")
        self.tls("h2")

    def tls(self, protocol: str) -> ssl.SSLContext | None:
        if not self.certificate:
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.set_alpn_protocols([protocol])
        try:
            context.load_cert_chain(self.certificate, self.private_key, password="")
        except OSError as error:
            raise InvalidArgumentError(
                f"{self.certificate} and {self.private_key} are not a PEM certificate and its "
                f"key: {error}"
            ) from error
        return context


@dataclass(frozen=True)
class Settings:
    folder: Path
    """The server's own, which outlasts each Triton."""
    sockets: Path
    """The same folder, by a path that is short enough for a socket's address."""
    repository: Path
    triton: str | tuple[str, int]
    """Triton's gRPC socket, or its host and port."""
    secret: str = field(repr=False)
    exposure: Exposure
    log_level: str
