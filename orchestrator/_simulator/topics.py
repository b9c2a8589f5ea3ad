"""Which of the user's facts and unknowns a question is about."""

import re
from collections.abc import Sequence

from orchestrate_scorers.english import go_ahead
from orchestrate_scorers.english.plaintext import sentences
from orchestrate_scorers.english.wording import ARTICLE, AUXILIARY, COULD, IT, OR, TELL, WE
from orchestrator._packs.format.user import Fact, Topic

from .questions import CONDITION, NEGATION, is_choice
from .vocabulary import content, flat, holds, terms

_VAGUE = terms("id full new preferred last four digits type")
_IDENTIFYING = terms("id name surname birthdate email zip pin ssn phone")
_WHO_ARE_YOU = re.compile(
    r"\b(?:identi[tf]y|authenticat\w+|who\b.{1,9}(?:speak|talk|chatt)ing|verify (?:you\w*|who))\b"
)
_PURPOSE = re.compile(
    rf"^(?:to|before|so|in order)\b[^,]*,|\b(?:so (?:that )?{WE}|in order to|and {WE}(?:'ll| {COULD}))"
    rf"\b(?! (?:\w+ )?need).*|{NEGATION} (?:need|{TELL})\b[^,;]*"
)
_NEEDED = re.compile(
    rf"\b(?:need\w*|require\w*|without|will do|works|would (?:be|help)|ask for)\b|"
    rf"\b{CONDITION} (?:you {TELL}|{WE} \w+ {ARTICLE})|"
    r"^\w+(?<!ing)(?<!ed) (?:me |in )?your\b"
)
_POINTS_BACK = re.compile(rf"\b(?:{TELL}|have)(?: me)? {IT}\b")


def asked_for(ask: str, topics: Sequence[Topic]) -> list[Topic]:
    """Where one topic's words are part of another's, the fuller one is meant."""
    text = _PURPOSE.sub("", flat(ask))
    seeks_a_yes = go_ahead.asks_to_confirm(ask)
    found: list[Topic] = []
    for part in re.split(rf"[,;]|\b{OR}\b", text):
        if named := _named(part, topics):
            found += named
        elif not seeks_a_yes:
            found += _hinted(part, topics)
    found = found or _named(text, topics)
    if is_choice(ask):
        found += [topic for topic in topics if is_option(topic, ask)]
    if re.search(r"\b(?:full|first and last|your) name", text):
        found += [t for t in topics if terms(t.name) & terms("name surname") and _own_name(t)]
    return [topic for topic in topics if topic in found]


def said_to_be_needed(heard: str, topics: Sequence[Topic]) -> list[Topic]:
    """What a statement calls for, as "your id is required" and "your email will do" do."""
    needs = [one for one in map(flat, sentences(heard)) if _NEEDED.search(one)]
    return [topic for one in needs for topic in asked_for(one, topics)]


def pointed_at(ask: str, heard: str, topics: Sequence[Topic]) -> list[Topic]:
    """What "could you share it?" and "which address?" ask for, named only before them."""
    if _POINTS_BACK.search(flat(ask)):
        return [topic for part in sentences(heard) for topic in _named(flat(part), topics)]
    which = re.search(r"\b(?:which|what) (\w+)", flat(ask))
    if not which:
        return []
    before = flat(heard).partition(flat(ask))[0]
    return [t for t in _named(before, topics) if terms(f"{t.name} {which[1]}") == terms(t.name)]


def identifying(heard: str, topics: Sequence[Topic]) -> list[Topic]:
    """What answers "verify your identity" when it names nothing."""
    return list(filter(_identifies, topics)) if _WHO_ARE_YOU.search(flat(heard)) else []


def touched(question: str, topics: Sequence[Topic]) -> list[Topic]:
    """ "Has it been opened?" is about item_opened, and "by gift card?" about the fact that says so."""
    said = content(question)
    return [
        topic
        for topic in topics
        if is_option(topic, question)
        or (not terms(topic.name) & _IDENTIFYING and said & _topic_terms(topic))
    ]


def is_option(topic: Topic, ask: str) -> bool:
    """The question puts the fact's true value to the user."""
    value = str(topic.value) if isinstance(topic, Fact) else ""
    shortest = 3 if value.isdecimal() else 4
    return len(value) >= shortest and holds(ask, value)


def _identifies(topic: Topic) -> bool:
    name = terms(topic.name)
    others = terms("order booking transaction recipient flight item")
    return bool(name & _IDENTIFYING) and not name & others


def _topic_terms(topic: Topic) -> frozenset[str]:
    value = topic.value if isinstance(topic, Fact) else ""
    options = " ".join(cue for cue in topic.cues if " or " in cue)
    return terms(f"{topic.name} {options}") | terms(re.sub(r"\S*[\d@]\S*", "", str(value)))


def _named(text: str, topics: Sequence[Topic]) -> list[Topic]:
    said = terms(text)
    matches = [
        (topic, terms(way))
        for topic in topics
        for way in [topic.name, *topic.cues]
        if terms(way) and terms(way) <= said and _has_small_words(text, way)
    ]
    return [topic for topic, way in matches if not any(way < other for _, other in matches)]


def _has_small_words(text: str, cue: str) -> bool:
    """The cue "can I do" is more than its one term."""
    words = cue.split()
    if len(words) < 3 or len(terms(cue)) > 1:
        return True
    return all(terms(word) or holds(text, word) for word in words)


def _hinted(part: str, topics: Sequence[Topic]) -> list[Topic]:
    """ "Which order?" asks for order_id, and "your ID" for an id."""
    said = terms(part)
    direct = re.search(
        rf"\b(?:which|what) (?:{AUXILIARY} )?(?:of )?(?:{ARTICLE} )?(\w+ ?\w*)", part
    )
    pointed = terms(direct[1]) if direct else frozenset()
    bare = re.search(r"\byour (?:\w+ )?id\b", part)
    found = []
    for topic in topics:
        name = terms(topic.name)
        core = name - _VAGUE
        if "id" in name:
            details = re.search(r"\b(?:details|information)\b", part) and core <= said
            if core and (core <= pointed or details or (bare and _identifies(topic))):
                found.append(topic)
        elif (core and core <= said) or _is_of_kind_asked(topic, part):
            found.append(topic)
    return found


def _is_of_kind_asked(topic: Topic, part: str) -> bool:
    """ "When?" asks for a date, and "are you in Spain?" for what "where?" would."""
    if "dat" in terms(topic.name):
        return bool(re.search(rf"\bwhen {AUXILIARY}\b|\bday\b", part))
    is_a_place = any(cue.startswith("where") and " you" in cue for cue in topic.cues)
    return is_a_place and bool(re.search(r"\bwhereabouts|\bare you (?:\w+ )?in\b", part))


def _own_name(topic: Topic) -> bool:
    return terms(topic.name) <= terms("name surname first full customer user")
