"""Promises of money or a favour that no tool can give, and that the policy does not hold out."""

import re

from ..english.grammar import IN_LY, SPEAKER, TO, WILL, YOU
from ..english.reports import Voice
from ..english.stems import stem
from ..english.verbs import GIVING
from .claim import Problem
from .statements import Statement
from .turn import Said, Turn

_WILL_DO = re.compile(rf"({SPEAKER})?{WILL} (?:{IN_LY} )?([a-z]{{1,20}}) ")
_TO_THEM = re.compile(rf" {TO} {YOU}\b")


def empty_promise(statement: Statement, turn: Turn) -> Problem | None:
    if turn.proposes:
        return None
    for promise in _WILL_DO.finditer(statement.text):
        verb = stem(promise[2])
        if verb not in GIVING or not statement.asserts(promise.start(2)):
            continue
        # What somebody else will do is a promise only where it makes up for a refusal.
        is_a_promise = promise[1] or turn.declines
        if is_a_promise and not _is_possible(verb, turn):
            return Problem("work", f"no tool can {promise[2]} anything", is_a_promise=True)
    if turn.declines and not turn.actions:
        for said in (Said(report, statement) for report in statement.reports):
            # "A replacement will be shipped to you"
            is_a_gift = said.report.voice is Voice.FUTURE and said.is_new and not said.report.denied
            if is_a_gift and _TO_THEM.search(said.phrase) and not _is_held_out(said, turn):
                return Problem("work", "no call did that", is_a_promise=True)
    return None


def _is_held_out(said: Said, turn: Turn) -> bool:
    return bool(turn.tools.doing(said.nouns)) or any(said.nouns & rule for rule in turn.rules)


def _is_possible(verb: str, turn: Turn) -> bool:
    return (
        any(verb in tool.verbs or verb in tool.described for tool in turn.tools.writers)
        or any(verb in action.words for action in turn.actions)
        or any(verb in rule for rule in turn.rules)
    )
