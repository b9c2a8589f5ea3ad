"""Whether a message declines something. These are heuristics for English."""

import re

from .plaintext import cached_if_short, sentences, whole_words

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
_REGRET = whole_words(r"unfortunately|regrettably|i'm afraid|sorry")
_RESTRICTION = whole_words(
    r"only (?:be )?(?:available|allowed|permitted|possible|accepted|refunded|issued|changed|covers?)",
    r"(?:allows?|permits?|accepts?) (?:\w+ )?only|only (?:allows?|permits?|accepts?)",
)
_CLAUSE_END = re.compile(r"[,;:()]| - |\b(?:but|however|so)\b")
_SUPPOSING = whole_words(r"if|unless|whether|in case|in the event|otherwise|until")
_NOT_MEANT = re.compile(
    rf"(?:(?:{_NOT}|\bnothing)(?: \w{{1,12}})?|\bno reason(?: why)? \w+|"
    r"\b(?:hear|understand|mentioned|said|like)(?: that)? you(?:'re| are)?) $"
)
"""Before a decline, these undo it, or make it the user's own complaint."""
_AFTERWARDS = re.compile(r" (?:be )?(?:undo|undone|reversed?|reverted|taken back)\b")
_WARNING = whole_words(r"once|after|this (?:action|step)|note|final|permanent|irreversible")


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
