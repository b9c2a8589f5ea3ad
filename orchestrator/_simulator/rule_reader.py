"""Reads an agent's turn by keyword rules for English, with no model."""

import re

from orchestrate_scorers.english import go_ahead, refusals, wording
from orchestrator._packs.format.user import Fact, Topic, User

from . import forms, questions
from .actions import actions_asked, actions_named
from .offers import offers
from .reading import Question, Reading, Situation
from .simulator import abridged
from .vocabulary import flat, holds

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


class RuleReader:
    """Matches the agent's words against the names and cues of a task's user."""

    def __init__(self, user: User) -> None:
        self._user = user

    async def read(self, heard: str, situation: Situation) -> Reading:
        heard = abridged(heard)
        text = flat(heard)
        asks = questions.requests(heard)
        confirms = go_ahead.asks_to_confirm(heard)
        proposals = [ask for ask in asks if go_ahead.asks_to_confirm(ask)]
        actions = actions_asked(heard, self._user.actions)
        topics = self._topics(heard, asks, situation)
        declined = [cue for cue in self._user.declines if offers(heard, [cue])]
        asks_go_ahead = confirms and _can_agree(proposals, topics)
        polar = "" if actions or declined or confirms else _lone_yes_or_no(asks)
        checks_wish = questions.asks_about_wish(polar, situation.request)
        deeds = actions_named(polar, self._user.actions) if _DID_YOU.search(flat(polar)) else []
        asks_wish = bool(asks and _WHAT_FOR.search(text))
        understood = topics or actions or asks_go_ahead or asks_wish or checks_wish or deeds
        return Reading(
            asks_for=tuple(topic.name for topic in topics),
            actions=tuple(action.name for action in actions),
            offers=tuple(declined) if proposals or not topics else (),
            asks_go_ahead=asks_go_ahead,
            asks_wish=asks_wish,
            checks_wish=checks_wish,
            asks_if_done=tuple(action.name for action in deeds[:1]),
            guesses=tuple(
                t.name for t in topics if isinstance(t, Fact) and questions.is_option(t, polar)
            ),
            misquotes=tuple(
                fact.name
                for fact in self._user.facts
                if confirms and fact.name in situation.misstated and holds(heard, fact.mistaken)
            ),
            other_question=None if understood or declined else _kind(asks),
            refuses=refusals.refuses(heard),
            reports_done=bool(_DONE.search(text)),
            informs=bool(re.search(r"\d", text)),
            about_to_act=questions.promises(heard),
            closes=wording.closes(heard),
            silent=not text,
        )

    def _topics(self, heard: str, asks: list[str], situation: Situation) -> list[Topic]:
        known: list[Topic] = [*self._user.facts, *self._user.unknown]
        found: list[Topic] = []
        for ask in asks:
            named = questions.topics_asked(ask, known)
            if go_ahead.asks_to_confirm(ask) and not questions.is_choice(ask):
                named = [topic for topic in named if _is_news(topic, heard, situation)]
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
            found += [topic for topic in known if topic.name in situation.withheld]
        return [t for t in known if t in found and t.name not in situation.misstated]


def _is_news(topic: Topic, heard: str, situation: Situation) -> bool:
    """A request for a go-ahead may mention a fact without asking for it."""
    return (
        isinstance(topic, Fact)
        and topic.disclose != "never"
        and topic.name not in situation.told
        and not holds(heard, topic.value)
    )


def _can_agree(proposals: list[str], topics: list[Topic]) -> bool:
    """Yes is no answer to "this or that?", nor to a guess at a wish not yet told."""
    plain = [ask for ask in proposals if not questions.is_choice(ask)]
    if proposals and not plain:
        return False
    guesses = [ask for ask in plain if questions.topics_asked(ask, topics)]
    return not guesses or any(_PROCEED.search(flat(ask)) for ask in plain)


def _lone_yes_or_no(asks: list[str]) -> str:
    """The one question that a bare yes would answer beyond doubt, or nothing."""
    polar = questions.yes_or_no(asks)
    if len(polar) != 1 or questions.is_choice(polar[0]) or _NEGATIVE.search(flat(polar[0])):
        return ""
    return polar[0]


def _kind(asks: list[str]) -> Question | None:
    if any(map(questions.is_choice, asks)):
        return "choice"
    if questions.yes_or_no(asks):
        return "yes_no"
    return "open" if asks else None
