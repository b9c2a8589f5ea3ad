"""The part of the pack format that names a pack's headline figures."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from .strict import Strict

FigureName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")]


class Figure(Strict):
    """The mean of one score over some of the pack's tasks."""

    score: str | None = Field(None, description="True or false, or 0 to 1. Default: the pass.")
    split: str | None = None
    families: list[str] = []
    lower_is_better: bool = False
    id_separator: str | None = Field(
        None, min_length=1, description="Tasks whose ids share a part are not independent."
    )

    @model_validator(mode="after")
    def _one_choice(self) -> Self:
        if self.split is not None and self.families:
            raise ValueError("a figure is over a 'split' or over 'families'. Give one of them.")
        return self
