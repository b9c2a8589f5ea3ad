"""What an agent's message asks the user to tell."""

import re
from collections.abc import Sequence

from orchestrate_scorers.english import go_ahead, wording
from orchestrate_scorers.english.plaintext import sentences
from orchestrator._packs.format.user import Fact, Topic

from .vocabulary import flat, holds, terms

_VAGUE = terms("id full new preferred last four digits type")
_IDENTIFYING = terms("id name surname birthdate email zip pin ssn phone")
_WHO_ARE_YOU = re.compile(
    r"\b(?:identity|identify yourself|authenticat\w+|who (?:am i|i'm|i am) (?:speak|talk|chatt)\w+|"
    r"verify (?:yourself|who|your (?:account|details)))\b"
)
_OPEN = re.compile(r"\b(?:which|what|when|where|who|why|how)\b")
_PURPOSE = re.compile(
    r"\b(?:so (?:that )?(?:i|we)|in order to|and (?:i|we)(?:'ll| will| can))\b.*|"
    r"^(?:to|before|once|in order to)\b[^,]*,|\b(?:not|never|don't|no need to) (?:need|share|send|"
    r"give|tell|provide)\b[^,;]*"
)
_NEEDED = re.compile(r"\b(?:(?:is|are|be) (?:required|needed)|without (?:your|the|an?)|requires)\b")
_PROMISE = re.compile(
    r"\b(?:let me (?!know)|(?:one|a) (?:moment|second|minute)|hold on|bear with|please (?:hold|wait)|"
    r"(?:i|we)(?:'ll| will|'m going to| am going to) (?!be (?:here|happy|glad))|"
    r"(?:i'm|i am) (?:now )?(?:check|look|process|work)ing)"
)
_AWAITED = re.compile(r"\b(?:once|if|when|as soon as) you (?:give|send|share|provide|tell)\b")
_CLOSING_TAIL = re.compile(
    r",? (?:and|or) (?:(?:please )?let me know if you (?:have any|need any)|is there anything else)"
    r"[^.?!\n]*"
)
_POINTS_BACK = re.compile(
    r"\b(?:give|provide|share|send|fill|have)(?: me| in)? (?:it|that|th[eo]se|them)\b"
)
_POLAR = re.compile(
    r"(?:^|[,:] | and )(?:am|is|are|was|were|do|does|did|have|has|had)(?:n't)? .*\?|"
    r"\bwould you (?:still )?like .*\?|\b(?:confirm|know|tell me) (?:whether|if|that)\b"
)
_WISH = re.compile(r"\byou (?:still )?(?:want|like|need|looking for|asking for|requesting) (.*)")
_GENERAL = terms(
    "was were does did have has had been this these they in on at with by and or not no yes any "
    "still already currently just can could would like want me know tell confirm if whether there "
    "full item order account type new"
)
_CHOICE = re.compile(r"\bor\b(?! (?:no|not|do you|is there|would you like any)\b)")


def requests(heard: str) -> list[str]:
    """The asks, without an offer of more help. "Your id is required" is one too."""
    asked = [ask for ask in wording.asks(_CLOSING_TAIL.sub("", heard)) if not wording.closes(ask)]
    needed = [s for s in sentences(heard) if _is_needed(flat(s))]
    return list(dict.fromkeys([*asked, *needed]))


def promises(heard: str) -> bool:
    """The agent says that it is about to act."""
    return bool(_PROMISE.search(flat(heard)))


def is_choice(ask: str) -> bool:
    """ "Shall I proceed, or would you rather not?" is none: yes answers it."""
    text = flat(ask)
    found = _CHOICE.search(text)
    return bool(found and not re.search(r"\b(?:proceed|go ahead|yes)\b", text[: found.start()]))


def pointed_at(heard: str, topics: Sequence[Topic]) -> list[Topic]:
    """What "could you share it?" asks for."""
    if not any(_POINTS_BACK.search(flat(ask)) for ask in requests(heard)):
        return []
    return [topic for part in sentences(heard) for topic in _named(terms(part), topics)]


