"""Reduces English to terms, so that two wordings of one thing compare equal."""

import functools
import re

_SAME = {
    "id": r"ids?|identifiers?|numbers?|references?|refs?|codes?|locator",
    "birthdate": r"dates? of birth|birth ?dates?|birthday|dob|born",
    "email": r"e ?mail(?: address(?:es)?)?",
    "phone": r"(?:mobile |cell ?|tele)?phone|(?:mobile|cell|contact)(?= number)|device|handset",
    "zip": r"zip(?: ?code)?|post(?:al)? ?code",
    "booking": r"reservations?|bookings?|pnr|confirmation(?= (?:number|code|id|reference))",
    "order": r"purchase(?= (?:number|id))",
    "amount": r"how much|sum",
    "reason": r"why|what(?:'s| is| was| went) wrong|what happened",
    "surname": r"(?:last|family) name",
    "ssn": r"social security(?: number)?",
    "pin": r"pin (?:code|number)|passcode",
    "four": r"4",
    "recipient": r"payee|beneficiary",
    "restart": r"reboot\w*|power cycle",
    "reseat": r"re ?seat\w*|re ?insert\w*",
    "airplane": r"(?:airplane|aeroplane|flight) mode",
    "roaming": r"data roaming",
    "saver": r"(?:data sav(?:er|ing)|low data)(?: mode)?",
    "data": r"(?:mobile|cellular) data",
    "wifi": r"wi fi",
    "sim": r"sim card",
    "prefer": r"prefer\w+",
    "bag": r"baggage|luggage",
    "cancel": r"cancel\w+",
}
_ANY_SAME = re.compile("|".join(rf"(?P<{term}>\b(?:{ways})\b)" for term, ways in _SAME.items()))
_FILLER = frozenset(
    re.findall(r"\w+", "a an the your my our their of to for is are be please you i it s do that")
)


def flat(text: str) -> str:
    """Lower case, with no Markdown emphasis and no joined words."""
    text = text.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(re.sub(r"[*_`\-\N{NON-BREAKING HYPHEN}]", " ", text).split())


@functools.lru_cache(maxsize=1024)  # Each of a task's phrases is asked for on every turn.
def terms(text: str) -> frozenset[str]:
    text = _ANY_SAME.sub(lambda found: found.lastgroup or "", flat(text))
    return frozenset(_stem(word) for word in re.findall(r"\w+", text) if word not in _FILLER)


def holds(text: str, value: object) -> bool:
    """The value stands in the text as a whole word or number."""
    wanted = re.escape(flat(str(value)))
    return bool(wanted and re.search(rf"(?<!\w){wanted}(?!\w)", flat(text)))


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$", "", word)
