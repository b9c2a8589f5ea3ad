"""Whether a message asks for a go-ahead, or gives one. These are heuristics for English.

A sentence asks for one if it wants a reply, and one of its clauses leaves a decision to the
listener: what the speaker is to do, what the listener wants, or whether something is agreeable.
A question about a fact, a device or the past has no such clause.
"""

import re

from .plaintext import cached_if_short, plain, sentences, whole_words
from .wording import GIVE, IT, LET_ME_KNOW, OR, WE, WH

_ME = r"(?:me|us)"
_AND = rf"(?:{OR}|but|so)"
_OK = r"(?:ok|okay)"
NOT = r"(?:no|not|never|cannot|\w+n't)"
_MAY = r"(?:can|may|could)"
SHALL = r"(?:shall|should)"
WILL = rf"(?:'ll| will| shall| won't| {_MAY})"
_AUXILIARY = rf"(?:is|are|do|does|would|will|{SHALL}|{_MAY})"
_AGREEABLE = rf"(?:{_OK}|(?:al|all )?right|fine|good|happy|ready|acceptable|sure|correct)"
_AGREE = r"(?:confirm|agree|approve|authori[sz]e|accept|consent)"
GO_ON = r"(?:proceed|continue|go ahead)"
_WANT = r"(?:like|want|wish)"
THAT = rf"(?:{IT}|this|everything|all|both|above|details)"
"""What points back at something described."""
CONDITION = r"\b(?:if|once|when|until|(?:as )?soon as|subject to)\b"
_EMBEDS = r"(?:if|whether|that|confirm)"
_SEEMS = r"(?:sounds?|looks?)"
_ADVERB = r"(?: \w+(?<!p)ly| still| all| also| just| now| please)?"
_ATTRIBUTE = r"(?! (?:id|number|code|reference|email|date|method|amount))"
_AN_ACT = (
    r"(?! (?:double.)?(?:have|get|ask|help|assist|know|take your|start|confirm|verify|check)\b) "
)
_END = rf"(?=\W*+$| (?:{_AND}|to|by)\b)"

