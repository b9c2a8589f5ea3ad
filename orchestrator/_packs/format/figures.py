"""The part of the pack format that names a pack's headline figures."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from .strict import Strict


def _fit_for_a_gate(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise ValueError("a figure's name is a letter, then letters, digits, _ or -. Rename it.")
    return name


FigureName = Annotated[str, AfterValidator(_fit_for_a_gate)]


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
