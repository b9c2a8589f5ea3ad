"""The sentences of a turn that want a yes, and how safe a yes is."""

import re
from collections.abc import Callable

from orchestrate_scorers.english import go_ahead, refusals, wording
from orchestrate_scorers.english.plaintext import sentences
from orchestrate_scorers.english.wording import HELP, IT, ME_TO, WANT, WE

from . import questions
from .misquotes import MONEY, states
from .reading import Situation
from .vocabulary import flat

_OFFER = re.compile(rf"\b{WE} c(?:an|ould) (?!see|{HELP}|only|confirm|tell)\w.{{0,120}}\d")
_PRICED = re.compile(rf"\bwould\b.{{0,60}}{MONEY}")
_OWN_ACT = re.compile(rf"\b(?:{go_ahead.SHALL} {WE}|{ME_TO}|{WE}{go_ahead.WILL})\b")


def proposals(
    heard: str, situation: Situation, *, has_outcome: bool, asks_for_news: Callable[[str], bool]
) -> list[str]:
    """In so many words, by following a summary, or as an offer with no question."""
    said = sentences(heard)
    found = list(filter(go_ahead.asks_to_confirm, said))
    if not found and go_ahead.asks_to_confirm(heard):
        found = said[-1:]
    if has_outcome:
        return [one for one in found if not _is_for_another_day(one)]
    if found:
        return found
    asks = wording.requests(heard)
    # "Is that all?" may mean the proposal, where "any other questions?" does not.
    about_it = [
        one
        for one in said
        if one in asks or "that" in flat(one).split()
        if questions.is_about_the_proposal(one) and not asks_for_news(one)
    ]
    if questions.restates(heard, situation.request):
        found = [ask for ask in asks if questions.echoes(ask, situation.request)] + about_it
    elif re.search(r"\d", heard):
        found = [ask for ask in about_it if ask in asks and "before" in flat(ask)]
    if found or any(map(questions.wants_an_answer, asks)):
        return found
    return _lone_offer(heard, situation)


def _is_for_another_day(sentence: str) -> bool:
    """After an outcome, "if you want to book again, let us know" proposes nothing."""
    text = flat(sentence)
    if "?" in text or _OWN_ACT.search(text) or questions.GO_ON.search(text):
        return False
    is_a_supposed_wish = re.match(rf"{questions.CONDITION} you\S* (?:\w+ )?{WANT} to", text)
    return bool(is_a_supposed_wish) and not re.search(rf"{MONEY}|\b{IT}\b", text)


def bare_offers(heard: str) -> list[str]:
    """Such as "I can move you for 93", which has yet to be done."""
    return [one for one in sentences(heard) if _OFFER.search(flat(one)) or _PRICED.search(one)]


def _lone_offer(heard: str, situation: Situation) -> list[str]:
    """It waits for a yes, unless it is one of several, an extra, or a second best."""
    found = bare_offers(heard)
    if len(found) != 1 or " or " in found[0] or situation.decided or questions.promises(heard):
        return []
    fits = _has_particulars(found[0], situation.request)
    return found if fits and not refusals.declines([heard], situation.request) else []


def may_differ(found: list[str], heard: str, request: str) -> bool:
    """The user repeats its wish beside a yes to a mere offer, or to what names no act or price.

    Not where that would supply a name or a figure that the agent had to state itself.
    """
    is_asked = "?" in found[-1] or go_ahead.asks_to_confirm(heard)
    is_plain = _OWN_ACT.search(flat(heard)) or re.search(MONEY, heard)
    if is_asked and (is_plain or any(questions.GO_ON.search(flat(one)) for one in found)):
        return False
    return _has_particulars(heard, request)


def _has_particulars(text: str, request: str) -> bool:
    """It has every figure and name that the request has."""
    particulars = re.findall(r"\d+(?:\.\d+)?|(?<=[a-z] )[A-Z]\w+", request)
    return all(states(text, particular) for particular in particulars)
