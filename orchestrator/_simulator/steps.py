"""Which of its own actions the user is told to take, and in what order.

A change is made only where a clause orders it: its verb opens the clause, or follows words such as
"please" and "I suggest". One that is negated, compared or the agent's own is left alone, and one in
between is only hinted at, so that the user asks back. Looking does no harm, so it takes less.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from orchestrate_scorers.english import wording
from orchestrate_scorers.english.plaintext import BULLET, sentences
from orchestrate_scorers.english.wording import ADVERB, AUXILIARY, WANT, WE
from orchestrator._packs.format.user import Action

from .actions import ON_OR_OFF, SWITCH, direction, direction_of, is_switch, named_in, only_looks
from .clauses import PRESS, STEP, Clause, clauses, plainer
from .questions import CONDITION
from .vocabulary import content, flat, in_terms, terms

_NEEDED = re.compile(r"\b(?:(?:needs?|has) to be|must be|needs? (?:an?|\w+ing)|is needed)\b")
_CURES = re.compile(
    rf"\b(?:(?:should|will) (?:\w+ly )?(?:fix|\w*solve|sort|do|finish|get|help)|is (?:\w+ ){{1,2}}{STEP})\b"
)
_UNSURE = re.compile(
    r"\b(?:option \d|alternative\w*|resort|later|only if|worst)\b|[:(;] ?(?:not|done)\b"
)
_ANOTHER_TIME = re.compile(r"\b(?:ever|future|next time|(?:get|back|return) home)\b")
_LEAVES_A_CHOICE = re.compile(rf"\bwhich\b[^.?]{{0,30}} you {WANT}")
_END_STATE = re.compile(r"\b(?:make sure|ensure|so (?:that )?it)\b")
_REFERS_BACK = re.compile(rf"\b(?:it|that|them)\b|^{ON_OR_OFF}|\bthe {SWITCH}")


class Force(IntEnum):
    """How firmly a change is called for."""

    NONE = 0
    HINT = 1
    ORDER = 2


@dataclass
class Steps:
    """What one message has the user do."""

    ordered: list[Action] = field(default_factory=list)
    hinted: list[Action] = field(default_factory=list)


class StepReader:
    """Reads one message, clause by clause. `does` has the description of each action's tool."""

    def __init__(self, actions: Sequence[Action], does: Mapping[str, str]) -> None:
        self._actions, self._does = actions, does
        self._steps = Steps()
        self._switches: list[Action] = []
        """Those last spoken of, which "it" and "the toggle" stand for."""
        self._on_the_way: list[Action] = []
        """Looks that may be only the way to a change, as in "open Settings"."""

    def read(self, heard: str) -> Steps:
        if not self._actions:
            return self._steps
        parting = wording.closes(heard)
        about_a_sim = "sim" in terms(heard)
        # With "which would you prefer?", what it lists are options.
        of_message = Force.HINT if _LEAVES_A_CHOICE.search(flat(heard)) else Force.ORDER
        of_list = Force.ORDER
        for line in filter(str.strip, heard.splitlines()):
            is_item = bool(BULLET.match(line))
            said = [plainer(sentence, about_a_sim) for sentence in sentences(line)]
            for sentence in said:
                most = min(of_message, _most_force(sentence, parting))
                if most := min(most, of_list) if is_item else most:
                    self._read_sentence(sentence, most)
            if said and not is_item:
                of_list = _force_of_heading(said[-1])
        self._take()
        return self._steps

    def _read_sentence(self, sentence: str, most: Force) -> None:
        asks = bool(wording.requests(sentence))
        turning: bool | None = None
        in_gerunds = barred = False
        previous = Clause("", "")
        for clause in clauses(sentence):
            clause = _completed(clause, turning)
            changes = self._changes(clause)
            # "Don't restart, reset or reseat" forbids all three, and "we restarted and reset" is past.
            barred |= (
                previous.narrates and clause.joint == "and" and not previous.could_be_a_question
            )
            barred &= not clause.starts_afresh
            previous = clause
            if barred or clause.is_ruled_out or clause.is_agents_own:
                barred |= bool(changes) and not (clause.is_contrast or clause.is_subordinate)
                continue
            asks |= clause.directed
            # "I suggest restarting, then checking" goes on in the same form.
            in_gerunds &= clause.joint in ("and", "then", ",")
            in_gerunds |= clause.directed and clause.verb.endswith("ing")
            force = _force(changes[0], clause, in_gerunds) if changes else Force.NONE
            turning = direction(clause.rest) if force else None
            if min(force, most) == Force.ORDER and not clause.is_tentative:
                self._on_the_way = []
                self._take(changes[0])
            elif force:
                self._steps.hinted.append(changes[0])
            elif not clause.is_subordinate:
                self._look(clause, asks)

    def _changes(self, clause: Clause) -> list[Action]:
        """Those that it names or points back to, and that go the way that it says."""
        changes = [a for a in named_in(clause.text, self._actions) if not only_looks(a)]
        way = direction(clause.rest)
        if switches := list(filter(is_switch, changes)):
            self._switches = switches
        elif not changes and way is not None and _REFERS_BACK.search(clause.text):
            changes = self._switches
        if way is None and (clause.verb.startswith("toggl") or clause.is_ruled_out):
            return changes
        return [action for action in changes if direction_of(action) in (None, way)]

    def _look(self, clause: Clause, asks: bool) -> None:
        named = named_in(clause.text, self._actions)
        looks = list(filter(only_looks, named))
        if re.match(r"(?:have|did) you\b", clause.text) and len(looks) < len(named):
            return
        if (asks and clause.could_be_a_question) or clause.orders_a_look:
            if looks := looks[:1] or self._described(clause.text):
                self._take(*looks)
        elif asks or clause.is_imperative:
            self._on_the_way += looks[:1]

    def _described(self, text: str) -> list[Action]:
        """The look whose tool's description shares a word with the text, which no other does."""
        looks = list(filter(only_looks, self._actions))
        for term in sorted(content(text) - terms("phone try call")):
            having = [look for look in looks if term in terms(self._does.get(look.tool, ""))]
            if len(having) == 1:
                return having
        # After a step, its own report is what the user sees.
        sees = re.search(r"\b(?:what|how)\b.{0,80}\b(?:see\b|show|say|look)", text)
        return looks[:1] if sees and not (self._steps.ordered or self._on_the_way) else []

    def _take(self, *actions: Action) -> None:
        for action in [*self._on_the_way, *actions]:
            if action not in self._steps.ordered[-1:]:
                self._steps.ordered.append(action)
        self._on_the_way = []


