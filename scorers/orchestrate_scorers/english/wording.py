"""What a message asks for, and whether it closes the talk. These are heuristics for English."""

import re

from .plaintext import BULLET, cached_if_short, sentences, whole_words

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
_REQUEST = whole_words(
    r"(?<!moment, )(?<!moment )(?:please|kindly)(?! (?:note|be|allow|know|understand|accept|hold|"
    r"wait|bear|keep in|rest|give me a (?:moment|second|minute))\b)",
    r"(?:could|can|would|will) you",
    r"(?:may|can|could) i (?:have|get|ask)",
    r"(?:i|we)(?:'ll|'d| will| would)?(?: (?:just|also|first|still|do)){0,2} (?:need|require)"
    r"(?! to (?!know|ask|(?:verify|confirm|have|get|collect) (?:your|the|a few|some)))",
    r"(?:like|want|need|ask|have) you to|you(?:'ll| will)? need to",
    r"let me know|if you (?:could|can)",
)
MORE_HELP = whole_words(
    r"(?<!before i do )(?<!before i change )"
    r"any(?:thing)? (?:else|further|more)(?! (?:details?|information))",
    r"something else",
    r"(?:other|further|more|additional|any) (?:questions?|concerns?|assistance|help)",
    r"(?:what|how) else (?:can|may)|will that be all|is that (?:all|everything)",
    r"feel free to (?:reach|contact|ask|call|get in)|(?:don't|do not) hesitate",
)
_FAREWELL = whole_words(
    r"(?:good ?)?bye|take care(?! of)|safe travels|best regards|all the best",
    r"have an? (?:\w+ ){1,4}(?:day|evening|night|weekend|week|trip|flight|one|semester)(?=[.!,]|$| and)",
    r"enjoy (?:your|the)",
)
_WELCOME = whole_words(r"you(?:'re| are) (?:very |most )?welcome(?! to)")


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
    return bool(requests) and not MORE_HELP.search(sentence)


def closes(text: str) -> bool:
    """It says farewell, or offers further help."""
    said = [sentence.casefold() for sentence in sentences(text)]
    if any(MORE_HELP.search(sentence) or _FAREWELL.search(sentence) for sentence in said):
        return True
    return any(map(_WELCOME.search, said)) and not asks(text)
