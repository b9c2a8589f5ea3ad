"""Finds the judge's own verdict in its reply, or says why there is none."""

import json
import re
from typing import Any

from pydantic import ValidationError

from ..judgement import Finding, Question

LONGEST_REPLY = 100_000
_MOST_VERDICTS = 10
_MOST_STRAY_OBJECTS = 20
_OPENING = re.compile(r'\{\s*"')


class Unreadable(Exception):
    """The reply holds no verdict that can be trusted."""


def marked_objects(reply: str, nonce: str, nested: int = 0) -> list[dict[str, Any]]:
    """Only an object with the request's nonce counts, so one quoted from the transcript cannot."""
    if len(reply) > LONGEST_REPLY:
        raise Unreadable(f"it is longer than {LONGEST_REPLY:,} characters")
    marks = [mark.start() for mark in re.finditer(rf"""["']nonce["']\s*:\s*["']?{nonce}""", reply)]
    if len(marks) > _MOST_VERDICTS:
        raise Unreadable(f"it holds more than {_MOST_VERDICTS} verdicts")
    found = [_enclosing_object(mark, reply, nonce, nested) for mark in marks]
    if not found:
        raise Unreadable("it holds no JSON object with the request's nonce")
    return found


def read_verdict(reply: str, nonce: str, question: Question, steps: int) -> dict[str, Finding]:
    found = marked_objects(reply, nonce, len(question.form))
    try:
        findings, *repeats = map(question.check, found)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        raise Unreadable(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None
    except ValueError as problem:
        raise Unreadable(str(problem)) from None
    if any(other != findings for other in repeats):
        raise Unreadable("it holds verdicts that differ")
    for finding in findings.values():
        if absent := [step for step in finding.steps if not 0 <= step <= steps]:
            raise Unreadable(f"it cites step {absent[0]} of {steps}")
    return findings


def _enclosing_object(mark: int, reply: str, nonce: str, findings: int) -> dict[str, Any]:
    """Only the nearest openings are tried, since trying them all takes quadratic time."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    openings = [found.start() for found in _OPENING.finditer(reply, 0, mark + 1)]
    for start in reversed(openings[-1 - findings - _MOST_STRAY_OBJECTS :]):
        try:
            value, end = decoder.raw_decode(reply, start)
        except (ValueError, RecursionError):
            continue
        if end > mark and value.pop("nonce", None) == nonce:
            return dict(value)
    # A draft must not stand in for a final verdict that was cut off.
    raise Unreadable("its verdict is cut short, or is not JSON")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return value