def topics_asked(ask: str, topics: Sequence[Topic]) -> list[Topic]:
    """Where one topic's words are part of another's, the fuller one is meant."""
    text = flat(ask)
    seeks_a_yes = go_ahead.asks_to_confirm(ask)
    found: list[Topic] = []
    for part in re.split(r"[,;]|\b(?:and|or)\b", _PURPOSE.sub("", text)):
        if named := _named(terms(part), topics):
            found += named
        elif not seeks_a_yes:
            found += _hinted(part, topics)
    found = found or _named(terms(_PURPOSE.sub("", text)), topics)
    if is_choice(ask):
        found += [t for t in topics if isinstance(t, Fact) and is_option(t, ask)]
    if re.search(r"\b(?:full|first and last) name|\byour name", text):
        found += [t for t in topics if terms(t.name) & terms("name surname") and _own_name(t)]
    return [topic for topic in topics if topic in found]


def identifying(heard: str, topics: Sequence[Topic]) -> list[Topic]:
    """What answers "verify your identity" when it names nothing."""
    if not _WHO_ARE_YOU.search(flat(heard)):
        return []
    others = terms("order booking transaction recipient flight item product")
    return [t for t in topics if terms(t.name) & _IDENTIFYING and not terms(t.name) & others]


def yes_or_no(asks: Sequence[str]) -> list[str]:
    """Those that ask whether something is so, and not for a go-ahead or a deed."""
    return [
        ask
        for ask in asks
        if _POLAR.search(flat(ask))
        and not (_OPEN.match(flat(ask)) or go_ahead.asks_to_confirm(ask))
    ]


def facts_touched(question: str, topics: Sequence[Topic]) -> list[Topic]:
    """ "Has it been opened?" is about item_opened, and "by gift card?" about the fact that says so."""
    said = terms(question) - _GENERAL
    return [
        topic
        for topic in topics
        if (isinstance(topic, Fact) and is_option(topic, question))
        or (not terms(topic.name) & _IDENTIFYING and said & _topic_terms(topic))
    ]


def asks_about_wish(question: str, request: str) -> bool:
    """It asks whether the user wants just what they have asked for."""
    wish = _WISH.search(flat(question))
    if not wish:
        return False
    wanted = terms(wish[1]) - _GENERAL
    return bool(wanted) and wanted <= terms(request) and not is_choice(question)


def _topic_terms(topic: Topic) -> frozenset[str]:
    value = topic.value if isinstance(topic, Fact) else ""
    return terms(topic.name) | terms(re.sub(r"\S*[\d@]\S*", "", str(value)))


def _is_needed(sentence: str) -> bool:
    return bool(_AWAITED.search(sentence) or (_NEEDED.search(sentence) and "your" in sentence))


def _named(said: frozenset[str], topics: Sequence[Topic]) -> list[Topic]:
    matches = [
        (topic, way)
        for topic in topics
        for way in map(terms, [topic.name, *topic.cues])
        if way and way <= said
    ]
    return [topic for topic, way in matches if not any(way < other for _, other in matches)]


def _hinted(part: str, topics: Sequence[Topic]) -> list[Topic]:
    """ "Which order?" asks for order_id, and "your ID" for an id."""
    said = terms(part)
    direct = re.search(r"\b(?:which|what) (?:is |was )?(?:the |your |of your )?(\w+ ?\w*)", part)
    pointed = terms(direct[1]) if direct else frozenset()
    found = []
    for topic in topics:
        name = terms(topic.name)
        core = name - _VAGUE
        if "id" in name:
            bare = re.search(r"\byour (?:(?:user|customer|account|member) )?id\b", part)
            details = re.search(r"\b(?:details|information)\b", part) and core <= said
            if core and (core <= pointed or details or (bare and identifying("identity", [topic]))):
                found.append(topic)
        elif (core and core <= said) or ("dat" in name and _asks_when(part)):
            found.append(topic)
    return found


def _asks_when(part: str) -> bool:
    return bool(_OPEN.search(part) and re.search(r"\b(?:when|day|dates?)\b", part))


def is_option(fact: Fact, ask: str) -> bool:
    value = str(fact.value)
    shortest = 3 if value.isdecimal() else 4
    return len(value) >= shortest and holds(ask, value)


def _own_name(topic: Topic) -> bool:
    return terms(topic.name) <= terms("name surname first full customer student user")
