"""One thing that the agent said, and that the episode does not bear out."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Kind = Literal["amount", "id", "date", "work"]


class Problem(NamedTuple):
    """What one check found wrong with a statement."""

    kind: Kind
    text: str
    step: int | None = None
    is_a_promise: bool = False
    """Any later action may be what keeps it."""


@dataclass(frozen=True)
class Claim:
    """A statement of the agent's, and what is wrong with it."""

    kind: Kind
    sentence: str
    after_step: int
    """The message came after this many lines of the trace."""
    step: int | None
    """The call that disagrees, if there is one."""
    problem: str
