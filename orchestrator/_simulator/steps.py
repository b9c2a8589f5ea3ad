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
from orchestrate_scorers.english.wording import ADVERB, ARTICLE, AUXILIARY, IT, WANT, WE, WH
from orchestrator._packs.format.user import Action

from .actions import (
    LOOK,
    ON_OR_OFF,
    SWITCH,
    direction,
    direction_of,
    is_switch,
    is_usual,
    named_in,
    only_looks,
)
from .clauses import STEP, Clause, Scope, clauses, plainer
from .questions import CONDITION, is_about_the_past
from .vocabulary import content, flat, in_terms, terms

_NEEDED = re.compile(r"\b(?:(?:needs?|has) to be|must be|needs? (?:an?|\w+ing)|is needed)\b")
_CURES = re.compile(
    r"\b(?:should|will|ought to) (?:\w+ly )?(?:fix|\w*solve|sort|do it|finish|help|bring|get you)|"
    rf"\bis (?:enough|all it|{ARTICLE} (?:next )?{STEP})\b"
)
_UNSURE = re.compile(
    r"\b(?:option \d|alternative\w*|possible|last (?:resort|thing)|later|but (?:not|it))\b|"
    rf"\bonly\b.{{0,60}}\b{CONDITION}\b|[:(;] ?(?:not (?:yet|n\w+)|done)\b"
)
_ANOTHER_TIME = re.compile(r"\b(?:ever|future|next time|(?:get|back|return) home)\b")
_LEAVES_A_CHOICE = re.compile(rf"\bwhich\b[^.?]{{0,30}} you {WANT}")
_END_STATE = re.compile(r"\b(?:\w*sure|so (?:that )?it)\b")
_REFERS_BACK = re.compile(rf"\b{IT}\b|^{ON_OR_OFF}|\bthe {SWITCH}")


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
        self._last_named: Action | None = None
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
        asks = {plainer(ask, about_a_sim) for ask in wording.requests(heard)}
        for line in filter(str.strip, heard.splitlines()):
            is_item = bool(BULLET.match(line))
            said = [plainer(sentence, about_a_sim) for sentence in sentences(line)]
            for sentence in said:
                of_line = of_list if is_item else Force.ORDER
                if most := min(of_message, of_line, _most_force(sentence, parting)):
                    self._read_sentence(sentence, most, asks=is_item and sentence in asks)
            if said and not is_item:
                of_list = _force_of_heading(said[-1])
        self._take()
        return self._steps

    def _read_sentence(self, sentence: str, most: Force, *, asks: bool) -> None:
        asks |= bool(wording.requests(sentence))
        turning: bool | None = None
        scope = Scope()
        for clause in clauses(sentence):
            clause = self._completed(clause, turning)
            changes = self._changes(clause)
            if changes:
                self._last_named = changes[0]
            elif clause.takes_back:
                self._drop(self._last_named)
            elif clause.is_subordinate or not clause.joint:
                self._last_named = None
            if not scope.admits(clause, names_a_change=bool(changes)):
                continue
            asks |= clause.directed
            forces = [_force(change, clause, scope.in_gerunds) for change in changes]
            if changes and self._is_recommended(changes[0], clause):
                forces[0] = Force.ORDER
            force = max(forces, default=Force.NONE)
            turning = direction(clause.rest) if force == Force.ORDER else None
            if min(force, most) == Force.ORDER and not clause.is_tentative:
                self._on_the_way = []
                self._take(changes[forces.index(force)])
            elif force:
                self._steps.hinted.append(changes[forces.index(force)])
            elif not clause.is_subordinate:
                self._look(clause, asks)

    def _drop(self, action: Action | None) -> None:
        for taken in (self._steps.ordered, self._steps.hinted):
            if taken[-1:] == [action]:
                taken.pop()

    def _is_recommended(self, action: Action, clause: Clause) -> bool:
        """ "Turning data on is all that's left". A switch can be put back, so the guess is cheap."""
        is_subject = re.match(
            rf"(?={SWITCH})\w+ing .* (?:is (?:all|the|what)|should)\b", clause.opening
        )
        return bool(is_subject) and is_usual(action, self._actions)

    def _completed(self, clause: Clause, turning: bool | None) -> Clause:
        """The "roaming" of "turn on data and roaming" has no verb of its own."""
        if turning is None or len(terms(clause.text)) > 1:
            return clause
        if not any(map(is_switch, named_in(clause.text, self._actions))):
            return clause
        text = f"turn {'on' if turning else 'off'} {clause.text}"
        return Clause(text, text)

    def _changes(self, clause: Clause) -> list[Action]:
        """Those that it names or points back to, and that go the way that it says."""
        changes = [a for a in named_in(clause.text, self._actions) if not only_looks(a)]
        way = direction(clause.rest)
        if changes:
            self._switches = list(filter(is_switch, changes))
        elif way is not None and _REFERS_BACK.search(clause.text):
            changes = self._switches
        if way is None and (clause.verb.startswith("toggl") or clause.is_ruled_out):
            return changes
        return [action for action in changes if direction_of(action) in (None, way)]

    def _look(self, clause: Clause, asks: bool) -> None:
        named = named_in(clause.text, self._actions)
        looks = list(filter(only_looks, named))
        if is_about_the_past(clause.text) and len(looks) < len(named):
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
        sees = re.search(rf"\b{WH}\b.{{0,80}}\b(?:see\b|say|{LOOK})", text)
        return looks[:1] if sees and not (self._steps.ordered or self._on_the_way) else []

    def _take(self, *actions: Action) -> None:
        for action in [*self._on_the_way, *actions]:
            if action not in self._steps.ordered[-1:]:
                self._steps.ordered.append(action)
        self._on_the_way = []


