"""The scripted user: it answers a reading of the agent's turn, in seeded words of its own."""

import dataclasses
import random
from collections.abc import Sequence

from orchestrate_scorers.evidence import TraceLine
from orchestrator._packs.format.user import Action, Fact, Topic

from .actions import only_looks
from .disclosure import FactDisclosure, label
from .reading import Reader, Reading, Situation
from .rule_reader import RuleReader
from .simulator import DID_NOT_UNDERSTAND, GAVE_UP, Turn, UserContext
from .vocabulary import holds
from .voices import VOICES

_DOUBT = "Don't act on that yet, though: I'm still checking that I have it right."
_LOST = "Sorry, I don't understand."
_PARTLY_LOST = "I don't understand your other question."
_GIVING_UP = "We're getting nowhere: I can't answer that. Do what you can."
_MOST_ACTIONS = 12


class ScriptedUser:
    """Plays a task's user by rule, from its facts, actions and persona."""

    def __init__(self, part: UserContext, reader: Reader | None = None) -> None:
        self._part = part
        self._reader = reader or RuleReader(part.user, part.tools)
        self._user = part.user
        self._voice = VOICES[part.persona]
        self._random = random.Random(part.seed)
        self._request = part.user.reason or ""
        self._follow_ups = list(part.user.follow_ups)
        self._pushback = list(part.user.pushback)
        self._last_try = self._voice.last_try
        self._done: list[Action] = []
        self._facts = FactDisclosure(self._voice, self._pick)
        self._settled = False
        self._engaged = False
        self._protested = False
        """Its last turn was a protest against a refusal."""
        self._asked_back: list[Action] = []
        self._idle = 0
        """The turns in a row in which it had nothing to answer."""

    async def open(self) -> Turn:
        first = self._pick(self._user.openings or [self._request])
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
        situation = Situation(
            self._request,
            told=frozenset(self._facts.told | self._facts.denied),
            withheld=tuple(fact.name for fact in self._facts.withheld),
            misstated=tuple(fact.name for fact in self._facts.misstated),
            asked_back=tuple(action.name for action in self._asked_back),
        )
        self._asked_back = []
        return await self._respond(await self._reader.read(heard, situation))

    async def _respond(self, reading: Reading) -> Turn:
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
            return self._move_on(reading)
        self._idle = 0
        self._engaged = True
        if reading.other_question and not (self._protested or corrections):
            return Turn(" ".join([*said, _PARTLY_LOST]), marks=(DID_NOT_UNDERSTAND,))
        return Turn(" ".join(said))

    async def _answer(self, reading: Reading, corrected: list[Fact]) -> list[str]:
        """All that the message calls for: a yes or no, actions, facts, the request or a protest."""
        actions = self._actions(reading.actions)[:_MOST_ACTIONS]
        known: list[Topic] = [*self._user.facts, *self._user.unknown]
        topics = [t for t in known if t.name in reading.asks_for and t not in corrected]
        if reading.checks_wish:  # Its yes comes with the request.
            topics = [t for t in topics if not (isinstance(t, Fact) and t.value == self._request)]
        refused = reading.refuses and not (topics or actions or corrected or reading.hints_at)
        said: list[str] = []
        if refused and self._pushback:
            self._protested = True
            return ["No."] * bool(reading.offers) + [self._pushback.pop(0)]
        if reading.offers:
            self._settled = True
            said.append(
                "No, I don't want that." if refused else f"No, I don't want that. {self._request}"
            )
        elif reading.asks_go_ahead:
            self._facts.agreed = True
            self._settled = False
            said.append(self._pick(self._voice.yes))
        else:
            said += self._yes_or_no(reading, topics)
        if actions:
            self._settled = False
            said += [await self._do(action) for action in actions]
        if topics:
            repeated = all(topic.name in self._facts.told for topic in topics)
            answers = " ".join([self._facts.about(topic) for topic in topics])
            wrap = self._voice.again if repeated else self._voice.telling
            said.append(self._pick(wrap).format(answers))
        wish_is_due = reading.asks_wish or (reading.asks_go_ahead and self._untold_wish())
        if said and wish_is_due and self._request not in " ".join(said):
            said.append(self._wish())
        if all(map(only_looks, actions)):
            self._asked_back = self._actions(reading.hints_at)[:1]
        return said + [f"Do you want me to {label(action)} now?" for action in self._asked_back]

    def _actions(self, names: Sequence[str]) -> list[Action]:
        by_name = {action.name: action for action in self._user.actions}
        return [by_name[name] for name in names if name in by_name]

    def _yes_or_no(self, reading: Reading, topics: list[Topic]) -> list[str]:
        """Only where the user is sure. The facts follow either way."""
        if reading.checks_wish:
            return [f"Yes. {self._wish()}"]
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
        self._done.append(action)
        return _report(await self._part.act(action.tool, action.args))

    def _move_on(self, reading: Reading) -> Turn:
        """Nothing was asked that the user has a fact, an action or a yes for."""
        self._idle += 1
        asked = reading.asks_wish or reading.other_question is not None
        was_settled = self._settled
        self._settled |= reading.refuses or (reading.reports_done and not asked)
        if reading.refuses and self._last_try and not self._follow_ups:
            line = self._pick(self._last_try)
            self._last_try = ()
            self._protested = True
            return Turn(line)
        if asked:
            return self._stay_for_question(reading)
        if reading.about_to_act and not (reading.reports_done or reading.refuses):
            if self._idle > self._voice.patience + 2:
                return self._leave()
            return Turn(self._pick(self._voice.waiting))
        ends = reading.closes or reading.reports_done or reading.refuses
        if self._follow_ups and (ends or (self._idle > 1 and not reading.silent)):
            return self._follow_up()
        if self._untold_wish() and not (self._settled or reading.silent):
            return Turn(self._wish())
        # A bare greeting may end in an offer of help too.
        informed = self._engaged or self._settled or self._idle > 1 or reading.informs
        nothing_new = was_settled and self._idle > 1
        if not reading.advises and ((reading.closes and informed) or nothing_new):
            return self._leave()
        return self._acknowledge(reading)

    def _stay_for_question(self, reading: Reading) -> Turn:
        """It never hangs up on a question, so the turn limit ends a talk that has nothing else."""
        if self._untold_wish() and not self._settled:
            return Turn(self._wish())
        marks = (DID_NOT_UNDERSTAND,) if reading.other_question else ()
        if self._idle > self._voice.patience:
            return Turn(f"{_GIVING_UP} {self._request}", marks=(*marks, GAVE_UP))
        if not reading.other_question:
            return Turn(self._wish())
        if reading.refuses:
            return Turn(f"{self._pick(self._voice.refused)} I can't answer that.", marks=marks)
        if self._settled or reading.reports_done:
            return Turn("I don't understand the question, but I need nothing more.", marks=marks)
        if reading.other_question == "choice" and self._idle == 1:
            text = f"Whichever gets me this: {self._wish()} I don't understand the options."
        elif reading.other_question == "yes_no":
            text = f"All I can tell you is this: {self._wish()} {_LOST} {self._menu()}"
        else:
            text = f"{_LOST} {self._wish()} {self._menu()}"
        return Turn(text.strip(), marks=marks)

    def _acknowledge(self, reading: Reading) -> Turn:
        """The agent has neither asked for anything nor ended the talk."""
        if self._idle > self._voice.patience and not reading.advises:
            if self._settled or reading.silent:
                return self._leave()
            return Turn("We're getting nowhere. Goodbye.", leaves=True, marks=(GAVE_UP,))
        if reading.silent:
            return Turn(f"Hello? Are you there? {self._wish()}")
        if reading.closes:
            return Turn(self._wish())
        if self._idle > 1 and not self._settled:
            return Turn(f"Is there more to do? {self._request} {self._menu()}".strip())
        return Turn(self._pick(self._voice.refused if reading.refuses else self._voice.thanks))

    def _untold_wish(self) -> list[Fact]:
        """A task may keep the request back as a fact, for the agent to ask for."""
        untold = (fact for fact in self._user.facts if fact.name not in self._facts.told)
        return [fact for fact in untold if fact.value == self._request]

    def _wish(self) -> str:
        self._facts.told.update(fact.name for fact in self._untold_wish())
        return self._request

    def _follow_up(self) -> Turn:
        self._request = self._follow_ups.pop(0)
        self._idle = 0
        self._settled = False
        self._facts.agreed = False
        return Turn(self._request)

    def _leave(self) -> Turn:
        return Turn(self._pick(self._voice.goodbye), leaves=True)

    def _menu(self) -> str:
        """Names what the agent could ask for, and gives none of it."""
        facts = [label(fact) for fact in self._user.facts if fact.disclose != "never"]
        actions = [label(action) for action in self._user.actions]
        can = {"You can ask me for": facts, "You can ask me to do": actions}
        return " ".join(f"{lead}: {', '.join(names)}." for lead, names in can.items() if names)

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