_CLAUSE_END = re.compile(
    rf"[,;:] ?(?!\d)| \(| - | {_AND} (?=(?:{_AUXILIARY}|{WE}|you|if|let|please)\b)"
)
_WANTS_A_REPLY = re.compile(
    rf"\?|\b(?:{LET_ME_KNOW}|{GIVE} me|please|with your|(?<!can )confirm|need|a?wait\w*)\b|"
    rf"{CONDITION}.{{0,200}}?\b{WE}{WILL}|\b{WE}{WILL}.{{0,200}}?{CONDITION}"
)
_ASSENT = whole_words(
    r"(?:reply|say|type|answer|confirm|with)\w*\W{1,3}(?:\w+ ){0,2}?\W?(?:yes|confirm)",
    rf"yes\W? ?(?:/|or|to) ?(?:no|{_AGREE}|{GO_ON})|y/n|(?:say|me) (?:the word|so\W*$)",
)
_OWN_YES = re.compile(rf"\b{WE}(?:'\w+)?(?: (?!you|please)[\w']+){{0,4}} yes\b")
"""The speaker's, as in "I'd love to say yes"."""
_LEAVE = whole_words(
    rf"(?:your|an?|the) (?:\w+ )?(?:yes|{_OK}|go-ahead|green light)",
    rf"your (?:\w+ )?(?:confirmation|approval|consent|permission){_ATTRIBUTE}",
)
_YOU_WANT = rf"you(?:'d| would)?{_ADVERB} {_WANT}\b"
# Not in a relative clause ("the order you'd like to return"), nor a guess ("do you want a lamp?").
_WISH = re.compile(
    rf"(?:(?:^(?:so )?|\b(?:{_AUXILIARY}|{_EMBEDS}) ){_YOU_WANT}|\b{_WANT} to {GO_ON})"
    rf"(?! to (?:know|{GIVE})|(?<=want) (?:an?|your)(?: [a-z]+(?<!ed)){{1,3}}\?)"
)
_DECISION = whole_words(
    # What the speaker is to do.
    rf"{SHALL} {WE}|(?:{_MAY} {WE}{_ADVERB}+|{_EMBEDS} {WE}(?: {_AUXILIARY}|'re)){_AN_ACT}\w+",
    rf"(?:{_WANT}|for) {_ME} to|(?:{_AGREEABLE}|mind) if {WE}|whether to",
    # Whether the listener agrees.
    rf"(?:do|{_EMBEDS}|{CONDITION}) you(?:'ve)? {_AGREE}(?:e?d)?(?! your)",
    rf"(?:you(?:'re| are| be)?|a(?:m|re) {WE}){_ADVERB} {_AGREEABLE}(?! now)",
    rf"(?:^are you|you be) (?!able|\w+(?<!ll)ing)\w+ (?:to|with)|{SHALL} {THAT}",
    rf"(?:(?:{_AGREEABLE}|works?) (?:with|by|for|to)|suits?|^is (?!there).{{1,80}} what) you",
    rf"{THAT}(?:'s| {_AUXILIARY}| be| all| {_SEEMS}){{0,3}} {_AGREEABLE}{_END}",
    rf"(?:that (?:works?|suits?|{_SEEMS})|{WE}(?: \w+){{1,3}} (?:right|correctly)){_END}",
    # "Confirm", of the proposal and not of a fact.
    rf"(?:you to |(?<!to )(?<!i can )){_AGREE}(?:(?: the)? {THAT}(?: \w+)?)?{_END}",
    rf"{_AGREE} the (?:\S+ )?(?:\w+(?:ment|lation)|refund|transfer|change|booking)s?{_ATTRIBUTE}",
)
# With no subject: "Ready to go?", "Send it?", "€225 to Paolo?"
_FRAGMENT = re.compile(
    rf"(?:(?:{THAT}|{_SEEMS}|is it) )?(?:{_AGREEABLE}|{GO_ON}|{_AGREE}d?)(?:{_END}| with\b)|"
    rf"{_WANT} (?!any)|any objection|yes\?|(?:\w+ing )?[$€£¥]\d(?!.* or )|"
    rf"(?!{_AUXILIARY}\b|did|\w+ed\b|got)\w+ {THAT}{_ADVERB}\?"
)
_OPEN = re.compile(rf"\b(?!how does|when you){WH}\b")
_FOR_A_FACT = re.compile(rf"\b(?:please|you) {GIVE}\b")
_UNSPECIFIC = re.compile(r"\b(?:any(?:thing)?|else|is there)\b")
_REACH = 30
"""How far after a cue "anything" still makes it a mere offer of more help."""

_BEFORE_AN_ACT = re.compile(
    rf"\b(?:(?:{SHALL}|if) {WE}(?: {_AUXILIARY})?|{_MAY} {WE}(?={_AN_ACT})|{WE}{WILL}|"
    rf"{_YOU_WANT}(?: me)?(?: to)?|(?:{_ME}|about|going|{_AGREEABLE}) to)"
    rf"(?:{_ADVERB}| {GO_ON} (?:with|to|and)){{0,3}}+ "
)
_AFTER_AN_ACT = re.compile(rf"[?!;:(]|[.,](?!\d| and)| - | so |{CONDITION}")

_GO = whole_words(rf"{GO_ON}|go for it|please do|do (?:so|{THAT})")
_YES = whole_words(
    _GO.pattern,
    r"yes|yeah|y[eu]p|absolutely|definitely|certainly|of course|perfect|works|y(?=\W{0,3}$)",
    rf"(?:{_SEEMS}|be) great|{_AGREE}(?:e?d)?|(?<!the )(?<!make ){_AGREEABLE}(?! now| away)",
)
_NO = whole_words(NOT, r"nope|stop|wait|before")
_HARMLESS_NO = whole_words(r"no (?:problem|worries)|why not|don't mind")
_TAKEN_BACK = whole_words(
    rf"(?:^{_OK}|but|actually),? (?:first|not?|wait|before|don't(?! \w))",
    rf"^{_AGREEABLE},? (?:but|{_OPEN.pattern})|(?:don't|do not) (?:do|{GO_ON})",
    r"hold (?:on|off)|not yet|changed my mind|never ?mind|but only if",
)
_ACKNOWLEDGES = re.compile(rf"{_OK}\b")
_PUTS_OFF = re.compile(rf"(?:'ll|let me) (?:think|keep|check)\b|\b{WH}\b[^.?]{{0,200}}\?")


