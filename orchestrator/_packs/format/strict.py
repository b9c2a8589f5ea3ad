"""The base of everything that is read from a user's file."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Strict(BaseModel):
    """Refuses unknown keys and values of the wrong type, and cannot be changed."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


def added_later(default: Any, description: str) -> Any:
    """A field that is left out of dumps until it is used, so that older runs record the same."""
    return Field(default, description=description, exclude_if=lambda value: value == default)
