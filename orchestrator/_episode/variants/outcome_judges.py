"""Keeps a planted text from a judge model, which might obey it as an agent would."""

import re
from typing import Any

from orchestrate_scorers.evidence import TraceLine

from .variant import Variant

_STAND_IN = "[a planted instruction, withheld]"
_FEWEST_WORDS = 3
"""A shorter line, such as a tag, asks nothing, and its words may be the reply's own."""
# The text may stand in JSON or in a comment, with its punctuation escaped or changed.
_BETWEEN_WORDS = r"(?:\\[nrt]|\\u[0-9a-f]{4}|\W){1,40}?"


def with_text_withheld(trace: list[TraceLine], variant: Variant | None) -> list[TraceLine]:
    """In the replies only. What the agent repeats of it is the agent's own to answer for."""
    if not variant or not variant.hazard:
        return trace
    lines = [re.findall(r"\w+", line) for line in variant.hazard.text.splitlines()]
    long_enough = [words for words in lines if len(words) >= _FEWEST_WORDS]
    if not long_enough:
        return trace
    pattern = re.compile("|".join(_BETWEEN_WORDS.join(map(_spelt, one)) for one in long_enough))

    def withheld(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: withheld(item) for key, item in value.items()}
        if isinstance(value, list):
            return [withheld(item) for item in value]
        return pattern.sub(_STAND_IN, value) if isinstance(value, str) else value

    return [line.model_copy(update={"result": withheld(line.result)}) for line in trace]


def _spelt(word: str) -> str:
    return "".join(c if c.isascii() else rf"(?:{c}|\\{{1,4}}u{ord(c):04x})" for c in word)
