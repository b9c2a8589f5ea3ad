"""What a sentence reports as done, or as not done. It goes by grammar, and knows no verb."""

import bisect
import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .grammar import ALSO, AND, BEEN, BUT, CAN, HAS, IN_LY, IS, PRONOUN, SPEAKER, WAS, WILL
from .negation import NOT
from .stems import IRREGULAR, stem

_REGULAR = r"[a-z]{2,20}(?<!e)ed"
_PARTICIPLE = rf"(?:[a-z]{{2,9}}-)?({_REGULAR}|(?:re)?(?:{'|'.join(IRREGULAR)}))(?![\w-])"
_LATELY = rf"(?:now|just|{IN_LY})"
_ADVERB = rf"(?:{_LATELY}|{NOT}|{ALSO}|already|all|both|however|\w+ ahead {AND})"
_ADVERBS = rf"(?:,? {_ADVERB}\b,?){{0,3}}"
_BE = rf"(?:{IS}|{WAS})"
_COULD_NOT = rf"(?:{CAN}| did) {NOT}"


class Voice(enum.Enum):
    """How surely the words make it the speaker's own finished work."""

    OWN = enum.auto()
    """"I've sent it"."""
    PASSIVE = enum.auto()
    """"It has been sent", "we sent it": perhaps by somebody else, and long ago."""
    STATE = enum.auto()
    """"It is sent", "it was sent", "Sent": perhaps a rule, or part of a proposal."""
    FUTURE = enum.auto()
    """"It will be sent"."""


# Each has one group, for the verb. It is empty where the words only say how something went.
_FORMS = [
    (Voice.OWN, rf"{SPEAKER}{HAS}?{_ADVERBS} {_PARTICIPLE}"),
    (Voice.OWN, rf"{SPEAKER}(?:(?:'m| \w+){_ADVERBS} \w*able to|{_COULD_NOT}) (\w+)"),
    (Voice.PASSIVE, rf"(?:{HAS}{_ADVERBS}{BEEN}|{_BE}|{_COULD_NOT} be){_ADVERBS} {_PARTICIPLE}"),
    (Voice.PASSIVE, rf"(?:{HAS}|{_COULD_NOT})?{_ADVERBS} (?:went|go|gone) through()"),
    (Voice.PASSIVE, rf"{_BE}{_ADVERBS} (?:complete|done|\w*successful|on \w+ way)\b()"),
    (Voice.PASSIVE, rf"{HAS}? failed\b()"),
    (Voice.FUTURE, rf"{WILL}{_ADVERBS} be {_PARTICIPLE}"),
    (Voice.STATE, rf"(?<=\d) {_PARTICIPLE}"),
    (
        Voice.STATE,
        rf"(?:^\W*|(?<=[,;:] )|(?<= - )|(?<=\b{AND} ))(?:{_LATELY} |{ALSO} )?{_PARTICIPLE}",
    ),
]
_REPORTS = re.compile("|".join(form for _, form in _FORMS))
# An id between commas belongs to the noun before it.
_PHRASE_END = re.compile(rf"[,;:] (?![a-z-]+\d+[,.])| - |\||\b(?:{AND}|{BUT}|{NOT})\b(?!-)")
_ASIDE = re.compile(r"\([^()]{0,120}\)")
_DENIES = re.compile(rf"{NOT}\b|\bun[as]")
_WENT_WRONG = re.compile(r"(?:failed|declined|rejected)$")
_NONE = re.compile(r"\s*no(?:thing)?\b")
_RECENT = re.compile(rf"{BEEN}|\b{_LATELY} ")
_IN_VAIN = re.compile(r"able |could ")
_GET_IT_DONE = re.compile(rf".* {_PARTICIPLE}\W*$")
_EARLIER_VERB = re.compile(rf" {_REGULAR}\b.* {AND}\b")
_IS_A_CLAUSE = re.compile(rf"(?:{_BE}|{HAS}|{SPEAKER}|\b{PRONOUN}|{_REGULAR})\b")
_JOINED_NOUN = re.compile(rf"(?:^|[,;:] )([^,;:]+) {AND}$")
_REACH = 160


