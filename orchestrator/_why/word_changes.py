"""The changes to an agent's words that are worth trying, the smallest first."""

import dataclasses
import re
from collections.abc import Iterator, Sequence

from orchestrate_scorers.evidence import Message

from .acts import Act, Call, Words, calls_in, words_in
from .alignment import Alignment
from .call_changes import placed
from .changes import Change, in_place_of

_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|$)", re.MULTILINE)


class WordChanges:
    """New words are the reference's, or else the values that the criteria ask for."""

    def __init__(self, alignment: Alignment, blamed: Sequence[Call]) -> None:
        self._alignment, self._acts, self._blamed = alignment, alignment.acts, blamed
        self._extra, self._missing = words_in(alignment.extra), words_in(alignment.missing)

    def of_whole_turns(self) -> Iterator[Change]:
        """The user may answer these otherwise, so only a replay can tell what they do."""
        for wanted in self._missing:
            if isinstance(own := self._alignment.partners.get(wanted), Words):
                yield in_place_of("reword", own, placed(wanted, own))
        for wanted in self._missing:
            yield _said(wanted, self._places(wanted)[0])
        for words in reversed(self._extra):
            yield Change("unsay", words, removed=words)

    def of_sentences(self, required: Sequence[str]) -> Iterator[Change]:
        """There are many, so they are for screening."""
        for words in self._extra:
            yield from _without_a_sentence(words)
        for wanted in self._missing:
            yield from self._with_words_of(wanted)
        said = words_in(self._acts)
        for text in [*required, " ".join(required)] if required else ():
            if said:
                yield _extended(said[-1], text)
            else:
                message = Message(role="agent", text=text, after_step=0)
                yield _said(Words(place=0, message=message), self._end())
        for words in self._extra:
            yield from self._in_the_references_words(words)

    def of_endings(self) -> Iterator[Change]:
        """Once another change has altered the outcome, every later report of it is untrue."""
        for n, words in reversed(list(enumerate(self._extra[:-1]))):
            for change in self._in_the_references_words(words):
                assert isinstance(change.added, Words)
                later = {one.key: one.saying(change.added.text) for one in self._extra[n + 1 :]}
                yield dataclasses.replace(change, followers=later)

    def _with_words_of(self, wanted: Words) -> Iterator[Change]:
        partner = self._alignment.partners.get(wanted)
        hosts = [partner] if isinstance(partner, Words) else []
        if hosts:
            hosts += words_in(self._alignment.gap(wanted))[-1:]
        for host in dict.fromkeys(hosts):
            new = [one for one in sentences_of(wanted.text) if one not in host.text]
            for text in dict.fromkeys([*new, " ".join(new)]) if new else ():
                yield _extended(host, text)
        for place in self._places(wanted):
            yield _said(wanted, place)

    def _in_the_references_words(self, words: Words) -> Iterator[Change]:
        for wanted in self._missing:
            if words in self._alignment.gap(wanted):
                answered = dataclasses.replace(words, answer=wanted.answer or words.answer)
                yield in_place_of("reword", words, answered.saying(wanted.text))

    def _places(self, wanted: Words) -> list[Act]:
        gap = self._alignment.gap(wanted)
        last = self._end() if gap[-1] is self._acts[-1] else gap[-1]
        places = [last, *self._blamed]
        if wanted.users_calls:  # Only a user who is still there can be asked to act.
            places = [*filter(_is_the_farewell, gap[:-1]), *places]
        return list(dict.fromkeys(places))

    def _end(self) -> Act:
        """Nothing can be said after a terminal call."""
        ending = (call for call in calls_in(self._acts) if call.ends and not call.line.error)
        return next(ending, self._acts[-1])


def sentences_of(text: str) -> list[str]:
    """Each just as it stands in the text."""
    return _SENTENCE.findall(text)


def _is_the_farewell(act: Act) -> bool:
    answer = act.answer if isinstance(act, Words) else ()
    return any(isinstance(item, Message) and item.leaves for item in answer)


def _without_a_sentence(words: Words) -> Iterator[Change]:
    sentences = sentences_of(words.text)
    for sentence in dict.fromkeys(sentences):
        if rest := words.text.replace(sentence, "").strip():
            yield in_place_of("unsay", words, words.saying(rest))
    yield Change("unsay", words, removed=words)


def _extended(words: Words, text: str) -> Change:
    return in_place_of("say", words, words.saying(f"{words.text}\n{text}"))


def _said(wanted: Words, before: Act) -> Change:
    return Change("say", before, added=placed(wanted, before))