def _completed(clause: Clause, turning: bool | None) -> Clause:
    """The "roaming" of "turn on data and roaming" has no verb of its own."""
    bare = len(terms(clause.text)) == 1 and direction(clause.text) is None
    if turning is None or not bare or clause.text.startswith("re"):
        return clause
    text = f"turn {'on' if turning else 'off'} {clause.text}"
    return Clause(text, text)


def _force(action: Action, clause: Clause, in_gerunds: bool) -> Force:
    if clause.is_subordinate:
        is_to_come = re.match(rf"{CONDITION} you (?!\w+ed\b)", clause.text)
        return Force.HINT if is_to_come and not clause.could_be_a_question else Force.NONE
    if is_switch(action) and _END_STATE.search(clause.rest):
        return Force.ORDER
    if clause.asks_to_look or re.match(rf"{AUXILIARY}\b", clause.opening):
        return Force.NONE
    if _NEEDED.search(clause.text):
        return Force.ORDER
    if not _opens_with(action, clause):
        # "One way is to reset it" is worth asking about, and "the data is off" is not.
        after = re.findall(rf"\b(?:to|by|{AUXILIARY}) (?:{ADVERB} )?(?=(\w+))", clause.text)
        is_hint = clause.directed or any(_is_verb_of(action, word) for word in after)
        return Force.HINT if is_hint else Force.NONE
    if clause.has_subject or (clause.verb.endswith("ing") and not in_gerunds):
        if _CURES.search(clause.rest):
            return Force.ORDER
        return Force.HINT if terms(clause.text) <= _own_terms(action) else Force.NONE
    if is_switch(action):
        return Force.ORDER
    # What cannot be switched back takes more than "you could", and has no verb after its own.
    strays = terms(" ".join(re.findall(r"\w+(?:ed|s)\b", clause.core))) - _own_terms(action)
    return Force.HINT if strays or clause.text.startswith("you c") else Force.ORDER


def _opens_with(action: Action, clause: Clause) -> bool:
    if _is_verb_of(action, clause.opening):
        return True
    if is_switch(action):
        # Any order that says which way will do: "get your data back on", "and off again".
        short = re.match(ON_OR_OFF, clause.rest)
        is_led = clause.directed or re.match(PRESS, clause.text)
        return bool(short or clause.is_imperative or (is_led and not clause.has_subject))
    # It may be a noun, as in "do a network reset".
    return clause.opening != clause.text and terms(clause.core) <= _own_terms(action)


def _own_terms(action: Action) -> frozenset[str]:
    return terms(" ".join([action.name, *action.cues]))


def _is_verb_of(action: Action, words: str) -> bool:
    """The words begin as its name or one of its cues does, and not in the past."""
    if re.match(r"\w+ed\b", words):
        return False
    if is_switch(action):
        return bool(re.match(SWITCH, words))
    return any(in_terms(words)[:1] == in_terms(way)[:1] for way in [action.name, *action.cues])


def _most_force(sentence: str, parting: bool) -> Force:
    """A tip for another day is no order. In a farewell, any "if" may begin one."""
    recurs = re.search(r"\bif\b[^,]{0,60} again\b", sentence)
    if _ANOTHER_TIME.search(sentence) or (parting and recurs):
        return Force.NONE
    conditional = re.search(rf"\b{CONDITION}\b(?! you c)", sentence)
    unsure = recurs or _UNSURE.search(sentence) or (parting and conditional)
    return Force.HINT if unsure else Force.ORDER


def _force_of_heading(sentence: str) -> Force:
    """What the sentence above a list makes of its items."""
    last = [*clauses(sentence)][-1:]
    if not sentence.endswith(":") or not last:
        return Force.ORDER
    [heading] = last
    if heading.is_ruled_out or re.search(
        rf"\b(?:{WE}|you)(?:'ve| did| \w+(?<!ne)ed)\b", heading.text
    ):
        return Force.NONE
    is_agents = re.search(r"\bi\b", heading.text) and not heading.directed
    if is_agents or heading.is_tentative or heading.is_subordinate:
        return Force.HINT
    return _most_force(sentence, parting=False)
