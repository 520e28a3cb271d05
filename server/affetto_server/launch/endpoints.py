"""The ports on which callers reach a server."""

import ipaddress
import socket
from dataclasses import dataclass, field

from affetto_spec.errors import InvalidArgumentError

LOOPBACK = "127.0.0.1"
GRPC = "grpc"
KEEPALIVE = {socket.TCP_KEEPIDLE: 60, socket.TCP_KEEPINTVL: 10, socket.TCP_KEEPCNT: 3}
"""A peer that has vanished is dropped after 90 s."""


@dataclass(frozen=True)
class Endpoints:
    host: str = LOOPBACK
    ports: dict[str, int] = field(default_factory=lambda: {GRPC: 0})
    """By protocol. A port of 0 takes a free one."""

    def address(self, protocol: str) -> str:
        return f"{f'[{self.host}]' if ':' in self.host else self.host}:{self.ports[protocol]}"

    @property
    def url(self) -> str:
        """Where this machine reaches the gRPC port."""
        host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(self.host, self.host)
        return Endpoints(host, self.ports).address(GRPC)

    def listen(self, protocol: str, shared: bool = False) -> socket.socket:
        """With `shared`, several sockets may have the port, and take connections in turn."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server(
                (self.host, port := self.ports[protocol]),
                family=family,
                reuse_port=shared,
                dualstack_ipv6=self.host == "::",
            )
        except (OSError, OverflowError) as error:
            raise InvalidArgumentError(
                f"cannot listen on {self.host} port {port}: {error}; change --{protocol}-port"
            ) from error
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
        for option, value in {**KEEPALIVE, socket.TCP_NODELAY: True}.items():
            listener.setsockopt(socket.IPPROTO_TCP, option, value)
        return listener


def is_loopback(host: str) -> bool:
    try:
        found = socket.getaddrinfo(host or "0.0.0.0", None)
    except (OSError, UnicodeError) as error:
        raise InvalidArgumentError(f"cannot listen on {host}: {error}") from error
    return all(ipaddress.ip_address(entry[4][0]).is_loopback for entry in found)
