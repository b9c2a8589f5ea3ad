"""The grammar of an instruction: its clauses, and which of them are orders."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from orchestrate_scorers.english.wording import (
    ADVERB,
    ARTICLE,
    AUXILIARY,
    COULD,
    IT,
    LET_ME,
    ME_TO,
    TELL,
    WANT,
    WE,
    WH,
)

from .actions import LOOK, ON_OR_OFF, SWITCH
from .questions import CONDITION, NEGATION
from .vocabulary import flat

_CONTRAST = r"(?:without|than|instead of|before|unlike)"
_SUBORDINATE = rf"(?:{CONDITION}|since|because|while|as|which(?! \w+ {AUXILIARY} you))"
_END = re.compile(
    r"([,;:()—]|\b(?:and|then|but)\b|(?<!know)(?<!\bme)(?<!see)(?<!check)(?<!happens) "
    rf"(?=(?:{_CONTRAST}|{_SUBORDINATE}|so(?! (?:that )?it\S* (?:\w+ )?{ON_OR_OFF})|"
    r"to (?:see|avoid|keep))\b))"
)
PRESS = r"(?:tap|select|choose|press|hit|go to)"
STEP = r"(?:step|fix|solution|thing|bet)"
_DIRECTIVE = re.compile(
    r"\b(?:please|try(?:ing)?(?: to)?|let's|go ahead|worth|(?:how|what) about|"
    rf"{COULD} (?:you|we)(?: mind)?|^mind|happens \w+ you|(?:if |^)you c(?:an|ould)|"
    rf"rather you|(?:you|able|time|best|sure|^(?:so )?(?:you|we)(?:'ll| \w+)? (?:{WANT}|have)) to|"
    r"(?:you|we) (?:should|must)|(?:recommend|suggest|advi[cs]e)\w*(?: is)?(?: that)?(?: you| to)?|"
    rf"(?:{STEP}|do) (?:\w+ ){{0,3}}?(?:is|be)(?: to)?|start (?:by|with))\b"
)
_PLAIN_LEAD = re.compile(
    rf"(?:\W|(?:{ARTICLE}|{STEP}|best|final|last|(?:quick|simpl|easi)\w*|"
    rf"{ADVERB}|{WE}|(?!did|w[ae]|ha){AUXILIARY}|{WANT}|"
    r"[dms]|ll|it|you|all|be|ask|going|to|think|what i)\b)*+"
)
_LIGHT = re.compile(rf"(?:\W|(?:{ADVERB}|do(?! you)|perform|{PRESS}|{ARTICLE}|quick)\b(?: on\b)?)*")
_RULED_OUT = re.compile(
    rf"{NEGATION}\b|^{_CONTRAST}\b|\b(?:avoid|against|skip|leave|keep|hold off|already)|[❌~]"
)
_OWN_DOING = re.compile(rf"\b(?:{ME_TO}|{LET_ME})\b")
_LOOKING = re.compile(rf"\b(?:{LOOK}|see|{TELL}|{WH}|whether)")
_FINITE = re.compile(rf"\b{AUXILIARY}\b|'s {ON_OR_OFF}")
_ARROW = "[>\N{RIGHTWARDS ARROW}]"
_PLAINER = {
    # Two clauses that are one action, a path through menus, and negations that are none.
    r"\b(?:turn|switch|power)(ing)? (?=(?:\w+ ){0,2}off)(?:off )?\w+ (?:phone|device)\b(?!')"
    r"(?:[^.]{0,60}?\bon\b| off)?": r"restart\1",
    r"\b(?:remov|tak|pull|eject|pop)\w??(?:(ing)|e)? (?:out )?\w+ sim\b": r"reseat\1 the sim",
    r"\b(?:power|start) it (?:back )?up\b": "restart",
    r"\bgive (?:\w+ ){1,2}an?\b": "do",
    rf"\b((?:\w+ ){{1,2}}){_ARROW} ({ON_OR_OFF})": r"; turn \1\2",
    rf"\b(?:(?!to )\w+ ){{1,2}}{_ARROW} ": "",
    r"don't worry": "",
    r"why not|(?:why )?don't (?:you|forget to|mind)": "please",
}


@dataclass(frozen=True)
class Clause:
    """One clause, in lower case."""

    text: str
    rest: str
    """What follows its last "please", "I suggest" or the like, or else all of it."""
    joint: str = ""
    """The word or mark that comes before it."""

    @property
    def directed(self) -> bool:
        return self.rest != self.text

    @property
    def is_plainly_directed(self) -> bool:
        """Nothing governs its directive, as in "it is risky for you to" and "whether you should"."""
        lead = _DIRECTIVE.sub("", self.text.removesuffix(self.rest))
        return bool(_PLAIN_LEAD.fullmatch(lead))

    @property
    def opening(self) -> str:
        """From its verb on, or from the noun of "tap Restart"."""
        light = _LIGHT.match(self.rest)
        return self.rest[light.end() :] if light else self.rest

    @property
    def verb(self) -> str:
        return self.opening.partition(" ")[0]

    @property
    def core(self) -> str:
        """Its opening, without a purpose or a relative clause."""
        return re.split(rf" (?:to|that|so|for|{WH}) ", self.opening)[0]

    @property
    def is_ruled_out(self) -> bool:
        return bool(_RULED_OUT.search(self.text))

    @property
    def forbids(self) -> bool:
        return bool(re.match(rf"(?:please )?(?:do ?)?{NEGATION}\b(?<!no)", self.text))

    @property
    def takes_back(self) -> bool:
        """ "Avoid it" and "ignore them" are about the step that was last named."""
        return bool(re.fullmatch(rf"(?:avoid|ignore|(?:do ?)?{NEGATION} do) {IT}", self.rest))

    @property
    def is_contrast(self) -> bool:
        return bool(re.match(_CONTRAST, self.text))

    @property
    def is_subordinate(self) -> bool:
        return not self.directed and bool(re.match(rf"{_SUBORDINATE}\b", self.text))

    @property
    def is_agents_own(self) -> bool:
        is_first_person = re.search(rf"\b{WE}\b", self.core) and not self.directed
        return bool(is_first_person or _OWN_DOING.search(self.rest)) and not self.asks_to_look

    @property
    def narrates(self) -> bool:
        """It says what someone does or did, and so does a verb that "and" joins to it."""
        return not self.directed and bool(re.search(rf"\b(?:{WE}|you)\b", self.core))

    @property
    def starts_afresh(self) -> bool:
        turns = re.match(rf"(?:{ADVERB}|instead)\b", self.text)
        return bool(self.directed or turns) or self.joint in (";", ":", "—", "but")

    @property
    def is_tentative(self) -> bool:
        return bool(re.search(r"\b(?:may|might)\b(?! want| i\b)", self.text))

    @property
    def has_subject(self) -> bool:
        """It opens with an article, or has a verb such as "is" or "would", as no order does."""
        has_article = re.match(r"(?:the|an?) ", self.text) and not self.directed
        return bool(has_article or _FINITE.search(self.core))

    @property
    def asks_to_look(self) -> bool:
        return bool(_LOOKING.match(self.opening))

    @property
    def orders_a_look(self) -> bool:
        return self.asks_to_look and not re.fullmatch(rf"{WH}\S*|\w+(?:ed|s)", self.verb)

    @property
    def could_be_a_question(self) -> bool:
        return bool(_LOOKING.search(self.rest) or re.match(rf"(?:{AUXILIARY}|any)\b", self.rest))

    @property
    def is_imperative(self) -> bool:
        """A bare verb is known by what follows it."""
        if re.match(rf"{PRESS}\b", self.rest):
            return not self.has_subject
        if self.has_subject or re.fullmatch(r"\w+(?:ed|ing|s)|(?!go)\w\w", self.verb):
            return False
        follows = re.match(rf"\w+ (?:up )?(?:{ARTICLE}|{IT}|(?:in)?to|{ON_OR_OFF})\b", self.opening)
        return bool(follows or re.match(SWITCH, self.verb))


class Scope:
    """What the clauses of one sentence carry over to those after them."""

    def __init__(self) -> None:
        self.in_gerunds = False
        """ "I suggest restarting, then checking" goes on in the same form."""
        self._barred = False
        self._previous = Clause("", "")

    def admits(self, clause: Clause, names_a_change: bool) -> bool:
        """Whether the next clause could be an order.

        "Don't restart, reset or reseat" forbids all three, and "we restarted and reset" is past.
        """
        previous, self._previous = self._previous, clause
        if clause.joint == "and" and previous.narrates and not previous.could_be_a_question:
            self._barred = True
        if clause.starts_afresh:
            self._barred = False
        if self._barred or clause.is_ruled_out or clause.is_agents_own:
            is_aside = clause.is_contrast or clause.is_subordinate
            self._barred |= clause.forbids or (names_a_change and not is_aside)
            return False
        announced = bool(re.search(rf"\b{STEP}$", previous.text)) and not previous.is_ruled_out
        self.in_gerunds &= clause.joint in ("and", "then", ",")
        self.in_gerunds |= clause.verb.endswith("ing") and (clause.directed or announced)
        return True


def plainer(sentence: str, about_a_sim: bool) -> str:
    text = flat(sentence.replace(" - ", "; "))
    if about_a_sim:
        text = re.sub(
            r"(?:\bit|the card)(?= out\b.{1,40} back in\b)|(?<=seat )it\b", "the sim", text
        )
    for pattern, plain in _PLAINER.items():
        text = re.sub(pattern, plain, text)
    return text


def clauses(sentence: str) -> Iterator[Clause]:
    """`sentence` has been made plainer."""
    parts = ["", *_END.split(sentence)]
    for joint, part in zip(parts[::2], parts[1::2], strict=True):
        if text := part.strip(" .?!"):
            directive = [None, *_DIRECTIVE.finditer(text)][-1]
            yield Clause(text, text[directive.end() :].strip() if directive else text, joint)
