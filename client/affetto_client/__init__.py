"""Typed clients for an Affetto server."""

from affetto_client.aio import AsyncClient
from affetto_client.audio import Audio
from affetto_client.messages import Catalogue, SpeechOptions
from affetto_client.sync import Client
from affetto_spec.errors import (
    AffettoError,
    CancelledError,
    DeadlineExceededError,
    InvalidArgumentError,
    NotFoundError,
    UnavailableError,
)

__all__ = [
    "AffettoError",
    "AsyncClient",
    "Audio",
    "CancelledError",
    "Catalogue",
    "Client",
    "DeadlineExceededError",
    "InvalidArgumentError",
    "NotFoundError",
    "SpeechOptions",
    "UnavailableError",
]
