"""The scripted user: it answers a reading of the agent's turn, in seeded words of its own."""

import random
from collections.abc import Sequence

from orchestrate_scorers.evidence import TraceLine
from orchestrator._packs.format.user import Action, Fact, Topic

from .disclosure import FactDisclosure, label
from .reading import Reader, Reading, Situation
from .rule_reader import RuleReader
from .simulator import GAVE_UP, Turn, UserContext
from .vocabulary import holds
from .voices import VOICES

_DOUBT = "Don't act on that yet, though: I'm still checking that I have it right."
_MOST_ACTIONS = 12


class ScriptedUser:
    """Plays a task's user by rule, from its facts, actions and persona."""

    def __init__(self, part: UserContext, reader: Reader | None = None) -> None:
        self._part = part
        self._reader = reader or RuleReader(part.user)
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
        self._idle = 0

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
            told=frozenset(self._facts.told),
            withheld=tuple(fact.name for fact in self._facts.withheld),
            misstated=tuple(fact.name for fact in self._facts.misstated),
        )
        return await self._respond(await self._reader.read(heard, situation))

    async def _respond(self, reading: Reading) -> Turn:
        misstated = self._facts.misstated
        self._facts.misstated = []
        corrections = [self._facts.correct(fact) for fact in misstated]
        if any(fact.name in reading.misquotes for fact in misstated):
            return Turn(" ".join(["No, wait.", *corrections]))
        said = [*await self._answer(reading, misstated), *corrections]
        if self._facts.misstated:
            said.append(_DOUBT)
        if not said:
            return self._move_on(reading)
        self._idle = 0
        self._engaged = True
        return Turn(" ".join(said))

    async def _answer(self, reading: Reading, corrected: list[Fact]) -> list[str]:
        """All that the message calls for: a yes or no, actions, facts or a protest."""
        actions = self._actions(reading.actions)[:_MOST_ACTIONS]
        known: list[Topic] = [*self._user.facts, *self._user.unknown]
        topics = [t for t in known if t.name in reading.asks_for and t not in corrected]
        refused = reading.refuses and not (topics or actions or corrected)
        said: list[str] = []
        if refused and self._pushback:
            if reading.offers:
                said.append("No.")
            return [*said, self._pushback.pop(0)]
        if reading.offers:
            if refused:
                self._settled = True
                said.append("No, I don't want that.")
            else:
                said.append(f"No, I don't want that. {self._request}")
        elif reading.asks_go_ahead:
            self._facts.agreed = True
            said.append(self._pick(self._voice.yes))
        else:
            said += self._yes_or_no(reading, topics)
        said += [await self._do(action) for action in actions]
        if topics:
            repeated = all(topic.name in self._facts.told for topic in topics)
            answers = " ".join([self._facts.about(topic) for topic in topics])
            wrap = self._voice.again if repeated else self._voice.telling
            said.append(self._pick(wrap).format(answers))
        return said

    def _actions(self, names: Sequence[str]) -> list[Action]:
        by_name = {action.name: action for action in self._user.actions}
        return [by_name[name] for name in names if name in by_name]

    def _yes_or_no(self, reading: Reading, topics: list[Topic]) -> list[str]:
        """Only where the user is sure. The facts follow either way."""
        if reading.checks_wish:
            return [f"Yes. {self._request}"]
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
        """Nothing was asked that the user can answer."""
        asked = reading.asks_wish or reading.other_question is not None
        closes, refused, done = reading.closes, reading.refuses, reading.reports_done
        promised = reading.about_to_act and not (done or refused)
        self._settled |= refused or (done and not asked)
        self._idle += 1
        if refused and self._last_try and not self._follow_ups:
            line = self._pick(self._last_try)
            self._last_try = ()
            return Turn(line)
        if not promised and (closes or (not asked and (done or refused))):
            if self._follow_ups:
                return self._follow_up()
            # A bare greeting may end in an offer of help too.
            informed = self._engaged or self._settled or self._idle > 1 or reading.informs
            if closes and informed and (self._settled or not asked):
                return self._leave()
        patience = self._voice.patience
        if promised:
            patience += 2
        if self._idle > patience:
            if self._settled or reading.silent or promised:
                return self._leave()
            return Turn("We're getting nowhere. Goodbye.", leaves=True, marks=(GAVE_UP,))
        if promised and not asked:
            return Turn(self._pick(self._voice.waiting))
        if reading.silent:
            return Turn(f"Hello? Are you there? {self._request}")
        if reading.asks_wish or (closes and not asked):
            return Turn(self._request)
        if reading.other_question == "choice" and self._idle == 1:
            return Turn(f"Whichever gets me this: {self._request}")
        if reading.other_question == "yes_no":
            return Turn(f"All I can tell you is this: {self._request} {self._menu()}".strip())
        if asked:
            return Turn(f"Sorry, I don't understand. {self._request} {self._menu()}".strip())
        if self._idle > 1 and self._follow_ups:
            return self._follow_up()
        if self._idle > 1 and not self._settled:
            return Turn(f"Is there more to do? {self._request} {self._menu()}".strip())
        if refused:
            return Turn(self._pick(self._voice.refused))
        return Turn(self._pick(self._voice.thanks))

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


def _report(line: TraceLine) -> str:
    if line.error is not None:
        return f"I tried, but it didn't work: {line.error}"
    if isinstance(line.result, dict):
        shown = ", ".join(f"{key.replace('_', ' ')}: {v}" for key, v in line.result.items())
        return f"Done. I see {shown}."
    return "Done." if line.result is None else str(line.result)