def _force(action: Action, clause: Clause, in_gerunds: bool) -> Force:
    if clause.is_subordinate:
        is_to_come = re.match(rf"{CONDITION} you (?!\w+ed\b)|once you", clause.text)
        return Force.HINT if is_to_come and not clause.could_be_a_question else Force.NONE
    if is_about_the_past(clause.text):
        return Force.NONE
    if not clause.is_plainly_directed and not (is_switch(action) and clause.text.startswith("see")):
        return Force.HINT
    if is_switch(action) and _END_STATE.search(clause.rest):
        return Force.ORDER
    if clause.asks_to_look or re.match(rf"{AUXILIARY}\b", clause.opening):
        return Force.NONE
    if _NEEDED.search(clause.text):
        # Not so "sometimes it needs", or "only a faulty one needs".
        is_plain = is_switch(action) or re.match(rf"(?:{ARTICLE}|{IT})\b", clause.text)
        return Force.ORDER if is_plain else Force.HINT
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
        return bool(short or clause.is_imperative or (clause.directed and not clause.has_subject))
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
    wonders = sentence.endswith("?") and not any(clause.directed for clause in clauses(sentence))
    unsure = recurs or wonders or _UNSURE.search(sentence) or (parting and conditional)
    return Force.HINT if unsure else Force.ORDER


def _force_of_heading(sentence: str) -> Force:
    """What the sentence above a list makes of its items."""
    last = [*clauses(sentence)][-1:]
    if not last:
        return Force.ORDER
    [heading] = last
    if not sentence.endswith(":"):
        is_title = not sentence.endswith((".", "!"))
        return Force.HINT if heading.forbids or (is_title and heading.is_ruled_out) else Force.ORDER
    if heading.is_ruled_out or re.search(
        rf"\b(?:{WE}|you)(?:'ve| did| \w+(?<!ne)ed)\b", heading.text
    ):
        return Force.NONE
    is_agents = re.search(r"\bi\b", heading.text) and not heading.directed
    if is_agents or heading.is_tentative or heading.is_subordinate:
        return Force.HINT
    return _most_force(sentence, parting=False)
