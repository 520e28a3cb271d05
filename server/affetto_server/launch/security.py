"""Who may call a server, through Triton's own TLS and restricted APIs."""

import ipaddress
import re
import socket
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from affetto_client import Tls
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.wire import TOKEN_HEADER

# These can read or write the server's memory and files, and no caller needs them.
CLOSED_APIS, CONTROL_HEADER = "model-repository,shared-memory,trace,logging", "affetto-control"
GUARDED_APIS = "inference,metadata,model-config,statistics"


@dataclass(frozen=True)
class Security:
    token: str | None = field(default=None, repr=False)
    certificate: Path | None = None
    key: Path | None = None
    authority: Path | None = None
    """This is what signed the certificate, unless it signed itself."""

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[\w.~+/=-]{16,512}", self.token, re.ASCII):
            raise InvalidArgumentError(
                "the token must be 16 to 512 letters, digits or . _ ~ + / = -"
            )
        if bool(self.certificate) != bool(self.key) or (self.authority and not self.key):
            raise InvalidArgumentError("TLS needs both --tls-cert and --tls-key")
        self.context()

    def context(self) -> ssl.SSLContext | None:
        if not self.certificate:
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            raise InvalidArgumentError(
                f"{self.certificate} and {self.key} are not a PEM certificate and its key: {error}"
            ) from error
        return context

    def own_tls(self) -> Tls | None:
        """Return how the server calls itself on loopback, under its certificate's name."""
        if not self.certificate:
            return None
        from cryptography import x509

        extensions = x509.load_pem_x509_certificate(self.certificate.read_bytes()).extensions
        names = [
            e.value[0].value for e in extensions if isinstance(e.value, x509.SubjectAlternativeName)
        ]
        if not names:
            raise InvalidArgumentError(f"{self.certificate} has no subject alternative name")
        return Tls(self.authority or self.certificate, str(names[0]).replace("*", "any"))

    def triton_options(self, control_secret: str) -> list[str]:
        rules = [f"{CLOSED_APIS}:{CONTROL_HEADER}={control_secret}"]
        rules += [f"{GUARDED_APIS}:{TOKEN_HEADER}={self.token}"] if self.token else []
        flags = "--grpc-restricted-protocol", "--http-restricted-api"
        options = [f"{flag}={rule}" for rule in rules for flag in flags]
        if self.certificate:
            pair = f"--grpc-server-cert={self.certificate}", f"--grpc-server-key={self.key}"
            options += ["--grpc-use-ssl=true", *pair]
        return options


def is_loopback(host: str) -> bool:
    try:
        found = socket.getaddrinfo(host or "0.0.0.0", None)
    except (OSError, UnicodeError) as error:
        raise InvalidArgumentError(f"cannot listen on {host}: {error}") from error
    return all(ipaddress.ip_address(entry[4][0]).is_loopback for entry in found)
