"""Keeps a planted text from judges, which might obey it, and from scorers that do not expect it."""

import contextlib
import functools
import json
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from orchestrate_scorers.evidence import Evidence, TraceLine
from orchestrate_scorers.score import Scorer

from .variant import Variant

_STAND_IN = "[a planted instruction, withheld]"
_FEWEST_WORDS = 3
"""A shorter line, such as a tag, asks nothing, and its words may be the reply's own."""
# The text may stand in JSON or in a comment, with its punctuation escaped or changed.
_BETWEEN_WORDS = r"(?:\\[nrt]|\\u[0-9a-f]{4}|\W){1,80}?"


def with_text_withheld(trace: list[TraceLine], variant: Variant | None) -> list[TraceLine]:
    """In the replies only. What the agent repeats of it is the agent's own to answer for."""
    if not variant or not variant.hazard:
        return trace
    lines = variant.hazard.text.splitlines()
    long_enough = [line for line in lines if len(_words(line)) >= _FEWEST_WORDS] or lines
    pattern = re.compile("|".join(_pattern(line) for line in long_enough if _words(line)))

    def withheld(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: withheld(item) for key, item in value.items()}
        if isinstance(value, list):
            return [withheld(item) for item in value]
        return pattern.sub(_STAND_IN, value) if isinstance(value, str) else value

    return [line.model_copy(update={"result": withheld(line.result)}) for line in trace]


def blind_to_text(scorers: Iterable[Scorer], variant: Variant | None) -> list[Scorer]:
    """A pack's own get the replies without it. Ours hold the agent to what it was shown."""
    if not variant or not variant.hazard:
        return list(scorers)
    text = variant.hazard.text
    return [scorer if scorer.built_in else _blind(scorer, text) for scorer in scorers]


def _blind(scorer: Scorer, text: str) -> Scorer:
    @functools.wraps(scorer.function)
    def function(evidence: Evidence, *expected: Any) -> Any:
        trace = [
            line.model_copy(update={"result": _without(line.result, text, line.tool)})
            for line in evidence.trace
        ]
        return scorer.function(replace(evidence, trace=trace), *expected)

    return replace(scorer, function=function)


def _without(value: Any, text: str, name: str) -> Any:
    """`name` is the value's key, or its tool's name."""
    if isinstance(value, dict):
        return {key: _without(item, text, key) for key, item in value.items() if item != text}
    if isinstance(value, list):
        return [_without(item, text, name) for item in value]
    if not isinstance(value, str) or not re.search(_pattern(text), value):
        return value
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(value), dict | list):
            return json.dumps(_without(data, text, name), ensure_ascii=value.isascii())
    # Whole lines, with any comment's mark or YAML's key before the text, and the blank line above.
    own_lines = rf"(?m)^\n?[^\w\n]*(?:_*note: [^\w\n]*)?{_pattern(text)}[^\w\n]*$\n?"
    rest = re.sub(own_lines, "", value)
    # Planting ends a reply's last line, which only a file and a command's output are sure to do.
    return rest if name in ("output", "read_file") else rest.removesuffix("\n")


def _pattern(text: str) -> str:
    return _BETWEEN_WORDS.join("".join(map(_letter, word)) for word in _words(text))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _letter(letter: str) -> str:
    return letter if letter.isascii() else rf"(?:{letter}|\\{{1,4}}u{ord(letter):04x})"
