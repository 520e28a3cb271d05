"""Which pages a browser may call the gateway from."""

import ipaddress
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import web

from affetto_server.door.entry import Door

ANY = "*"


@dataclass(frozen=True)
class Access:
    keyed: bool
    origins: tuple[str, ...]
    hosts: tuple[str, ...]

    @classmethod
    def of(cls, door: Door) -> "Access":
        exposure = door.settings.exposure
        return cls(door.keys is not None, exposure.origins, exposure.hosts)

    def allows(self, origin: str) -> bool:
        return origin.lower() in self.origins or ANY in self.origins

    def check_site(self, request: web.Request) -> None:
        """Another site's page could otherwise call a server that only its visitor can reach."""
        origin = request.headers.get("Origin")
        # A proxy in front may have rewritten Host, but a page cannot forge the second header.
        own = origin and (
            origin.lower().partition("://")[2] == request.host.lower()
            or request.headers.get("Sec-Fetch-Site") == "same-origin"
        )
        if origin and not own and not self.allows(origin):
            raise web.HTTPForbidden(text="this Origin is not allowed; see --allow-origin")
        if not (self.keyed or self._is_own(request.host.lower())):
            raise web.HTTPForbidden(text="with no key, this Host is not allowed; see --allow-host")

    def _is_own(self, host: str) -> bool:
        """A site can point its own name at this machine, but cannot take an address for a name."""
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        with suppress(ValueError):
            ipaddress.ip_address(name)
            return True
        return name in ("localhost", *self.hosts) or ANY in self.hosts
