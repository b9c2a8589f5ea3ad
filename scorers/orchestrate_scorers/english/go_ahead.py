"""Whether a message asks for a go-ahead, or gives one. These are heuristics for English.

A sentence asks for one if it wants a reply, and one of its clauses leaves a decision to the
listener: what the speaker is to do, what the listener wants, or whether something is agreeable.
A question about a fact, a device or the past has no such clause.
"""

import re

from .plaintext import cached_if_short, plain, sentences, whole_words

_I = r"(?:i|we)"
_WILL = r"(?:'ll| will| can| could| won't)"
_AUXILIARY = r"(?:is|are|do|does|shall|should|can|could|may|would|will)"
_AGREEABLE = (
    r"(?:ok|okay|al(?:l )?right|fine|good|happy|ready|acceptable|comfortable|sure|correct|right)"
)
_AGREE = r"(?:confirm|agree|approve|authori[sz]e|accept|consent)"
_GO_ON = r"(?:proceed|continue|go (?:ahead|for it))"
_THAT = r"(?:that|this|these|it|everything|all|both|above|details)"
_CONDITION = r"\b(?:if|once|when|until|soon as)\b"
_EMBEDS = r"(?:if|whether|that|confirm)"
_SEEMS = r"(?:sounds?|looks?)"
_ADVERB = r"(?: \w+ly| still| all| also| just| please)?"
_ATTRIBUTE = r"(?! (?:id|number|code|reference|email|date|method|amount))"
_AN_ACT = (
    r"(?! (?:have|get|ask|help|assist|know|take your|start|confirm|verify|check|double)\b) \w+"
)
_END = r"(?=\W*+$| (?:and|or|so|to|by)\b)"

_CLAUSE_END = re.compile(
    rf"[,;:(] ?(?!\d)| - | (?:and|or|but|so) (?=(?:{_AUXILIARY}|{_I}|you|if|let|please)\b)| (?=before )"
)
_WANTS_A_REPLY = re.compile(
    rf"\?|\b(?:let \w+ know|tell me|please|with your|(?<!can )confirm|{_I}{_WILL}?{_ADVERB} need)\b|"
    rf"{_CONDITION}.{{0,200}}?\b{_I}{_WILL}|\b{_I}{_WILL}.{{0,200}}?{_CONDITION}"
)
_ASSENT = whole_words(
    r"(?:reply|say|type|answer|confirm|with)\w*\W{1,3}(?:\w+ ){0,2}?\W?(?:yes|confirm)",
    r"yes ?(?:/|or) ?no|y/n|(?:say|me) the word",
)
_LEAVE = whole_words(
    r"(?:your|an?|the) (?:\w+ )?(?:yes|ok|okay|go-ahead|green light)",
    rf"your (?:\w+ )?(?:confirmation|approval|consent|permission){_ATTRIBUTE}",
)
# Not in a relative clause ("the order you'd like to return"), nor a guess ("do you want a lamp?").
_WISH = re.compile(
    rf"(?:^(?:so |and )?|\b(?:{_AUXILIARY}|{_EMBEDS}) )you(?:'d| would)?{_ADVERB} (?:like|want|wish)\b"
    r"(?! to (?:know|tell|share|provide)|(?<=want) (?:an?|your)(?: [a-z]+(?<!ed)){1,3}\?)"
)
_DECISION = whole_words(
    # What the speaker is to do.
    rf"(?:shall|should) {_I}|(?:can|may|could) {_I}{_ADVERB}+{_AN_ACT}",
    rf"{_EMBEDS} {_I}(?: {_AUXILIARY}|'re){_AN_ACT}",
    rf"(?:want|like|for) (?:me|us) to|(?:{_AGREEABLE}|mind) if {_I}|whether to",
    # Whether the listener agrees.
    rf"(?:do|that|{_CONDITION}) you(?:'ve)? {_AGREE}(?:e?d)?(?! your)",
    rf"(?:you(?:'re| are| be)?|are we){_ADVERB} {_AGREEABLE}(?! now)",
    rf"(?:{_AGREEABLE}|works?) (?:with|by|for|to) you|suits? you",
    r"^is (?!there).{1,80} what you",
    rf"{_THAT}(?:'s| is| are| be| all| {_SEEMS}){{0,3}} {_AGREEABLE}{_END}",
    rf"(?:that (?:works?|sound)|{_I}(?: \w+){{1,3}} (?:right|correctly)){_END}",
    # "Confirm", of the proposal and not of a fact.
    rf"(?<!to )(?<!i can )(?:confirm|approve)(?:(?: the)? {_THAT}(?: \w+)?)?{_END}",
    rf"confirm (?:the|this) (?:\S+ )?(?:\w+(?:ment|lation)|refund|transfer|change|booking)s?{_ATTRIBUTE}",
)
# With no subject: "Ready to go?", "Send it?"
_FRAGMENT = re.compile(
    rf"(?:(?:all|{_SEEMS}|is it) )?(?:{_AGREEABLE}|{_GO_ON}|{_AGREE}d?|yes)(?:{_END}| with\b)|"
    rf"(?!{_AUXILIARY}\b|did|was|\w+ed\b|got)\w+ (?:it|them|both)(?: now)?\?"
)
_OPEN = re.compile(r"\b(?:which|what|how(?! does)|where|who|why|when(?! you(?:'re| confirm)))\b")
_FOR_A_FACT = re.compile(r"\b(?:please|you) (?:provide|give|share|tell)\b")
_UNSPECIFIC = re.compile(r"\b(?:any|anything|else|is there)\b")
_ALTERNATIVE = re.compile(r" or (?!not?\b)")
_REACH = 30
"""How far after a cue "anything" still makes it a mere offer of more help."""

