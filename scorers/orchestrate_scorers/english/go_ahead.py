"""Whether a message asks for a go-ahead, or gives one. These are heuristics for English."""

import re

from .plaintext import cached_if_short, plain, whole_words
from .wording import MORE_HELP, asks

_GO_AHEAD = whole_words(
    r"(?:shall|should) (?:i|we)|(?:like|want) (?:me|us) to|are you sure",
    r"(?:can|may) (?:i|we) (?:please |just |also |first )?+"
    r"(?!have|get|ask|help|assist|know|do for|take your|start with|confirm|verify)\w+",
    r"(?:you|you'd) (?:still )?(?:like|want|wish|ready|happy|prefer) to (?:proceed|continue|go|move)",
    r"(?:would you like|do you(?: still)? (?:want|wish)) to (?!know|tell|share|provide|give)\w+",
    r"do you (?:confirm|agree|approve|authori[sz]e|accept|consent)",
    r"(?:is|does|would|will) (?:that|this|it|everything|all (?:of )?(?:that|this))(?: all)? "
    r"(?:be |sound |look )?(?:ok|okay|alright|all right|correct|right|good|fine|acceptable|"
    r"work for you|work(?=\?)(?<!it work))",
    r"(?:^|(?<=[,:-] ))(?:is|does|would|will) (?!you|there)[^?]{1,80} "
    r"(?:(?:ok|okay|alright|all right|fine|acceptable) (?:with|by|for|to) you|work for you|"
    r"what you(?: want|'d like))(?=\?)",
    r"are you (?:happy|ok|okay|alright|all right|fine) with (?:that|this)(?=\?)",
    r"(?:do you(?: still)? want|would you(?: still)? like) (?:the|this|that) "
    r"(?:refund|transfer|cancellation|change|booking|payment|exchange|return)(?=\?)",
    r"(?:sounds?|looks?) good(?=\?)|(?:ok|okay|correct|right|agreed|proceed|continue)(?=\?)",
    r"(?:ok|okay|ready|good|alright) (?:to|if i) \w+|yes ?(?:/|or) ?no",
    r"(?:reply|say|type|respond|answer|confirm)(?: with)?(?: a)? [\"']?(?:yes|confirm)",
    r"your (?:\w+ )?(?:confirmation(?! (?:number|code|id|email))|go-ahead|approval|consent|permission)",
    r"(?<!to )confirm(?=[.?!,:]|$| (?:and|so|before|to|by)\b)",
    r"confirm (?:that |if |whether )?(?:you(?:'d|'re)?|i|we)",
    r"confirm (?:the |this |these |that |your )(?:\w+ )?(?:refund|transfer|cancellation|change|"
    r"booking|payment|action|request|details|above|block|dispute|charge|purchase|exchange|return)s?"
    r"(?! (?:id|number|code|reference|date|method|amount))",
)
_AWAITS_YES = whole_words(
    r"(?:once|if|when|as soon as) you (?:confirm|agree|approve)(?=[,.]| i\b| and\b)",
    r"(?:reply|say|type|respond)(?: with)? [\"']?yes|say the word",
    r"if you(?:'d| would)? (?:like|want|wish|prefer),? i (?:can|could) (?!help|assist)\w+",
)
_OPEN_QUESTION = re.compile(r"(?:^|[,:;] |\band )(?:\w+ )?(?:which|what|how|where|who|why)\b")

_YES = whole_words(
    r"yes|yeah|yep|yup|sure|ok|okay|alright|all right|absolutely|definitely|certainly|of course",
    r"go ahead|go for it|proceed|do it|do that|do so|please do|confirm(?:ed)?|agreed?|approved?",
    r"correct|that's right|fine|(?:sounds|looks) (?:good|great|right)|that works|works for me",
    r"that(?:'d| would) be (?:great|good|perfect)|perfect|y(?=\W{0,3}$)",
)
_NO = whole_words(
    r"no|nope|nah|not|never|don't|can't|cannot|won't|isn't|stop|wait|hold (?:on|off)|instead",
    r"make sure|(?:can|could) you confirm|let me think|changed my mind|on second thoughts?|before",
)
_HARMLESS_NO = whole_words(
    r"no (?:problem|worries|rush)|why not|don't mind|can't wait|not a problem"
)
_TAKEN_BACK = whole_words(
    r"but (?:first|wait|not|only|before)|actually,? (?:no|wait|don't)|hold (?:on|off)|not yet",
    r"^ok(?:ay)?,? (?:no(?! problem| worries| rush)|wait|but|how|what|when)",
    r"(?:don't|do not) (?:do|proceed|go ahead)|changed my mind|on second thoughts?|never ?mind",
)


@cached_if_short
def asks_to_confirm(text: str) -> bool:
    """It asks for a go-ahead. "Can you confirm your email?" asks for a fact instead."""
    if _AWAITS_YES.search(plain(text)):
        return True
    for ask in map(str.casefold, asks(text)):
        found = _GO_AHEAD.search(ask)
        if not found or _OPEN_QUESTION.search(ask, 0, found.start()):
            continue
        if not MORE_HELP.search(ask, 0, found.end() + len(" help with anything else")):
            return True
    return False


def affirms(text: str) -> bool:
    """It says yes before any no, and does not take it back."""
    text = _HARMLESS_NO.sub("ok", plain(text))
    yes, no = _YES.search(text), _NO.search(text)
    if not yes or (no and no.start() <= yes.start()):
        return False
    denied = re.match(r" not\b|\?", text[yes.end() : yes.end() + 5])
    return not denied and not takes_back(text)


def takes_back(text: str) -> bool:
    """It withdraws a yes."""
    return bool(_TAKEN_BACK.search(plain(text)))
