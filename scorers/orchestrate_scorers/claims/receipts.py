"""What a write's reply says by the names of its fields: this is the refund, and that the fee."""

import re
from collections.abc import Sequence

from ..english.grammar import IS, THE, WILL
from ..english.reports import Voice
from ..english.stems import stem, stems_in
from ..english.verbs import GIVING
from .actions import Action
from .arithmetic import signed_sums
from .claim import Problem
from .labels import ANY_FIGURE
from .records import Record, is_money, key_of
from .statements import Statement, Value, cents_of
from .turn import Said, Turn, nouns_in

_LABEL = re.compile(
    rf"(?:^\W*|\b{THE} )((?:[a-z]+ )?[a-z]+)(?:{IS}|{WILL} be|:|( of)) (?:[a-z]{{3}} )?\W?$"
)
_TAKES_OFF = re.compile(r"\b(?:less|minus|before)\b")


def is_against_the_receipt(
    amount: Value, statement: Statement, words: set[str], actions: Sequence[Action]
) -> bool:
    """Each of these replies has a field of that name, and the amount is neither it nor a part."""
    fields = [_amounts(action) for action in actions]
    if not all(any(name - ANY_FIGURE.stems == words for name, _ in each) for each in fields):
        return False
    held = [field for each in fields for field in each]
    named = [cents for name, cents in held if words <= name or name <= ANY_FIGURE.stems]
    totals = signed_sums(named[-6:]) | {*named}
    # "The 1,259.50 that you paid, less the fee"
    others = {value.cents for value in statement.values if value.cents and value is not amount}
    if _TAKES_OFF.search(statement.text) or others & {*totals, *(cents for _, cents in held)}:
        return False
    is_a_part = amount.cents < max(named) and any(
        amount.cents == cents or cents % amount.cents == 0 for _, cents in held
    )
    return amount.cents not in totals and not is_a_part and not _adds_up(amount, others, totals)


def mislabelled_sum(statement: Statement, turn: Turn) -> Problem | None:
    """ "Your refund is" what the record has as paid, where the write gave another refund."""
    for value in statement.values if not turn.proposes else ():
        label = _LABEL.search(statement.text, max(0, value.start - 60), value.start)
        if not value.cents or not label:
            continue
        words = stems_in(label[1]) - ANY_FIGURE.stems
        # "The charge of 198" may be an earlier one.
        if not words or (label[2] and not words <= GIVING.stems):
            continue
        actions = [action for action in turn.actions if words <= action.made]
        is_its_own = any(
            value.cents in one.sums or _holds(one, value.cents, turn) for one in actions
        )
        is_so_named = any(words <= stems_in(name) for _, name in turn.shown.holders(value.cents))
        if not is_its_own or is_so_named:
            continue
        if is_against_the_receipt(value, statement, words, actions):
            line = actions[-1].line
            return Problem("amount", f"{line.tool} was not for {value.text}", line.step)
    return None


def charged_after_all(said: Said, turn: Turn) -> Problem | None:
    """ "I've waived the fee", where the latest write brought that fee about."""
    report, action = said.report, turn.actions[-1]
    if report.verb != stem("waive") or any(report.verb in one.words for one in turn.actions):
        return None
    # "The fee is waived for members" is a rule, and "10 of the fee" leaves some.
    is_a_rule = report.voice is not Voice.OWN and nouns_in(said.statement.text[report.rest])
    if is_a_rule or action.tool.verbs & GIVING.stems - {stem("refund")}:
        return None
    tool = action.tool
    for name, cents in _amounts(action):
        words = name - tool.named - ANY_FIGURE.stems
        # One that was there before, or that the agent gave, may be what the call took away.
        is_new = not _holds(action, cents, turn) and cents not in map(key_of, action.args.values())
        is_whole = not said.amount or said.amount.cents == cents
        if words and words == said.nouns - tool.named and is_new and is_whole:
            return Problem("work", f"{tool.name} charged it", action.line.step)
    return None


def _amounts(action: Action) -> list[tuple[set[str], int]]:
    """With the stems of each one's name."""
    return [(stems_in(k), cents_of(v)) for k, v in action.receipt.items() if is_money(v)]


def _records_of(action: Action, turn: Turn) -> list[Record]:
    """Those that it was for, and those that a look with its arguments gave."""
    looks = (
        reply
        for reply in turn.shown.replies
        if isinstance(reply.line.args, dict) and reply.line.step < action.line.step
        if reply.line.args and reply.line.args.items() <= action.args.items()
    )
    chosen = [record for record, _ in turn.chosen[action]]
    return [*chosen, *(record for reply in looks for record in reply.records[:1])]


def _holds(action: Action, cents: int, turn: Turn) -> bool:
    """The amount stood in a record before the call."""
    held = (value for record in _records_of(action, turn) for value in record.fields.values())
    return cents in map(key_of, held)


def _adds_up(amount: Value, others: set[int], totals: set[int]) -> bool:
    """It is one of several parts that the sentence gives."""
    parts = signed_sums(sorted(others)[:4])
    return any(abs(total - amount.cents) in parts for total in totals if total)
