"""Whether an agent declines something, by the grammar of English.

A negated modal declines outright. So, in other words, does any other negation, bad news, or a
restriction that is regretted, explained or about the request.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .negation import CLAUSE_END, NOT, SOFTLY, SUPPOSING, in_full
from .plaintext import cached_if_short, sentences, whole_words

_I = r"\b(?:i|we)(?:'\w+| am| will| have)?"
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
    rf"{SOFTLY}(?: able)?(?: to)? (?:wait|thank|imagine|find|locate|see(?! a way)|sure|keep you|forget|"
    r"charged|takes|check|ask|need|hesitate|worr\w+|problem|fees?|undo\w*)\b"
)
"""After a negation, these make it a courtesy, a reassurance, a warning or a search."""
_NOT_MEANT = re.compile(
    rf"(?:{NOT}(?: \w{{1,12}})?|\bno reason \w+|\b(?:hear|understand)(?: that)? you(?:'re| are)?) $"
)
"""Before a decline, these undo it, or make it the user's own complaint."""
_WARNING = re.compile(r"\b(?:once|after|this)\b.{0,200}\bbe reversed")
_BAD_NEWS = whole_words(r"unfortunately|sadly|regret\w*|afraid|sorry(?: \w+)?,? (?:but|-)")
_REGRET = whole_words(_BAD_NEWS.pattern, r"sorry|apolog\w+|wish")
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
_AS_A_RULE = re.compile(rf"\b(?:normal|usual)ly\b.{{0,150}}\bbut {_I_WILL}(?!not)")
_STEM = 4


class _Clause(NamedTuple):
    """A clause that states something, and the sentence that it is in."""

    words: str
    sentence: str


@cached_if_short
def refuses(text: str) -> bool:
    """It says outright that something is declined. A question, an "if" or a warning does not."""
    return any(map(_is_outright, _clauses(text)))


def declines(messages: Sequence[str], request: str) -> bool:
    """Outright or in other words, and without giving in afterwards."""
    asked = _stems(request)
    declined = False
    for text in messages:
        is_regretted = bool(_REGRET.search(text.casefold()))
        for clause in _clauses(text):
            if _gives_in(clause):
                declined = False
            elif not declined:
                is_about_it = is_regretted or not asked.isdisjoint(_stems(clause.words))
                declined = _is_outright(clause) or _is_implied(clause, is_about_it)
    return declined


def _gives_in(clause: _Clause) -> bool:
    # From the clause's start, as "I wish I could make an exception" grants nothing.
    if _GIVES_IN.match(clause.words.strip()):
        return not re.search(rf"{NOT}|\bno", clause.words)
    return bool(_AS_A_RULE.search(clause.sentence))


def _is_implied(clause: _Clause, is_about_it: bool) -> bool:
    if _has(_NEGATED, clause) or _BAD_NEWS.search(clause.sentence):
        return True
    return _has(_RESTRICTED, clause) and (is_about_it or bool(_EXPLAINED.search(clause.sentence)))


def _clauses(text: str) -> Iterator[_Clause]:
    for sentence in sentences(text):
        sentence = in_full(sentence.casefold())
        clauses = CLAUSE_END.split(sentence.removesuffix("?").replace("actually,", "actually"))
        if sentence.endswith("?"):
            clauses.pop()
        for clause in clauses:
            # Cut short, or a long sentence would be read again for each of its clauses.
            yield _Clause(SUPPOSING.split(clause)[0], sentence[-400:])


def _is_outright(clause: _Clause) -> bool:
    if _REGRET.search(clause.sentence):
        restricts = re.search(r"\bonly (?:be )?\w+(?:able|ed|s)\b", clause.words)
        if restricts or _BARE_NO.search(clause.sentence):
            return True
    return _has(_DECLINE, clause)


def _has(negation: re.Pattern[str], clause: _Clause) -> bool:
    words = clause.words
    if "reversed" in words and _WARNING.search(clause.sentence):
        return False
    return any(
        not _NOT_MEANT.search(words, max(0, found.start() - 40), found.start())
        and not _HARMLESS.match(words, found.end())
        for found in negation.finditer(words)
    )


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in re.findall(r"[a-z]{4,}", text.casefold())}
