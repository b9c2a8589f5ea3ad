"""The kinds of question in an agent's message."""

import re

from orchestrate_scorers.english import go_ahead, wording
from orchestrate_scorers.english.plaintext import sentences
from orchestrate_scorers.english.wording import (
    ADVERB,
    AUXILIARY,
    COULD,
    HELP,
    LET_ME,
    ME_TO,
    TELL,
    UNSPECIFIC,
    WAIT,
    WANT,
    WE,
    WH,
)

from .vocabulary import content, flat

requests = wording.requests

CONDITION = rf"(?:{go_ahead.CONDITION}|^should|unless|after)"
NEGATION = r"(?:\b(?:not|no|never|nothing)|n't)"
GO_ON = re.compile(rf"\b(?:{go_ahead.GO_ON}|yes)\b")

_PROMISE = re.compile(
    rf"\b(?:{LET_ME} |moment\b|(?:^|(?<=please )){WAIT}\b|"
    rf"{WE}(?:'ll| will|(?:'m| am) going to) (?!be |not )|"
    r"(?<!thing )i(?:'m| am) (?:now )?(?!\w+thing)\w+ing\b)"
)
_POLAR = re.compile(
    rf"(?:^|[,:] | and )(?!{COULD}|may){AUXILIARY}(?:n't)? .*\?|"
    rf"\bwould you (?:still )?like .*\?|\b{TELL}(?: me)? (?:whether|if|that)\b"
)
_WANT = rf"(?:{WANT}|looking|hoping)"
_WISH = re.compile(rf"\byou(?:'d|'re)? (?:\w+ )?{_WANT} ?(.*)")
_WHAT_FOR = re.compile(
    rf"\b(?:how|what) {AUXILIARY} {WE} (?:\w+ ){{0,2}}?(?:{HELP}|do)\b|"
    rf"\b(?:how|what)(?: \w+ly)? (?:{AUXILIARY} )?you(?:'d|'re| would)? {_WANT}|"
    r"\b(?:what|tell|describe)\b.{0,40}?\b(?:going on|brings|wrong|problem|issue|happened)\b|"
    r"\btell me more"
)
_CHOICE = re.compile(r"\bor\b(?! not?\b)")
_ABOUT_THE_PROPOSAL = re.compile(
    rf"(?:^|[,:] )(?:{ADVERB} )?{AUXILIARY} (?:(?:th(?:at|is|ese)|everything)\b|{WE} .*\bthat\b)|"
    rf"\b{UNSPECIFIC}\b.*\bbefore {WE}\b|^before {WE}\b.*\b{UNSPECIFIC}\b|^(?:is there )?any"
)


def promises(heard: str) -> bool:
    """The agent says that it is about to act, whatever the user does."""
    said = map(flat, sentences(heard.replace(";", ".")))
    return any(_PROMISE.search(one) and not re.search(rf"\b{CONDITION}\b", one) for one in said)


def wants_an_answer(ask: str) -> bool:
    """ "Please arrive early" and "let me know if it is late" do not."""
    text = flat(ask)
    if text.startswith(("you", "should ")) or "if " in text:
        return "?" in text
    return "?" in text or bool(re.search(rf"\b(?:{TELL}|need)\b", text))


def forbids(ask: str) -> bool:
    """ "Please don't send your PIN" calls for nothing."""
    return bool(re.fullmatch(rf"please (?:do ?)?{NEGATION} (?!forget)[^?;:]*", flat(ask))) and (
        not wording.asks(ask.partition(",")[2])
    )


def is_answered(request: str, heard: str) -> bool:
    """The user came with a question, and the message is on its subject."""
    is_a_question = re.search(rf"\bto know\b|(?:^|\. ){WH}\b", flat(request))
    return bool(is_a_question and content(request) & content(heard))


def is_open(ask: str) -> bool:
    return bool(re.match(rf"(?:{ADVERB},? )?{WH}\b", flat(ask)))


def is_about_the_past(question: str) -> bool:
    return bool(re.search(r"^(?:did|were)\b|(?:^|[,:] )(?:have|did) you\b", flat(question)))


def is_choice(ask: str) -> bool:
    """ "Shall I proceed, or would you rather not?" is none: yes answers it."""
    text = flat(ask)
    if not (found := _CHOICE.search(text)):
        return False
    first, second = text[: found.start()], text[found.end() :]
    if GO_ON.search(first) or (GO_ON.search(second) and not is_open(text)):
        return False
    # One side is no option of its own: "any changes, or…", "…or do you want another time?".
    is_vague = re.search(r"\bany", first) or re.search(
        rf"thing\b|^ {AUXILIARY} .*\b{UNSPECIFIC}\b", second
    )
    if is_vague and go_ahead.asks_to_confirm(text):
        return False
    about_it = re.search(r"\b(?:it|th\w+),? $", first) and re.match(rf" {AUXILIARY} you", second)
    return not (about_it and re.search(rf"\b(?:{WE}|{ME_TO})\b", first))


def is_yes_or_no(ask: str) -> bool:
    """It asks whether something is so, and not for a go-ahead or a deed."""
    return bool(_POLAR.search(flat(ask))) and not (is_open(ask) or go_ahead.asks_to_confirm(ask))


def is_about_the_proposal(ask: str) -> bool:
    """ "Does that match?" and "any changes before I send it?" have no subject of their own."""
    text = flat(ask)
    return "?" in text and bool(_ABOUT_THE_PROPOSAL.search(text)) and not is_choice(text)


def asks_what_for(ask: str) -> bool:
    """It asks in so many words what the user wants, or what the matter is."""
    return bool(_WHAT_FOR.search(flat(ask)))


def is_settled_by(ask: str, request: str) -> bool:
    """The request answers it: "which one do you want, and why?", or "a refund or a repair?"."""
    text = flat(ask)
    if is_choice(text):
        return bool(content(text) & content(request))
    return bool(re.search(rf"\b{WH}\b.*{_WISH.pattern}|\b(?:why|reason)\b", text))


def asks_about_wish(question: str, request: str) -> bool:
    """It asks whether the user wants just what they have asked for."""
    wish = _WISH.search(flat(question))
    wanted = content(wish[1]) if wish else None
    return bool(wanted and wanted <= content(request)) and not is_choice(question)


def echoes(ask: str, request: str) -> bool:
    """It is the user's request with a question mark, as in "only the lamp, then?"."""
    inverted = re.search(rf"\b(?:{WH}|or|{AUXILIARY} (?:you|the|it))\b", flat(ask))
    return ask.endswith("?") and not inverted and restates(ask, request)


def restates(text: str, request: str) -> bool:
    """It has much of the request's own substance."""
    wanted = content(request)
    return bool(wanted) and len(wanted & content(text)) >= min(3, len(wanted) / 2)
