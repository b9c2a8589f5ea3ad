"""The part of the pack format that names what a world needs besides its own files."""

from typing import Annotated, Any

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import AfterValidator, Field, field_validator

from .images import PackPath
from .strict import Strict

_OURS = ["time-machine>=2.14,<4", "typing-extensions"]
"""One stops the clock. The other replaces the stand-in that a world without dependencies has."""


def _from_an_index(line: str) -> str:
    try:
        url = Requirement(line).url
    except InvalidRequirement:
        raise ValueError("is not a requirement. Write it like pydantic==2.12.5.") from None
    if url:
        raise ValueError("names an address. Name a package of pip's index, or use `source`.")
    return line.strip()


class Dependencies(Strict):
    """What the world imports besides the standard library."""

    packages: list[Annotated[str, AfterValidator(_from_an_index)]] = Field(
        [], description="Requirements, such as pydantic==2.12.5."
    )
    source: list[PackPath] = Field(
        [], description="Folders of the pack: each is a package, or holds packages and modules."
    )

    @property
    def requirements(self) -> list[str]:
        return sorted({*self.packages, *_OURS})

    @field_validator("packages", "source", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value
