"""Typed clients for an Affetto server."""

from affetto_client.aio import AsyncClient
from affetto_client.audio import Audio
from affetto_client.connection import Tls
from affetto_client.incremental import FLUSH
from affetto_client.live import AsyncLiveConversion, LiveConversion
from affetto_client.messages import ConversionOptions, SpeechOptions
from affetto_client.sync import Client
from affetto_spec.capabilities import Catalogue
from affetto_spec.errors import (
    AffettoError,
    CancelledError,
    DeadlineExceededError,
    InvalidArgumentError,
    NotFoundError,
    UnauthenticatedError,
    UnavailableError,
)

__all__ = [
    "FLUSH",
    "AffettoError",
    "AsyncClient",
    "AsyncLiveConversion",
    "Audio",
    "CancelledError",
    "Catalogue",
    "Client",
    "ConversionOptions",
    "DeadlineExceededError",
    "InvalidArgumentError",
    "LiveConversion",
    "NotFoundError",
    "SpeechOptions",
    "Tls",
    "UnauthenticatedError",
    "UnavailableError",
]