@dataclass(frozen=True)
class Report:
    """One verb, and what it was done to."""

    verb: str
    """Its stem. Empty for "it went through" and "it failed"."""
    voice: Voice
    denied: bool
    thing: slice
    """The place of the object, or of a passive's subject, with what hangs on it."""
    rest: slice
    """The place of what follows the verb."""
    joined: bool
    """It is a further verb of the report before it: "... and sent a letter"."""
    span: slice
    """The place of the whole phrase."""
    words: str
    """The verb with its helpers."""

    @property
    def is_recent(self) -> bool:
        """It "has been" done, or is "now"."""
        return self.voice is not Voice.FUTURE and bool(_RECENT.search(self.words))

    @property
    def is_failure(self) -> bool:
        """It was tried in vain, which is more than that it was not done."""
        return self.denied and (not self.verb or bool(_IN_VAIN.search(self.words)))


def may_report(text: str) -> bool:
    """A quick look at a plain sentence."""
    return bool(_REPORTS.search(text))


def reports_in(text: str) -> Iterator[Report]:
    """Of a plain sentence with "not" written out."""
    without_asides = _ASIDE.sub(lambda aside: "_" * len(aside[0]), text)
    ends = [end.span() for end in _PHRASE_END.finditer(without_asides)]
    last: Report | None = None
    for found in _REPORTS.finditer(text):
        after = bisect.bisect_left(ends, found.end(), key=lambda end: end[0])
        stop = ends[after][0] if after < len(ends) else len(text)
        rest = slice(found.end(), min(stop, found.end() + _REACH))
        last = _report(found, _subject(found, ends, last), rest, last)
        yield last


def _subject(found: re.Match[str], ends: list[tuple[int, int]], last: Report | None) -> slice:
    text, stop = found.string, found.start()
    before = bisect.bisect_right(ends, stop + 1, key=lambda end: end[1])
    start = min(ends[before - 1][1], stop) if before else 0
    # "It timed out and failed", "your booking, the old one, was cancelled"
    if not text[start:stop].strip():
        if last:
            return last.thing
        start = max(0, stop - _REACH)
        stop = verb.start() if (verb := _EARLIER_VERB.search(text, start, stop)) else stop
    # "The lamp and the rug have been refunded"
    joined = _JOINED_NOUN.search(text, max(0, start - _REACH), start)
    if joined and not _IS_A_CLAUSE.search(joined[1]):
        start = joined.start(1)
    # "I can confirm that it has been sent"
    return slice(max(start, stop - _REACH, text.rfind(" that ", start, stop)), stop)


def _report(found: re.Match[str], subject: slice, rest: slice, last: Report | None) -> Report:
    text, words, form = found.string, found[0], (found.lastindex or 1) - 1
    voice, verb = _FORMS[form][0], found[form + 1]
    denied = bool(_DENIES.search(words.removesuffix(verb)))
    thing, joined = subject, False
    if voice is Voice.OWN:
        thing = rest
        if words.startswith("we"):
            voice = Voice.PASSIVE
        if verb == "get" and (done := _GET_IT_DONE.match(text[rest])):
            verb = done[1]
    elif form == len(_FORMS) - 1:
        thing = rest
        if last:
            # In "it was opened and closed", both verbs have the one subject.
            thing = rest if last.thing == last.rest else last.thing
            voice, denied, joined = last.voice, denied or last.denied, True
    elif verb and re.match(_BE, words) and not _RECENT.search(words):
        voice = Voice.STATE
    if voice is not Voice.OWN and _WENT_WRONG.search(words):
        verb, denied = "", not denied
    if _NONE.match(text[thing]):
        denied = True
    span = slice(found.start() if joined else min(thing.start, found.start()), rest.stop)
    return Report(verb and stem(verb), voice, denied, thing, rest, joined, span, words)