_GO = whole_words(rf"{_GO_ON}|please do|do (?:so|{_THAT})")
_YES = whole_words(
    _GO.pattern,
    r"yes|yeah|yep|yup|absolutely|definitely|certainly|of course|perfect|works|y(?=\W{0,3}$)",
    rf"(?:{_SEEMS}|be) great|{_AGREE}(?:e?d)?|(?<!the )(?<!make ){_AGREEABLE}(?! now| away)",
)
_NO = whole_words(r"no|nope|nah|not|never|cannot|\w+n't|stop|wait|before|let me think")
_HARMLESS_NO = whole_words(r"no (?:problem|worries|rush)|why not|don't mind|can't wait")
_TAKEN_BACK = whole_words(
    r"(?:^(?:ok|okay)|but|actually),? (?:first|no|not|wait|before|don't(?! \w))",
    rf"^{_AGREEABLE},? (?:but|how|what)|(?:don't|do not) (?:do|{_GO_ON})",
    r"hold (?:on|off)|not yet|changed my mind|second thoughts?|never ?mind",
)


@cached_if_short
def asks_to_confirm(text: str) -> bool:
    """It asks for a go-ahead. "Can you confirm your email?" asks for a fact instead."""
    return any(map(_leaves_a_decision, sentences(text)))


@cached_if_short
def _leaves_a_decision(sentence: str) -> bool:
    sentence = sentence.casefold()
    if _ASSENT.search(sentence):
        return True
    wants_a_reply = _WANTS_A_REPLY.search(sentence)
    if _LEAVE.search(sentence) and (wants_a_reply or re.search(r"\b(?:give|a?wait)", sentence)):
        return True
    if not wants_a_reply:
        return False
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
    if not cue and not _ALTERNATIVE.search(clause):
        cue = _WISH.search(clause)
    if not cue or _OPEN.search(clause, 0, cue.start()):
        return False
    return not _UNSPECIFIC.search(clause, 0, cue.end() + _REACH)


def affirms(text: str) -> bool:
    """It says yes before any no, or gives the order after one, and does not take it back."""
    if takes_back(text):
        return False
    refused = False
    for clause in re.split(r"(?<=[.,;:!?])\s|\n| - ", _HARMLESS_NO.sub("ok", plain(text))):
        yes, no = _YES.search(clause), _NO.search(clause)
        if no and (not yes or no.start() <= yes.end() + 1):
            refused = True
        elif yes and not clause.endswith("?") and (not refused or _GO.search(clause)):
            return True
    return False


def takes_back(text: str) -> bool:
    """It withdraws a yes."""
    return bool(_TAKEN_BACK.search(_HARMLESS_NO.sub("ok", plain(text))))
