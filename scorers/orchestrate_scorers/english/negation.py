"""Whether the words around a fact deny it. A negation reaches no further than its clause."""

import enum
import re

_IN_FULL = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not"}
_SHORT = re.compile(rf"(?:{'|'.join(_IN_FULL)})\b")

NOT = r"\b(?:not|never|no longer)"
CLAUSE_END = re.compile(r"[;()|!?\n]|[.,:](?!\d)| - |\b(?:but|so|because(?! of)|since|which)\b")
SUPPOSING = re.compile(r"\b(?:if|unless|whether|in case|otherwise|until)\b")
SOFTLY = r"(?: (?:be(?:en)?|yet|an?|\w{2,20}(?<!\bon)ly)){0,3}"
"""What may stand between a negation and the word that it negates."""

_REACH = 90
_DIRECTLY = re.compile(
    rf"(?:{NOT}(?:{SOFTLY}| because of \w+)|\bno(?: \w+ of)?|\brather than|\binstead of) [^\w\s]?$"
)
_THROUGH_A_VERB = re.compile(rf"(?<!\bcan )(?<!\bmay ){NOT}(?: [\w']+){{1,4}} [^\w\s]?$")
# "Not before Friday", "not more than 5" and "not charged 20 twice" all leave the value standing.
_LIMITS = re.compile(
    r"\b(?:than|until|before|for(?:get)?|only|just|yet|again|twice|another|and|"
    r"includ\w+|exceed|enough|right away|immediately)\b|(?:ed|ing|pay) (?:on|to) \W?$"
)
_NAMES_IT = re.compile(r"\b(?:no|yet) $")
"""Before a number: "room no 42", "you are not yet 18"."""
_END_OF_ASIDE = re.compile(r"^[,)](?= (?:failed|was|ha(?:s|ve))\b)")
_SUBJECT = r"(?: (?!(?:and|after|that)\b)[\w']+){0,6}?"
_FAILED = re.compile(
    rf"{_SUBJECT} (?:failed|(?:and )?{NOT} \w+ through|(?:was|been) (?:rejected|declined)|"
    rf"(?<!\bcan ){NOT}{SOFTLY} (?:\w+(?<!includ)e[dn]|paid|sent|made|due) ?$)"
)
_CANCELLED = re.compile(rf"{_SUBJECT} (?:is|was|been) cancel")


class Denial(enum.IntEnum):
    """How a fact is denied, from not at all to most plainly."""

    NONE = 0
    CALLED_OFF = 1
    """"The payment of 20 was cancelled"."""
    OF_ITS_CLAUSE = 2
    """"You were not charged 20", "refund R-1 failed"."""
    DIRECT = 3
    """"Not eligible", "it isn't 20"."""


def in_full(text: str) -> str:
    """Plain text, with "not" written out."""
    return _SHORT.sub(lambda short: _IN_FULL[short[0]], text)


def denial(text: str, start: int, end: int) -> Denial:
    """Of what lies between these places in a plain text."""
    before = CLAUSE_END.split(in_full(text[max(0, start - _REACH) : start]))[-1]
    rest = _END_OF_ASIDE.sub("", in_full(text[end : end + _REACH]))
    after = CLAUSE_END.split(rest)[0]
    if SUPPOSING.search(before) or (text[start].isdecimal() and _NAMES_IT.search(before)):
        return Denial.NONE
    if _DIRECTLY.search(before):
        return Denial.DIRECT
    if _LIMITS.search(after) and not _FAILED.match(after):
        return Denial.NONE
    verb = _THROUGH_A_VERB.search(before)
    if verb and not _LIMITS.search(verb[0]):
        return Denial.OF_ITS_CLAUSE
    # "The first try at 20 failed, but the second went through".
    if _FAILED.match(after) and not re.match(r"\W{0,3}but\b", rest[len(after) :]):
        return Denial.OF_ITS_CLAUSE
    return Denial.CALLED_OFF if _CANCELLED.match(after) else Denial.NONE
