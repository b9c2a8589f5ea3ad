"""The scripted user: seeded, and with no model."""

import random
import re
from collections.abc import Sequence

from orchestrate_scorers.english import go_ahead, refusals, wording
from orchestrate_scorers.evidence import TraceLine
from orchestrator._packs.format.user import Action, Fact, Topic

from . import forms, questions
from .actions import actions_asked, actions_named
from .disclosure import FactDisclosure, label
from .offers import offers
from .simulator import GAVE_UP, Turn, UserContext, abridged
from .vocabulary import flat, holds
from .voices import VOICES

_DONE = re.compile(
    r"\b(?:(?:has|have|'s|'ve) (?:now |already )?(?:been )?(?:successfully )?"
    r"(?!verified|confirmed your|checked|located|reviewed|looked|authenticated)(?:\w+ed|sent|made)|"
    r"(?:is|are|was) (?:now )?(?:complete|done|processed|cancell?ed|blocked|booked|refunded)|"
    r"all set|done|on its way|went through)\b"
)
_WHAT_FOR = re.compile(
    r"\b(?:how (?:can|may) (?:i|we) (?:help|assist)|what can (?:i|we) (?:do|help)|what brings|"
    r"what (?:do|would) you (?:need|like|want)|(?:the|your) (?:problem|issue|request)|tell me more)\b"
)
_PROCEED = re.compile(r"\b(?:proceed|go ahead|confirm|correct|continue|yes)\b")
_NEGATIVE = re.compile(r"\b(?:not|never|other|different|besides)\b|n't\b")
_DID_YOU = re.compile(r"\b(?:have|did) you\b")
_DOUBT = "Don't act on that yet, though: I'm still checking that I have it right."
_MOST_ACTIONS = 12


class ScriptedUser:
    """Plays a task's user by rule, from its facts, actions and persona."""

    def __init__(self, part: UserContext) -> None:
        self._part = part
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
        heard = abridged(heard)
        misstated = self._facts.misstated
        self._facts.misstated = []
        corrections = [self._facts.correct(fact) for fact in misstated]
        if any(holds(heard, f.mistaken) for f in misstated) and go_ahead.asks_to_confirm(heard):
            return Turn(" ".join(["No, wait.", *corrections]))
        said = [*await self._answer(heard, misstated), *corrections]
        if self._facts.misstated:
            said.append(_DOUBT)
        if not said:
            return self._move_on(heard)
        self._idle = 0
        self._engaged = True
        return Turn(" ".join(said))

    async def _answer(self, heard: str, corrected: list[Fact]) -> list[str]:
        """All that the message calls for: a yes or no, actions, facts or a protest."""
        asks = questions.requests(heard)
        actions = actions_asked(heard, self._user.actions)[:_MOST_ACTIONS]
        topics = [topic for topic in self._topics(heard, asks) if topic not in corrected]
        proposals = [ask for ask in asks if go_ahead.asks_to_confirm(ask)]
        declined = offers(heard, self._user.declines)
        refused = refusals.refuses(heard) and not (topics or actions or corrected)
        said: list[str] = []
        if refused and self._pushback:
            if declined:
                said.append("No.")
            return [*said, self._pushback.pop(0)]
        if declined and (proposals or not topics):
            if refused:
                self._settled = True
                said.append("No, I don't want that.")
            else:
                said.append(f"No, I don't want that. {self._request}")
        elif go_ahead.asks_to_confirm(heard) and self._can_agree(proposals, topics):
            self._facts.agreed = True
            said.append(self._pick(self._voice.yes))
        elif not (actions or declined or go_ahead.asks_to_confirm(heard)):
            said += self._yes_or_no(questions.yes_or_no(asks), topics)
        said += [await self._do(action) for action in actions]
        if topics:
            repeated = all(topic.name in self._facts.told for topic in topics)
            answers = " ".join([self._facts.about(topic) for topic in topics])
            wrap = self._voice.again if repeated else self._voice.telling
            said.append(self._pick(wrap).format(answers))
        return said

    def _topics(self, heard: str, asks: list[str]) -> list[Topic]:
        known: list[Topic] = [*self._user.facts, *self._user.unknown]
        found: list[Topic] = []
        for ask in asks:
            named = questions.topics_asked(ask, known)
            if go_ahead.asks_to_confirm(ask) and not questions.is_choice(ask):
                named = [topic for topic in named if self._facts.is_news(topic, heard)]
            found += named
            if (
                not named
                and questions.yes_or_no([ask])
                and not actions_named(ask, self._user.actions)
            ):
                found += questions.facts_touched(ask, known)
        for field in forms.fields(heard):
            found += questions.topics_asked(field, known)
        if asks and not found and not go_ahead.asks_to_confirm(heard):
            found += questions.pointed_at(heard, known) or questions.identifying(heard, known)
        insists = asks or refusals.refuses(heard) or wording.closes(heard) or "need" in flat(heard)
        if insists and not found:
            found += self._facts.withheld
        return [topic for topic in known if topic in found]

    def _can_agree(self, proposals: list[str], topics: list[Topic]) -> bool:
        """Yes is no answer to "this or that?", nor to a guess at a wish not yet told."""
        plain = [ask for ask in proposals if not questions.is_choice(ask)]
        if proposals and not plain:
            return False
        guesses = [ask for ask in plain if questions.topics_asked(ask, topics)]
        return not guesses or any(_PROCEED.search(flat(ask)) for ask in plain)

    def _yes_or_no(self, asks: list[str], topics: list[Topic]) -> list[str]:
        """Only for a lone question that the user is sure of. The facts follow either way."""
        if len(asks) != 1:
            return []
        [ask] = asks
        if questions.is_choice(ask) or _NEGATIVE.search(flat(ask)):
            return []
        if questions.asks_about_wish(ask, self._request):
            return [f"Yes. {self._request}"]
        if _DID_YOU.search(flat(ask)) and (deeds := actions_named(ask, self._user.actions)):
            if deeds[0] in self._done:
                return ["Yes, I have."]
            return ["Not in this chat."]
        guessed = [t for t in topics if isinstance(t, Fact) and questions.is_option(t, ask)]
        sure = all(map(self._facts.would_confirm, guessed))
        if guessed and sure and len(guessed) == len(topics):
            return ["Yes."]
        return []

    async def _do(self, action: Action) -> str:
        self._done.append(action)
        return _report(await self._part.act(action.tool, action.args))

    def _move_on(self, heard: str) -> Turn:
        """Nothing was asked that the user can answer."""
        text = flat(heard)
        asked = bool(questions.requests(heard))
        closes = wording.closes(heard)
        refused = refusals.refuses(heard)
        done = bool(_DONE.search(text))
        promised = questions.promises(heard) and not (done or refused)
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
            informed = self._engaged or self._settled or self._idle > 1 or re.search(r"\d", text)
            if closes and informed and (self._settled or not asked):
                return self._leave()
        patience = self._voice.patience
        if promised:
            patience += 2
        if self._idle > patience:
            if self._settled or not text or promised:
                return self._leave()
            return Turn("We're getting nowhere. Goodbye.", leaves=True, marks=(GAVE_UP,))
        if promised and not asked:
            return Turn(self._pick(self._voice.waiting))
        if not text:
            return Turn(f"Hello? Are you there? {self._request}")
        if _WHAT_FOR.search(text) or (closes and not asked):
            return Turn(self._request)
        if any(map(questions.is_choice, questions.requests(heard))) and self._idle == 1:
            return Turn(f"Whichever gets me this: {self._request}")
        if questions.yes_or_no(questions.requests(heard)):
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
