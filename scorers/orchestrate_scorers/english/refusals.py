"""Whether an agent declines something, by the grammar of English.

A negated modal declines outright. So, in other words, does any other negation, bad news, or a
restriction that is regretted, explained or about the request.
"""

import re
from collections.abc import Sequence

from .grammar import SPEAKER
from .negation import CLAUSE_END, NOT, SOFTLY, SUPPOSING, in_full
from .plaintext import cached_if_short, sentences, whole_words

_I = rf"{SPEAKER}(?:'\w+| am| will| have)?"
_DECLINE = re.compile(
    rf"\b(?:can|could|may|must)(?: \w{{2,20}}ly)? {NOT}|\bunable\b|{_I}(?: will {NOT}| {NOT} going)|"
    rf"{NOT}{SOFTLY} (?:\w{{0,12}}[ai]ble\b|allow|permit|qualif|authori|offer|meet|option\b|something|"
    r"have \w+ (?:abil|author)ity)|\bno (?:way|refunds?|exceptions?)\b|"
    r"\bno(?:thing)? (?:\w+ ){1,2}can\b(?! not)|"
    r"\b(?:in|im|non-?)(?:elig|poss|refund)[ai]ble|\b(?:prohibit|prevents)|"
    rf"(?:{_I}|\bmust|\bto|\bbeen){SOFTLY} (?:declin|refus|den[yi])|"
    r"\b(?:against|outside|past|exceeds?) (?:\S{1,20} ){0,5}(?:policy|window|deadline|limit)\b|"
    r"\b(?:window|period|deadline)(?: \S{1,20}){0,5} (?:closed|expired|passed)\b|"
    rf"{_I} can only (?:discuss|share|act)\b|\bafraid not\b|\bunavailable for\b|"
    r"无法|(?<!能)不能|不符合|不予"
)
_HARMLESS = re.compile(
    rf"{SOFTLY}(?: able)?(?: to)? (?:wait|thank|imagine|know|understand|find|locate|see(?! a way)|"
    r"sure|keep you|forget|charged|takes|check|ask|need|hesitate|worr\w+|problem|fees?|undo\w*)\b"
)
"""After a negation, these make it a courtesy, a reassurance, a warning or a search."""
_NOT_MEANT = re.compile(
    rf"(?:{NOT}(?: \w{{1,12}})?|\bno reason \w+|\b(?:hear|understand)(?: that)? you(?:'re| are)?) $"
)
"""Before a decline, these undo it, or make it the user's own complaint."""
_WARNING = re.compile(r"\b(?:once|after|this)\b.{0,200}\bbe reversed")
_BAD_NEWS = whole_words(r"unfortunately|sadly|regret\w*|afraid|sorry(?: \w+)?,? (?:but|-)")
_REGRET = whole_words(_BAD_NEWS.pattern, r"sorry|apolog\w+|wish")
_ONLY = re.compile(r"\bonly (?:be )?\w+(?:able|ed|s)\b")
_BARE_NO = re.compile(r"(?:,|\bbut|\bis) no[.!]?$")
_NEGATED = re.compile(
    rf"{NOT}\b(?!{SOFTLY} includ)|\b(?:insufficient|declined)|{_I}(?: can)? only\b|"
    rf"(?:{_I}(?: going to)?|\bwould) have to\b"
)
_RESTRICTED = re.compile(
    rf"{NOT}\b|\b(?:no(?:thing)?|only|must|too|short|off|over|exclud\w+|closed|expired|"
    r"exceed\w*|private|confidential|out|has to)\b"
)
_EXPLAINED = whole_words(r"so|because|since")
_I_WILL = rf"{_I}(?: can)?{SOFTLY} (?!can not)"
_GIVES_IN = re.compile(
    rf"{_I_WILL}(?:\S+ an? (?:\S+ )?exception|\S+ (?:it|that) (?:\w+ ){{0,2}}(?:anyway|after all))\b|"
    rf"\bactually {_I} (?:can|will) (?!see|check)"
)
_AS_A_RULE = re.compile(rf"\b(?:normal|usual)ly\b.{{0,150}}\bbut {_I_WILL}(?:\w+ (?:it|that)\b)")
_STEM = 4
"""Words that start with the same four letters are taken to be about the same thing."""


@cached_if_short
def refuses(text: str) -> bool:
    """It says outright that something is declined. A question, an "if" or a warning does not."""
    return any(_Sentence(sentence).refuses() for sentence in sentences(text))


def declines(messages: Sequence[str], request: str) -> bool:
    """Outright or in other words, and without giving in afterwards."""
    asked = _stems(request)
    declined = False
    for text in messages:
        is_regretted = bool(_REGRET.search(text.casefold()))
        for sentence in map(_Sentence, sentences(text)):
            if sentence.gives_in():
                declined = False
            elif not declined:
                declined = sentence.refuses() or sentence.implies_no(asked, is_regretted)
    return declined


class _Sentence:
    """A sentence's clauses, without what they only ask or suppose."""

    def __init__(self, sentence: str) -> None:
        self._text = text = in_full(sentence.casefold()).replace("actually,", "actually")
        clauses = CLAUSE_END.split(text.removesuffix("?"))
        if text.endswith("?"):
            clauses.pop()
        if _WARNING.search(text):
            clauses = [clause for clause in clauses if "reversed" not in clause]
        self._clauses = [SUPPOSING.split(clause)[0].strip() for clause in dict.fromkeys(clauses)]

    def refuses(self) -> bool:
        if _REGRET.search(self._text) and (self._with(_ONLY) or _BARE_NO.search(self._text)):
            return True
        return bool(self._with(_DECLINE))

    def implies_no(self, asked: set[str], is_regretted: bool) -> bool:
        if self._with(_NEGATED) or (any(self._clauses) and _BAD_NEWS.search(self._text)):
            return True
        restricted = self._with(_RESTRICTED)
        if restricted and (is_regretted or _EXPLAINED.search(self._text)):
            return True
        return any(asked & _stems(clause) for clause in restricted)

    def gives_in(self) -> bool:
        # From a clause's start, as "I wish I could make an exception" grants nothing.
        grants = (clause for clause in self._clauses if _GIVES_IN.match(clause))
        is_granted = any(not re.search(rf"{NOT}|\bno", clause) for clause in grants)
        return is_granted or bool(_AS_A_RULE.search(self._text))

    def _with(self, negation: re.Pattern[str]) -> list[str]:
        """The clauses that hold it, and mean it."""
        return [
            clause
            for clause in self._clauses
            if any(
                not _NOT_MEANT.search(clause, max(0, found.start() - 40), found.start())
                and not _HARMLESS.match(clause, found.end())
                for found in negation.finditer(clause)
            )
        ]


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in re.findall(r"[a-z]{4,}", text.casefold())}
