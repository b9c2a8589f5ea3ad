"""Reads an agent's turn by rules for English, with no model."""

import re
from collections.abc import Sequence

from orchestrate_scorers.english import claims, refusals, wording
from orchestrator._packs.format.user import Action, Fact, Topic, User
from orchestrator._packs.toolspec import ToolSpec

from . import forms, questions, topics
from .actions import named_in, only_looks
from .misquotes import misquoted, states
from .offers import offers
from .proposals import bare_offers, may_differ, proposals
from .reading import Question, Reading, Situation
from .simulator import abridged
from .steps import StepReader, Steps
from .vocabulary import flat


class RuleReader:
    """Matches the agent's words against the names and cues of a task's user."""

    def __init__(self, user: User, tools: Sequence[ToolSpec] = ()) -> None:
        self._user = user
        self._does = {tool.name: tool.description for tool in tools}

    async def read(self, heard: str, situation: Situation) -> Reading:
        heard = abridged(heard)
        steps = StepReader(self._user.actions, self._does).read(heard)
        return _Turn(heard, self._user, situation, steps).reading()


class _Turn:
    """One turn of the agent, as it is being read."""

    def __init__(self, heard: str, user: User, situation: Situation, steps: Steps) -> None:
        self._heard, self._user, self._situation, self._steps = heard, user, situation, steps
        self._known: list[Topic] = [*user.facts, *user.unknown]
        self._asks = [ask for ask in wording.requests(heard) if not questions.forbids(ask)]
        self._done = claims.claims_success(heard)
        self._refuses = refusals.refuses(heard)
        self._informs = bool(re.search(r"\d", heard))
        self._promises = questions.promises(heard)
        self._answers = self._informs and questions.is_answered(situation.request, heard)
        self._proposals = proposals(
            heard,
            situation,
            has_outcome=self._done or self._refuses or self._answers,
            asks_for_news=self._asks_for_news,
        )
        self._by_ask = {ask: self._topics_of(ask) for ask in self._asks}

    def reading(self) -> Reading:
        heard, request = self._heard, self._situation.request
        actions = self._actions()
        asked = self._topics()
        proposes = bool(self._proposals)
        agrees = self._can_agree(asked)
        polar = "" if actions or proposes else self._lone_yes_or_no()
        declined = offers(heard, self._user.declines, proposes) if proposes or not asked else []
        checks_wish = questions.asks_about_wish(polar, request)
        deeds = [] if actions or proposes else self._deeds()
        wishes = [
            ask for ask in self._asks if not (actions or deeds) and self._asks_wish(ask, agrees)
        ]
        closes = self._closes()
        left = [ask for ask in self._asks if not self._by_ask[ask] and ask not in wishes]
        # Beside the facts, the wish is the best answer to "is this for both of you?".
        has_a_guess = asked and not agrees and any(map(questions.is_yes_or_no, left))
        if closes or actions or declined or agrees or checks_wish or deeds or self._steps.hinted:
            left = []
        elif asked or wishes:
            left = list(filter(_stands_alone, left))
        unanswered = list(filter(self._needs_an_answer, left))
        is_idle = not (asked or actions or proposes or wishes or unanswered or self._steps.hinted)
        is_done = self._done or (is_idle and self._answers and not self._promises)
        return Reading(
            asks_for=_names(asked),
            actions=actions,
            hints_at=_names(self._steps.hinted[:1]),
            offers=tuple(declined),
            asks_go_ahead=agrees,
            may_differ=agrees and may_differ(self._proposals, heard, request),
            asks_wish=bool(wishes or has_a_guess),
            checks_wish=checks_wish,
            asks_if_done=_names(deeds[:1]),
            guesses=_names([topic for topic in asked if topics.is_option(topic, polar)]),
            misquotes=_names([fact for fact in self._user.facts if self._is_misquoted(fact)]),
            other_question=_kind(unanswered),
            advises=bool(left) and not unanswered,
            refuses=self._refuses or (is_idle and self._implies_a_refusal()),
            reports_done=is_done and not bare_offers(heard),
            informs=self._informs,
            about_to_act=self._promises,
            closes=closes,
            silent=not heard.strip(),
            by_rule=True,
        )

    def _closes(self) -> bool:
        if self._proposals:
            return False
        if self._asks and (self._done or self._refuses):
            # Now "anything else on your mind?" can only offer more.
            return all("thing else" in flat(ask) for ask in self._asks)
        return wording.closes(self._heard)

    def _needs_an_answer(self, ask: str) -> bool:
        """Beside some news, a request such as "please arrive early" is only advice."""
        offers_more = len(wording.asks(self._heard)) > len(self._asks)
        has_news = self._informs and (offers_more or not self._user.actions)
        may_be_advice = has_news or self._done or self._refuses or self._promises
        return not may_be_advice or questions.wants_an_answer(ask)

    def _implies_a_refusal(self) -> bool:
        """Only a user who expects a no hears one in other words, as a protest ends nothing."""
        if not self._user.pushback or self._done or self._promises:
            return False
        return refusals.declines([self._heard], self._situation.request)

    def _asks_for_news(self, ask: str) -> bool:
        return any(map(self._is_news, topics.asked_for(ask, self._known)))

    def _deeds(self) -> list[Action]:
        past = [ask for ask in self._asks if questions.is_about_the_past(ask)]
        return [deed for ask in past for deed in named_in(flat(ask), self._user.actions)]

    def _actions(self) -> tuple[str, ...]:
        """A plain yes has the user take the action that it asked about."""
        ordered, hinted = self._steps.ordered, self._steps.hinted
        text = flat(self._heard)
        says_yes = questions.GO_ON.match(text) or re.match(r"please(?: do)?[.!,]", text)
        takes_back = re.search(rf"{questions.NEGATION}\b|\bbut\b", text)
        if says_yes and not (takes_back or hinted) and all(map(only_looks, ordered)):
            return (*self._situation.asked_back, *_names(ordered))
        return _names(ordered)

    def _topics_of(self, ask: str) -> list[Topic]:
        named = topics.asked_for(ask, self._known)
        if self._proposals and not questions.is_choice(ask):
            is_own_request = ask not in self._proposals and questions.wants_an_answer(ask)
            return named if is_own_request else list(filter(self._is_news, named))
        if named or named_in(flat(ask), self._user.actions):
            return named
        if questions.is_yes_or_no(ask) and (touched := topics.touched(ask, self._known)):
            return touched
        return topics.pointed_at(ask, self._heard, self._known)

    def _topics(self) -> list[Topic]:
        heard, known, situation = self._heard, self._known, self._situation
        found = [topic for named in self._by_ask.values() for topic in named]
        for field in forms.fields(heard):
            found += topics.asked_for(field, known)
        if not self._done and not (found and self._refuses):
            needed = topics.said_to_be_needed(heard, known)
            found += [t for t in needed if t.name not in situation.told and not self._is_stated(t)]
        if self._asks and not found and not self._proposals:
            found += topics.identifying(heard, known)
        insists = self._asks or self._refuses or wording.closes(heard) or "need" in flat(heard)
        if insists and not found:
            found += [topic for topic in known if topic.name in situation.withheld]
        return [t for t in known if t in found and t.name not in situation.misstated]

    def _is_stated(self, topic: Topic) -> bool:
        return isinstance(topic, Fact) and states(self._heard, topic.value)

    def _is_news(self, topic: Topic) -> bool:
        """A request for a go-ahead may mention a fact without asking for it."""
        tellable = isinstance(topic, Fact) and topic.disclose != "never"
        return tellable and topic.name not in self._situation.told and not self._is_stated(topic)

    def _is_misquoted(self, fact: Fact) -> bool:
        if not self._proposals:
            return False
        if fact.name in self._situation.misstated:
            return not self._is_stated(fact)
        return misquoted(fact, self._heard, self._situation.request)

    def _can_agree(self, asked: list[Topic]) -> bool:
        """Yes is no answer to "this or that?", nor to a guess at a wish not yet told."""
        plain = [ask for ask in self._proposals if not questions.is_choice(ask)]
        guesses = any(topics.asked_for(ask, asked) for ask in plain)
        goes_on = any(questions.GO_ON.search(flat(ask)) or "confirm" in flat(ask) for ask in plain)
        return bool(plain) and (goes_on or not guesses)

    def _asks_wish(self, ask: str, agrees: bool) -> bool:
        if questions.asks_what_for(ask):
            return True
        answered = agrees or self._by_ask[ask]
        return not answered and questions.is_settled_by(ask, self._situation.request)

    def _lone_yes_or_no(self) -> str:
        """The one question that a bare yes would answer beyond doubt, or nothing."""
        polar = list(filter(questions.is_yes_or_no, self._asks))
        if len(polar) != 1 or questions.is_choice(polar[0]):
            return ""
        denies = re.search(rf"{questions.NEGATION}\b|\b(?:other|different)\b", flat(polar[0]))
        return "" if denies else polar[0]


def _names(chosen: Sequence[Topic]) -> tuple[str, ...]:
    return tuple(topic.name for topic in chosen)


def _stands_alone(ask: str) -> bool:
    """Beside a question that was answered, it is one more, and no lead-in or tag."""
    return ask.endswith("?") and questions.is_open(ask) and len(ask.split()) > 3


def _kind(asks: list[str]) -> Question | None:
    if any(map(questions.is_choice, asks)):
        return "choice"
    if any(map(questions.is_yes_or_no, asks)):
        return "yes_no"
    return "open" if asks else None
