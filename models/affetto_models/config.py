"""The base of every model and recipe config."""

from pydantic import BaseModel, ConfigDict


class Config(BaseModel):
    """Immutable, and refuses unknown keys so that a typo cannot pass as a default."""

    model_config = ConfigDict(frozen=True, extra="forbid")
