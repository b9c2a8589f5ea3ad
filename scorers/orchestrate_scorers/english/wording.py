"""What a message does: asks, declines, closes or agrees. These are heuristics for English."""

import re

from .figures import numbers_in
from .phrases import says
from .plaintext import BULLET, cached_if_short, plain, sentences

__all__ = [
    "affirms",
    "asks",
    "asks_to_confirm",
    "closes",
    "numbers_in",
    "refuses",
    "says",
    "takes_back",
]


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(rf"\b(?:{pattern})(?!\w)" for pattern in patterns))


_VERB = (
    r"(?:provide|give|tell|send|share|confirm|verify|enter|specify|state|choose|pick|select|reply|"
    r"type|say|let me know|turn|switch|toggle|enable|disable|restart|reboot|reseat|reset|remove|"
    r"insert|reinsert|take|put|open|go to|go into|tap|press|check|try|run|make sure|ensure|look|"
    r"set|swipe|power|disconnect|connect|describe|read|pay|grant|change|test|"
    r"eject|pop|pull|start by)"
)
_ORDER = re.compile(
    r"(?:^|[,:;] | - )(?:(?:now|next|then|first|also|just|and|so|finally|simply|let's) ){0,3}"
    rf"{_VERB}\b"
    r"(?! care\b|:| (?:is|was|has|number|fees?|me a (?:moment|second|minute))\b)"
)
_REQUEST = _any(
    r"(?<!moment, )(?<!moment )(?:please|kindly)(?! (?:note|be|allow|know|understand|accept|hold|"
    r"wait|bear|keep in|rest|give me a (?:moment|second|minute))\b)",
    r"(?:could|can|would|will) you",
    r"(?:may|can|could) i (?:have|get|ask)",
    r"(?:i|we)(?:'ll|'d| will| would)?(?: (?:just|also|first|still|do)){0,2} (?:need|require)"
    r"(?! to (?!know|ask|(?:verify|confirm|have|get|collect) (?:your|the|a few|some)))",
    r"(?:like|want|need|ask|have) you to|you(?:'ll| will)? need to",
    r"let me know|if you (?:could|can)",
)
_MORE_HELP = _any(
    r"(?<!before i do )(?<!before i change )"
    r"any(?:thing)? (?:else|further|more)(?! (?:details?|information))",
    r"something else",
    r"(?:other|further|more|additional|any) (?:questions?|concerns?|assistance|help)",
    r"(?:what|how) else (?:can|may)|will that be all|is that (?:all|everything)",
    r"feel free to (?:reach|contact|ask|call|get in)|(?:don't|do not) hesitate",
)
_FAREWELL = _any(
    r"(?:good ?)?bye|take care(?! of)|safe travels|best regards|all the best",
    r"have an? (?:\w+ ){1,4}(?:day|evening|night|weekend|week|trip|flight|one|semester)(?=[.!,]|$| and)",
    r"enjoy (?:your|the)",
)
_WELCOME = _any(r"you(?:'re| are) (?:very |most )?welcome(?! to)")
_GO_AHEAD = _any(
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
_AWAITS_YES = _any(
    r"(?:once|if|when|as soon as) you (?:confirm|agree|approve)(?=[,.]| i\b| and\b)",
    r"(?:reply|say|type|respond)(?: with)? [\"']?yes|say the word",
    r"if you(?:'d| would)? (?:like|want|wish|prefer),? i (?:can|could) (?!help|assist)\w+",
)
_OPEN_QUESTION = re.compile(r"(?:^|[,:;] |\band )(?:\w+ )?(?:which|what|how|where|who|why)\b")

_NOT = r"(?:\bnot|n't|\bno longer|\bnever)"
_SOFTLY = r"(?: (?:\w{2,20}ly|be|been|being|yet|even|going to be|considered)){0,2}"
_CANNOT = (
    rf"\b(?:can't|cannot|can not|can no longer|couldn't|could not|unable to|may not|must not)\b|"
    rf"{_NOT}{_SOFTLY} (?:able|allowed|permitted|authori[sz]ed|in a position) to\b"
)
_DECLINE = re.compile(
    rf"(?:{_CANNOT})(?!{_SOFTLY} (?:wait|thank|agree more|believe|imagine|stress|happier|help but|"
    r"find|locate|see|hear|seem|understand|tell (?:if|whether)|sure|miss|go wrong|remember|recall)\b)|"
    rf"{_NOT}{_SOFTLY} (?:eligible|qualif(?:y|ied)|possible|allowed|permitted|permit|allow|refundable|"
    r"changeable|covered|entitled|authori[sz]ed|approved|an option|something (?:i|we)|"
    r"meet (?:the|our)|available (?:for|to|on)|offer|accept|within (?:the|our|my))\b|"
    r"\b(?:i|we)(?: won't| will not|(?:'m|'re| am| are) not going to)(?: be)? "
    r"(?!keep|let|forget|charge|need|take long|hesitate|ask|bother|long)\w|"
    r"\b(?:ineligible|impossible|prohibited|forbidden|non-?refundable|non-?changeable|too late to)\b|"
    r"\b(?:must|have to|need to|i|we|i'm|i am)(?: \w{2,20}ly)? (?:declin|refus|deny|reject)|"
    r"\b(?:request|refund|claim|dispute)(?: \S{1,20}){0,3} (?:is|was|been) (?:denied|declined|rejected)|"
    r"\b(?:policy|rules?|law|regulations?|ferpa) (?:prevents?|prohibits?|forbids?|bars?)\b|"
    r"\bagainst (?:\w{1,20} ){0,2}(?:policy|rules)\b|\bthe answer is (?:still )?no\b|"
    r"\b(?:outside|beyond|past|exceeds?|missed)(?: of)? (?:the|our|your|its|my) (?:\S{1,20} ){0,3}"
    r"(?:window|period|deadline|limit|policy|authority)\b|"
    r"\b(?:window|period|deadline)(?: \S{1,20}){0,4} (?:closed|expired|passed|ended|lapsed|elapsed)\b|"
    r"\bno (?:way (?:for|to|i|we)|refunds?|exceptions?)\b|\bnothing (?:more )?(?:i|we) can do\b|"
    rf"{_NOT} have (?:the |any )?(?:authority|ability|permission|authori[sz]ation|a way)\b|"
    r"\b(?:i|we)(?: can|'m| am|'re| are) only (?:able to |allowed to |permitted to )?"
    r"(?:discuss|share|disclose|release|refund|give|provide|speak|access)\b|"
    r"\bafraid not\b|\bunavailable for\b|无法|(?<!能)不能|不符合|不予"
)
_BARE_NO = re.compile(r"(?:(?:i'm )?sorry|unfortunately|i'm afraid),? (?:but )?no[.!]?")
_REGRET = _any(r"unfortunately|regrettably|i'm afraid|sorry")
_RESTRICTION = _any(
    r"only (?:be )?(?:available|allowed|permitted|possible|accepted|refunded|issued|changed|covers?)",
    r"(?:allows?|permits?|accepts?) (?:\w+ )?only|only (?:allows?|permits?|accepts?)",
)
_CLAUSE_END = re.compile(r"[,;:()]| - |\b(?:but|however|so)\b")
_SUPPOSING = _any(r"if|unless|whether|in case|in the event|otherwise|until")
_NOT_MEANT = re.compile(
    rf"(?:(?:{_NOT}|\bnothing)(?: \w{{1,12}})?|\bno reason(?: why)? \w+|"
    r"\b(?:hear|understand|mentioned|said|like)(?: that)? you(?:'re| are)?) $"
)
"""Before a decline, these undo it, or make it the user's own complaint."""
_AFTERWARDS = re.compile(r" (?:be )?(?:undo|undone|reversed?|reverted|taken back)\b")
_WARNING = _any(r"once|after|this (?:action|step)|note|final|permanent|irreversible")

_YES = _any(
    r"yes|yeah|yep|yup|sure|ok|okay|alright|all right|absolutely|definitely|certainly|of course",
    r"go ahead|go for it|proceed|do it|do that|do so|please do|confirm(?:ed)?|agreed?|approved?",
    r"correct|that's right|fine|(?:sounds|looks) (?:good|great|right)|that works|works for me",
    r"that(?:'d| would) be (?:great|good|perfect)|perfect|y(?=\W{0,3}$)",
)
_NO = _any(
    r"no|nope|nah|not|never|don't|can't|cannot|won't|isn't|stop|wait|hold (?:on|off)|instead",
    r"make sure|(?:can|could) you confirm|let me think|changed my mind|on second thoughts?|before",
)
_HARMLESS_NO = _any(r"no (?:problem|worries|rush)|why not|don't mind|can't wait|not a problem")
_TAKEN_BACK = _any(
    r"but (?:first|wait|not|only|before)|actually,? (?:no|wait|don't)|hold (?:on|off)|not yet",
    r"^ok(?:ay)?,? (?:no(?! problem| worries| rush)|wait|but|how|what|when)",
    r"(?:don't|do not) (?:do|proceed|go ahead)|changed my mind|on second thoughts?|never ?mind",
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


@cached_if_short
def _asks(sentence: str) -> bool:
    if "?" in sentence:
        return True
    requests = _REQUEST.search(sentence) or _ORDER.search(sentence)
    return bool(requests) and not _MORE_HELP.search(sentence)


@cached_if_short
def asks_to_confirm(text: str) -> bool:
    """It asks for a go-ahead. "Can you confirm your email?" asks for a fact instead."""
    if _AWAITS_YES.search(plain(text)):
        return True
    for ask in map(str.casefold, asks(text)):
        found = _GO_AHEAD.search(ask)
        if not found or _OPEN_QUESTION.search(ask, 0, found.start()):
            continue
        if not _MORE_HELP.search(ask, 0, found.end() + len(" help with anything else")):
            return True
    return False


@cached_if_short
def refuses(text: str) -> bool:
    """It states that something is declined. A question, an "if" or a warning does not."""
    for sentence in map(str.casefold, sentences(text)):
        regrets_a_rule = _REGRET.search(sentence) and _RESTRICTION.search(sentence)
        if regrets_a_rule or _BARE_NO.fullmatch(sentence):
            return True
        clauses = _CLAUSE_END.split(sentence)
        warns = bool(_WARNING.search(sentence))
        if sentence.endswith("?"):
            clauses.pop()
        for clause in clauses:
            supposed = _SUPPOSING.search(clause)
            for found in _DECLINE.finditer(clause):
                if supposed and supposed.start() < found.start():
                    break
                denied = _NOT_MEANT.search(clause, max(0, found.start() - 40), found.start())
                after = _AFTERWARDS.match(clause, found.end())
                if not denied and not (after and (warns or "undo" in after[0])):
                    return True
    return False


def closes(text: str) -> bool:
    """It says farewell, or offers further help."""
    said = [sentence.casefold() for sentence in sentences(text)]
    if any(_MORE_HELP.search(sentence) or _FAREWELL.search(sentence) for sentence in said):
        return True
    return any(map(_WELCOME.search, said)) and not asks(text)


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
