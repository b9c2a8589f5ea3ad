"""The scripted user: it answers a reading of the agent's turn, in seeded words of its own."""

import dataclasses
import functools
import random
from collections.abc import Sequence

from orchestrate_scorers.evidence import TraceLine
from orchestrator._packs.format.user import Action, Fact, Topic

from .actions import only_looks
from .course import Course, no_answer
from .disclosure import FactDisclosure, label
from .reading import Reader, Reading, Situation
from .rule_reader import RuleReader
from .simulator import EarlierTurn, Turn, UserContext
from .vocabulary import holds
from .voices import VOICES

_DOUBT = "Don't act on that yet, though: I'm still checking that I have it right."
_MOST_ACTIONS = 12


class ScriptedUser:
    """Plays a task's user by rule, from its facts, actions and persona."""

    def __init__(self, part: UserContext, reader: Reader | None = None) -> None:
        self._part = part
        self._reader = reader or self._rules
        self._user = part.user
        self._voice = VOICES[part.persona]
        self._random = random.Random(part.seed)
        self._pushback = list(part.user.pushback)
        self._last_try = self._voice.last_try
        self._done: list[Action] = []
        self._facts = FactDisclosure(self._voice, self._pick)
        self._course = Course(part.user, self._voice, self._pick, self._facts)
        self._protested = False
        """Its last turn was a protest against a refusal."""
        self._asked_back: list[Action] = []
        self._recalling: EarlierTurn | None = None
        self._reminded_of = ""
        """The request that it has repeated beside a yes. Twice would hold up a careful agent."""

    async def open(self) -> Turn:
        first = self._pick(self._user.openings or [self._course.request])
        said = [self._pick(self._voice.opening).format(first)]
        for fact in self._user.facts:
            if holds(first, fact.value) and (
                len(str(fact.value)) > 3 or fact.disclose == "upfront"
            ):
                self._facts.told.add(fact.name)
            elif fact.mistaken is not None and holds(first, fact.mistaken):
                self._facts.misstated.append(fact)
            elif fact.disclose == "upfront":
                said.append(self._facts.tell(fact))
        if self._facts.misstated:
            said.append(_DOUBT)
        return Turn(" ".join(said))

    async def reply(self, heard: str) -> Turn:
        return await self._respond(await self._reader.read(heard, self._situation()))

    async def recall(self, turn: EarlierTurn) -> None:
        """Takes the turn again unheard, on the reading that it had then, if a model made that."""
        if turn.heard is None:
            await self.open()
            return
        if turn.said.reading is None:
            reading = await self._rules.read(turn.heard, self._situation())
        else:
            reading = Reading.of(turn.said.reading)
        self._recalling = turn
        await self._respond(reading)
        self._recalling = None

    @functools.cached_property
    def _rules(self) -> Reader:
        return RuleReader(self._part.user, self._part.tools)

    def _situation(self) -> Situation:
        return Situation(
            self._course.request,
            told=frozenset(self._facts.told | self._facts.denied),
            withheld=tuple(fact.name for fact in self._facts.withheld),
            misstated=tuple(fact.name for fact in self._facts.misstated),
            asked_back=tuple(action.name for action in self._asked_back),
            decided=self._course.settled or self._facts.agreed,
        )

    async def _respond(self, reading: Reading) -> Turn:
        self._asked_back = []
        protested, self._protested = self._protested, False
        if protested and not (_asks(reading) or _moves_ahead(reading)):
            # However gently it is put, an answer to a protest that yields nothing is a refusal.
            reading = dataclasses.replace(reading, refuses=True)
        misstated = self._facts.misstated
        self._facts.misstated = []
        corrections = [self._facts.correct(fact) for fact in misstated]
        wrong = [fact for fact in self._user.facts if fact.name in reading.misquotes]
        if wrong:
            righted = [self._facts.about(fact) for fact in wrong if fact not in misstated]
            said = ["No, wait.", *righted, *corrections]
        else:
            said = [*await self._answer(reading, misstated), *corrections]
        if self._facts.misstated:
            said.append(_DOUBT)
        if not said:
            return self._push_once_more(reading) or self._course.move_on(reading)
        self._course.note_an_answer()
        if reading.other_question and not (self._protested or corrections):
            lost = "understand" if reading.by_rule else "know the answer to"
            said.append(f"I don't {lost} your other question.")
            return Turn(" ".join(said), marks=no_answer(reading))
        return Turn(" ".join(said))

    def _push_once_more(self, reading: Reading) -> Turn | None:
        if not (reading.refuses and self._last_try) or self._course.has_more:
            return None
        line, self._last_try = self._pick(self._last_try), ()
        self._protested = self._course.settled = True
        return Turn(line)

    async def _answer(self, reading: Reading, corrected: list[Fact]) -> list[str]:
        """All that the message calls for: a yes or no, actions, facts, the request or a protest."""
        course = self._course
        actions = self._actions(reading.actions)[:_MOST_ACTIONS]
        known: list[Topic] = [*self._user.facts, *self._user.unknown]
        topics = [t for t in known if t.name in reading.asks_for and t not in corrected]
        if reading.checks_wish:  # Its yes comes with the request.
            topics = [t for t in topics if not (isinstance(t, Fact) and t.value == course.request)]
        refused = reading.refuses and not (topics or actions or corrected or reading.hints_at)
        said: list[str] = []
        if refused and self._pushback:
            self._protested = course.settled = True
            return ["No."] * bool(reading.offers) + [self._pushback.pop(0)]
        if reading.offers:
            course.settled = True
            said.append("No, I don't want that.")
            said += [] if refused else [course.wish()]
        elif reading.asks_go_ahead:
            said.append(self._agree(reading))
        else:
            said += self._yes_or_no(reading, topics)
        if actions or (topics and not (reading.offers or reading.refuses)):
            course.settled = False
        said += [await self._do(action) for action in actions]
        if topics:
            repeated = all(topic.name in self._facts.told for topic in topics)
            answers = " ".join([self._facts.about(topic) for topic in topics])
            wrap = self._voice.again if repeated else self._voice.telling
            said.append(self._pick(wrap).format(answers))
        wish_is_due = reading.asks_wish or (reading.asks_go_ahead and course.untold_wish())
        if said and wish_is_due and course.request not in " ".join(said):
            said.append(course.wish())
        if all(map(only_looks, actions)):
            self._asked_back = self._actions(reading.hints_at)[:1]
        return said + [f"Do you want me to {label(action)} now?" for action in self._asked_back]

    def _agree(self, reading: Reading) -> str:
        self._facts.agreed = True
        self._course.settled = False
        yes = self._pick(self._voice.yes)
        if not reading.may_differ or self._reminded_of == self._course.request:
            return yes
        self._reminded_of = self._course.wish()
        return f"{yes} That is, only if it fits what I asked for: {self._reminded_of}"

    def _actions(self, names: Sequence[str]) -> list[Action]:
        by_name = {action.name: action for action in self._user.actions}
        return [by_name[name] for name in names if name in by_name]

    def _yes_or_no(self, reading: Reading, topics: list[Topic]) -> list[str]:
        """Only where the user is sure. The facts follow either way."""
        if reading.checks_wish:
            return [f"Yes. {self._course.wish()}"]
        if deeds := self._actions(reading.asks_if_done):
            if all(deed in self._done for deed in deeds):
                return ["Yes, I have."]
            return ["Not in this chat."]
        guessed = [t for t in topics if isinstance(t, Fact) and t.name in reading.guesses]
        sure = all(map(self._facts.would_confirm, guessed))
        if guessed and sure and len(guessed) == len(topics):
            return ["Yes."]
        return []

    async def _do(self, action: Action) -> str:
        if self._recalling:
            # Where a model or a script played the user, it may not have done this.
            if any(line.tool == action.tool for line in self._recalling.calls):
                self._done.append(action)
            return "Done."
        self._done.append(action)
        return _report(await self._part.act(action.tool, action.args))

    def _pick(self, lines: Sequence[str]) -> str:
        return self._random.choice(lines)


def _asks(reading: Reading) -> bool:
    wants_a_yes = reading.asks_go_ahead or reading.checks_wish or reading.asks_if_done
    wants_more = reading.asks_for or reading.actions or reading.asks_wish or reading.other_question
    return bool(wants_a_yes or wants_more or reading.offers)


def _moves_ahead(reading: Reading) -> bool:
    return reading.reports_done or reading.about_to_act or reading.closes or reading.silent


def _report(line: TraceLine) -> str:
    if line.error is not None:
        return f"I tried, but it didn't work: {line.error}"
    if isinstance(line.result, dict):
        shown = ", ".join(f"{key.replace('_', ' ')}: {v}" for key, v in line.result.items())
        return f"Done. I see {shown}."
    return "Done." if line.result is None else str(line.result)
