"""What the door and the supervisor tell a model about a request. No caller can forge it."""

import json
from dataclasses import dataclass
from secrets import compare_digest

PARAMETER = "affetto-ticket"
SECRET_VARIABLE = "AFFETTO_TICKET_SECRET"
SOCKETS_VARIABLE = "AFFETTO_SOCKETS"


@dataclass(frozen=True)
class Ticket:
    key: str | None = None
    """The name of the caller's key."""
    streamed: bool = False
    """The caller named the `_stream` twin of the model."""
    channel: str | None = None
    """The name of the socket that takes the responses."""
    probe: bool = False
    """The supervisor's probes are neither limited, counted nor logged."""
    abandon: bool = False
    """The caller of this sequence has left."""

    def signed(self, secret: str) -> str:
        return secret + json.dumps(list(vars(self).values()))

    @classmethod
    def verified(cls, text: object, secret: str | None) -> "Ticket":
        """Return an empty ticket for a request that did not come through the door."""
        given, bracket, fields = str(text).partition("[")
        signed = secret and given.isascii() and compare_digest(given, secret)
        return cls(*json.loads(bracket + fields)) if signed else cls()