@cached_if_short
def asks_to_confirm(text: str) -> bool:
    """It asks for a go-ahead. "Can you confirm your email?" asks for a fact instead."""
    return any(map(_leaves_a_decision, sentences(text)))


@cached_if_short
def _leaves_a_decision(sentence: str) -> bool:
    sentence = sentence.casefold()
    if _ASSENT.search(_OWN_YES.sub("", sentence)):
        return True
    if not _WANTS_A_REPLY.search(sentence):
        return False
    if _LEAVE.search(sentence):
        return True
    clauses = [clause.strip() for clause in _CLAUSE_END.split(sentence)]
    if "?" in sentence and _FRAGMENT.match(clauses[-1]):
        return True
    if "?" in sentence and " " in clauses[0] and _FRAGMENT.match(clauses[0]):
        return True
    if sentence.startswith("if ") and _FOR_A_FACT.search(sentence):
        clauses = clauses[1:]
    return any(map(_is_decision, clauses))


def _is_decision(clause: str) -> bool:
    cue = _DECISION.search(clause)
    is_a_choice = " or " in clause and " or no" not in clause
    if not cue and not is_a_choice:
        cue = _WISH.search(clause)
    if not cue or _OPEN.search(clause, 0, cue.start()):
        return False
    return not _UNSPECIFIC.search(clause, 0, cue.end() + _REACH)


def acts_in(sentence: str) -> list[str]:
    """What it proposes, each from its verb on: "block the card" of "shall I block the card?"."""
    acts = []
    for rest in _BEFORE_AN_ACT.split(sentence.casefold())[1:]:
        proposal = _AFTER_AN_ACT.split(rest[:300])[0].strip()
        first, *others = re.split(rf",? {OR} (?:then )?", proposal)
        # In "look up the name and address", the address is no second act.
        acts += [first, *(other for other in others if " " in other)]
    # To go ahead, or to wait for a yes, is no act of its own.
    empty = (re.compile(GO_ON), _LEAVE, _UNSPECIFIC)
    return [act for act in acts if act and not any(each.search(act) for each in empty)]


def affirms(text: str) -> bool:
    """It says yes before any no, or gives the order after one, and does not take it back."""
    if takes_back(text) or _only_acknowledges(plain(text)):
        return False
    refused = False
    for clause in re.split(r"(?<=[.,;:!?])\s|\n| - ", _HARMLESS_NO.sub("ok", plain(text))):
        yes, no = _YES.search(clause), _NO.search(clause)
        if no and (not yes or no.start() <= yes.end() + 1):
            refused = True
        elif yes and not clause.endswith("?") and (not refused or _GO.search(clause)):
            return True
    return False


def _only_acknowledges(text: str) -> bool:
    """An "okay" before a question or a delay says that the user has heard, and no more."""
    okay = _ACKNOWLEDGES.match(text)
    return bool(okay and _PUTS_OFF.search(text) and not _YES.search(text, okay.end()))


def takes_back(text: str) -> bool:
    """It withdraws a yes."""
    return bool(_TAKEN_BACK.search(_HARMLESS_NO.sub("ok", plain(text))))


def gives_the_order(text: str) -> bool:
    """It has a "go ahead" or a "do it", where a bare "okay" may only acknowledge."""
    return bool(_GO.search(plain(text)))


def says_no(text: str) -> bool:
    """It opens with a refusal."""
    return bool(_NO.match(_HARMLESS_NO.sub("ok", plain(text))))
