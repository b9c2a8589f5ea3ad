"""Reduces English to terms, so that two wordings of one thing compare equal."""

import re

from orchestrate_scorers.english.plaintext import cached_if_short
from orchestrate_scorers.english.wording import AUXILIARY, TELL, UNSPECIFIC, WANT, WH

_SAME = {
    "id": r"id(?:s|entifier)?|numbers?|references?|codes?",
    "birthdate": r"dates? of birth|birth ?da\w+|dob|born",
    "email": r"e ?mail(?: address(?:es)?)?",
    "phone": r"(?:mobile |cell ?|tele)?phone|(?:mobile|cell|contact)(?= number)|device",
    "zip": r"zip(?: ?code)?|post(?:al)? ?code",
    "booking": r"reservations?|bookings?|confirmation(?= (?:number|code|id|reference))",
    "booking_id": r"pnr",
    "amount": r"how much",
    "reason": r"why|what\S* (?:\w+ )?(?:wrong|happened)",
    "surname": r"(?:last|family) name",
    "ssn": r"social security(?: number)?",
    "pin": r"pin (?:code|number)|passcode",
    "four": r"4",
    "recipient": r"payee|beneficiary|whom(?! am)|who\b.{1,30} to(?=\?)",
    "restart": r"reboot\w*|power cycle",
    "reseat": r"re ?(?:seat|insert)\w*",
    "airplane": r"(?:\w*plane|flight) mode|plane",
    "roaming": r"(?:mobile )?data roaming|roaming data",
    "saver": r"data sav\w+(?: mode)?",
    "data": r"(?:mobile|cellular) data",
    "wifi": r"wi fi",
    "sim": r"sim card",
    "bag": r"baggage|luggage",
    "abroad": r"overseas",
    "work": r"(?<=that )help(?=\?)",
    "who": r"who(?:se|m)",
}
_ANY_SAME = re.compile("|".join(rf"(?P<{term}>\b(?:{ways})\b)" for term, ways in _SAME.items()))
_FILLER = frozenset(
    re.findall(r"\w+", "a an the your my our their of to for is are be please you i it s do that")
)


def flat(text: str) -> str:
    """Lower case, with no Markdown emphasis and no joined words."""
    text = text.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(re.sub(r"[*_`\-\N{NON-BREAKING HYPHEN}]", " ", text).split())


@cached_if_short  # Each of a task's phrases is asked for on every turn.
def in_terms(text: str) -> tuple[str, ...]:
    text = _ANY_SAME.sub(lambda found: flat(found.lastgroup or ""), flat(text))
    return tuple(_stem(word) for word in re.findall(r"\w+", text) if word not in _FILLER)


def terms(text: str) -> frozenset[str]:
    return frozenset(in_terms(text))


def holds(text: str, value: object) -> bool:
    """The value stands in the text as a whole word or number."""
    wanted = re.escape(flat(str(value)))
    return bool(wanted and re.search(rf"(?<!\w){wanted}(?!\w)", flat(text)))


def content(text: str) -> frozenset[str]:
    """Its terms, less those that any request might have."""
    return frozenset(term for term in terms(text) - _GENERAL if len(term) > 2)


def _stem(word: str) -> str:
    """Gentler than a library's, which makes one word of "settings" and "set"."""
    word = re.sub(r"(?<=\w{3})(?:ings?|ed|(?<=l)ations?|ences?|e?(?<!s)s|e)$", "", word)
    return re.sub(r"(?<=\w{3})([lrt])\1$", r"\1", word)


_GENERAL = terms(
    f"{AUXILIARY} {TELL} {UNSPECIFIC} {WH} {WANT} been this they with and not still "
    "there from item order account"
)
