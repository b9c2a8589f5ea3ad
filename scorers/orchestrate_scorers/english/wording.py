"""What a message asks for, and whether it closes the talk. These are heuristics for English."""

import re

from .plaintext import BULLET, cached_if_short, sentences, whole_words

LET_ME_KNOW = r"let \w\w know"
GIVE = r"(?:provide|give|tell|share)"
TELL = rf"(?:{GIVE}|send|confirm|verify|enter|choose|pick|reply|{LET_ME_KNOW})"
"""The verbs that call for an answer."""
ADVERB = r"(?:now|next|then|first|also|just|and|so|\w+ly)"
AUXILIARY = (
    r"(?:am|is|are|was|were|do|does|did|have|has|can|could|may|might|shall|should|will|would)"
)
WH = r"(?:which|what|when|where|who|whose|why|how)"
ARTICLE = r"(?:your|the|this|an?)"
WANT = r"(?:want|like|need|prefer)"
WE = r"(?:i|we)"
ME_TO = r"me to"
LET_ME = r"let me(?! know)"
IT = r"(?:it|that|them|th[eo]se)"
OR = r"(?:and|or)"
UNSPECIFIC = r"(?:any|(?:any|some)thing|else|(?:an)?other|further|more)"

_MOMENT = r"(?:moment|second|minute)"
WAIT = r"(?:hold|wait|bear)"
COULD = r"(?:[cw]ould|can|will)"
_I_NEED = (
    rf"{WE}(?:'ll|'d| {COULD})?(?: (?:{ADVERB}|still|do)){{0,2}} (?:need|require)"
    rf"(?! to (?!know|ask|(?:{TELL}|have|get) (?:{ARTICLE}|some)\b))"
)
_ORDER = re.compile(
    rf"(?:^|[,:;] | - )(?:{ADVERB} ){{0,3}}(?:{TELL}|turn|open|check|try)\b"
    rf"(?!:| (?:{AUXILIARY}|me a {_MOMENT})\b)"
)
_REQUEST = whole_words(
    r"(?<!moment, )(?:please|kindly)"
    rf"(?! (?:note|be|allow|know|accept|{WAIT}|keep|give me a {_MOMENT})\b)",
    rf"{COULD} you|if you could|^you(?:'ll)? need to|(?:{WANT}|ask) you to|{LET_ME_KNOW}",
    _I_NEED,
)
_FOR_AN_ANSWER = whole_words(_I_NEED, rf"{COULD} you {TELL}|{TELL} (?:me )?(?:your|th[eo]\w*|{WH})")
HELP = r"(?:help|assist\w*)"
_I_CAN = rf"\b(?:{WE} {AUXILIARY}|{AUXILIARY} {WE}) (?:\w+ ){{0,2}}?"
_MORE_HELP = whole_words(
    rf"{UNSPECIFIC}\b.{{0,60}}?{_I_CAN}{HELP}|(?:\w+thing|else) .{{0,12}}?{_I_CAN}do",
    rf"{HELP} (?:you )?(?:with )?{UNSPECIFIC}|(?:{UNSPECIFIC}|additional) {HELP}",
    rf"(?:(?!more){UNSPECIFIC}|you have|answer) (?:\w+ )?(?:question|concern)s?",
    # With nothing more to it: "anything else on the screen?" is a question.
    rf"(?:(?:(?<!see )any|(?:there\S*|need) some)thing {UNSPECIFIC}|need anything|"
    rf"that (?:be )?(?:all|everything))(?: you(?:'d)? {WANT}\w*| to (?:know|do)| {HELP} with| "
    r"for \w+| today)*(?<!prefer)(?=\W*$| (?:just|please))",
    rf"(?:if|should) you ever {WANT}",
    r"(?:hesitate|free) to (?:ask|reach|contact|let)",
)
_REFERRAL = whole_words(rf"contact (?:us|our|{ARTICLE})|reach out|in touch|call us|come back")
_EMPTY_REQUEST = re.compile(rf"(?:(?:{ADVERB}|please|feel free to) )*(?:{LET_ME_KNOW}|tell me)\W*")
_PART_END = re.compile(rf"[,;] (?:{OR} )?| - | {OR} (?=(?:{AUXILIARY}|{WH}|let|please|if)\b)")
_INVERTED = re.compile(rf"(?:{AUXILIARY}|{WH})\b")
_FAREWELL = whole_words(
    r"(?:good ?)?bye|take care(?! of)|safe travels|regards|all the best|enjoy",
    r"(?:^|(?<=, )|(?<=and )|(?<=hope you ))"
    r"have an? (?:\w+ ){1,4}\w+(?<!look)(?=\W*$|,| and)",
    r"you(?:'re| are) (?:\w+ )?welcome(?! to)|my pleasure|glad i could",
)


def asks(text: str) -> list[str]:
    """The sentences and list items that ask the listener for something, or to do something."""
    found: list[str] = []
    in_asking_list = False
    for line in filter(str.strip, text.splitlines()):
        parts = sentences(line)
        if in_asking_list and BULLET.match(line):
            found += parts[:1] + [part for part in parts[1:] if _asks(part.casefold())]
        elif parts:
            found += [part for part in parts if _asks(part.casefold())]
            last = parts[-1].casefold()
            leads = last.endswith((":", "?")) or "following" in last or "these" in last
            in_asking_list = leads and _asks(last)
    return found


def requests(text: str) -> list[str]:
    """The asks, less each offer of more help and each pointer to somewhere else."""
    return [rest for ask in asks(text) if (rest := _beyond_an_offer(ask))]


def closes(text: str) -> bool:
    """It says farewell or offers further help, and asks for nothing else."""
    said = map(str.casefold, sentences(text))
    ends = any(_FAREWELL.search(one) or any(map(_offers_help, _parts(one))) for one in said)
    return ends and not requests(text)


@cached_if_short
def _asks(sentence: str) -> bool:
    return "?" in sentence or (_orders(sentence) and bool(_beyond_an_offer(sentence)))


def _orders(text: str) -> bool:
    return bool(_REQUEST.search(text) or _ORDER.search(text))


def _parts(sentence: str) -> list[str]:
    return _PART_END.split(sentence)


def _offers_help(part: str) -> bool:
    """ "Any questions before I send it?" waits for leave, so it is no such offer."""
    has_a_purpose = re.search(rf"\b(?:before|so) {WE}\b|^which", part) or _FOR_AN_ANSWER.search(
        part
    )
    return bool(_MORE_HELP.search(part)) and not has_a_purpose


@cached_if_short
def _beyond_an_offer(ask: str) -> str:
    """What is left of a sentence without its offer of more help, if that asks anything."""
    is_question = "?" in ask
    parts = _parts(ask.casefold())
    rest = [part for part in parts if not _offers_help(part)]
    if not is_question and _REFERRAL.search(ask.casefold()):
        rest = list(filter(_FOR_AN_ANSWER.search, rest))
    if len(rest) == len(parts):
        return ask
    for part in rest:
        if is_question and _INVERTED.match(part):
            return ", ".join(rest).rstrip("?") + "?"
        if _orders(part) and not _EMPTY_REQUEST.fullmatch(part):
            return ", ".join(rest)
    return ""
