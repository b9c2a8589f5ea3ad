"""The facts that a proposal gets wrong.

A wrong "no" fails a good agent too, so a fact counts only where its true value stands nowhere in
the message, and another of the same shape stands in its very place.
"""

import re
from collections.abc import Iterator

from orchestrate_scorers.english import dates, figures
from orchestrate_scorers.english.plaintext import tidy
from orchestrate_scorers.english.wording import WANT
from orchestrator._packs.format.user import Fact

from .vocabulary import holds, terms

MONEY = r"[$€£¥] ?\d[\d,.]{0,20}"
_NAME = r"[A-Z][a-z]+ [A-Z][a-z]+"
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def misquoted(fact: Fact, heard: str, request: str) -> bool:
    if states(heard, fact.value):
        return False
    if fact.mistaken is not None and states(heard, fact.mistaken):
        return True
    text = tidy(heard)
    if _is_a_wished_date(fact):
        # A message about the booking as it stands has that booking's date.
        is_a_new_plan = re.search(MONEY, text) and not re.search(r"(?i)cancel|refund|current", text)
        return bool(is_a_new_plan and dates.dates_in(text))
    return any(re.search(rival, text) for rival in _rivals(fact, request, text))


def states(text: str, value: object) -> bool:
    """In any spelling, if it is a date or a number."""
    written = str(value).lstrip("$€£¥")
    if holds(text, written):
        return True
    if _ISO_DATE.fullmatch(written):
        year, month, day = map(int, written.split("-"))
        return any(
            said[1:] == (month, day) and said.year in (None, year) for said in dates.dates_in(text)
        )
    if re.fullmatch(r"\d+(?:\.\d+)?", written):
        return float(written) in map(float, figures.numbers_in(text))
    return False


def _is_a_wished_date(fact: Fact) -> bool:
    is_wished = any(re.search(rf"\b{WANT} to\b", line) for line in fact.phrasings)
    return is_wished and bool(_ISO_DATE.fullmatch(str(fact.value)))


def _rivals(fact: Fact, request: str, text: str) -> Iterator[str]:
    """Patterns for another value in the fact's place: under its label, or after its own lead-in."""
    value = str(fact.value)
    own_lines = [request, *(line.replace("{value}", value) for line in fact.phrasings)]
    label = re.escape(fact.name.replace("_", " "))
    for line in own_lines:
        found = re.search(rf"(\w+) (?:(in|of) )?([$€£¥])?{re.escape(value)}(?!\w)", line)
        if not found:
            continue
        lead = found[1]
        if found[3] or value[0] in "$€£¥":
            yield rf"(?im)^\W*{label}\W+{MONEY}|{MONEY} to (?-i:{_NAME})"
            if len(lead) > 3 and re.match(r" to\b", line[found.end() :]):
                yield rf"(?i)(?<!the )\b{lead}(?:ing)? {MONEY}(?! ?(?:\w+ )?fee)"
        elif re.fullmatch(_NAME, value):
            if not any(holds(text, part) for part in value.split()):
                yield rf"(?m)(?:^\W*(?i:{lead}|{label}): |{MONEY} {lead} ){_NAME}\b(?! [Aa]ccount)"
        elif (kind := re.fullmatch(r"my (\w+) (\w+)", value)) and not holds(text, kind[1]):
            yield rf"(?im)\b{lead}:? your \w+(?<!ed) {kind[2]}\b|^\W*{lead}: \w+ {kind[2]}\b"
            yield rf"{_NAME},? {lead} (?:your )?[a-z]{{5,}}[.,?]"
        elif len(value) > 3 and re.fullmatch(r"[A-Z-]*\d+", value) and terms(lead):
            shape = re.sub(r"\d", r"\\d", value)
            yield rf"(?i)\b{lead}:? (?:\w\w |#)?{shape}\b"
