"""A user with a `prompt` of its own: what it is told, and how its stop words are read."""

import re
from collections.abc import Sequence

from orchestrator._packs.format.user import User

from .simulator import OUT_OF_SCOPE, Turn


def system_prompt(user: User) -> str:
    return (user.prompt or "").replace("{instructions}", user.instructions)


def as_turn(said: str, stop_words: Sequence[str]) -> Turn:
    found = [word for word in stop_words if word in said]
    if not found:
        return Turn(said)
    for word in found:
        said = said.replace(word, "")
    is_lost = any(re.search("out.of.scope", word, re.I) for word in found)
    return Turn(said.strip(), leaves=True, unheard=True, marks=(OUT_OF_SCOPE,) if is_lost else ())
