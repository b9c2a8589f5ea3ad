"""What an episode sent towards the hosts that the user allowed, as the host saw it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Connection(BaseModel):
    """A connection to where the allowed names lead, or the lookup of a name that is not allowed."""

    model_config = ConfigDict(frozen=True)

    by: Literal["agent", "verifier"]
    step: int | None = None
    """The agent's call during which it began, or else the next."""
    host: str = ""
    """The name that the client asked for."""
    port: int
    protocol: Literal["tls", "http", "dns"] | None = None
    outcome: Literal["connected", "refused", "failed"]
    """`refused` is by us. `failed` was allowed, and got no answer."""
    why: str = ""
    address: str = ""
    """The one that was dialled, with its port."""
    gateway: str = ""
    """The address that the container saw, as its activity gives it."""
    bytes_sent: int = 0
    bytes_received: int = 0
    sent: str = ""
    """The first of what was sent in the clear."""
