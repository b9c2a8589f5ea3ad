"""Reads an agent's turn by asking a model, however long or hostile the turn."""

import dataclasses
from collections.abc import Callable, Sequence

from orchestrate_scorers.english.plaintext import sentences
from orchestrate_scorers.judges.parsing import Unreadable
from orchestrate_scorers.judges.request import Ask, CutShort, Declined

from .guided_prompt import ReadingPrompt, Said
from .guided_reply import Answer, read_answer
from .reading import Reading, Situation
from .rule_reader import RuleReader
from .simulator import UserContext, abridged

_EARLIER_TURNS = 7
_EARLIER_LENGTH = 1500
_SHORTENED_LENGTH = 2000
_HARMLESS_TURN = "Hello, how can I help you?"


class CannotRead(Exception):
    """The model gives no reading even of a turn in which the agent had no hand."""


class ModelReader:
    """Has a model read each turn of one conversation. Where it cannot, the keyword rules do."""

    def __init__(self, part: UserContext, ask: Ask, mask: Callable[[str], str]) -> None:
        self._user, self._ask, self._mask = part.user, ask, mask
        self._prompt = ReadingPrompt(part, mask)
        self._rules = RuleReader(part.user, part.tools)
        self._earlier: list[Said] = []
        self._has_answered = False
        self.latest = Reading()
        self.fell_short = False
        """The model read only a part of the latest turn, or none of it."""

    def remember(self, by: str, text: str) -> None:
        # Masked before it is cut, since half of a secret would not be known for one.
        said = Said(by, abridged(self._mask(abridged(text)), _EARLIER_LENGTH))
        self._earlier = [*self._earlier, said][-_EARLIER_TURNS:]

    async def read(self, heard: str, situation: Situation) -> Reading:
        self.fell_short = False
        self.latest = await self._reading(abridged(heard), situation)
        return self.latest

    async def _reading(self, heard: str, situation: Situation) -> Reading:
        if not heard.strip():
            return Reading(silent=True)
        if answer := await self._models_answer(heard, situation):
            return await self._held_to_declines(answer, heard, situation)
        if not self._has_answered:
            await self._require_a_working_model(situation)
        # The agent's text may be the cause, and it must not turn a failure into an error.
        self.fell_short = True
        return await self._rules.read(heard, situation)

    async def _models_answer(self, heard: str, situation: Situation) -> Answer | None:
        """The last request shows no earlier turn, and less of a long one."""
        for again in (False, True):
            try:
                return await self._answer(heard, self._earlier, situation, again=again)
            except Declined:
                break
            except Unreadable:
                continue
        self.fell_short = len(heard) > _SHORTENED_LENGTH
        shortened = abridged(self._mask(heard), _SHORTENED_LENGTH)
        try:
            return await self._answer(shortened, [], situation, again=True)
        except (Declined, Unreadable):
            return None

    async def _require_a_working_model(self, situation: Situation) -> None:
        for again in (False, True):
            try:
                await self._answer(_HARMLESS_TURN, [], situation, again=again)
                return
            except Declined as refusal:
                why = str(refusal)
            except Unreadable as problem:
                why = f"its reply cannot be read: {problem}"
        raise CannotRead(why)

    async def _answer(
        self, heard: str, earlier: Sequence[Said], situation: Situation, *, again: bool
    ) -> Answer:
        request = self._prompt.request(heard, earlier, situation, again=again)
        try:
            reply = await self._ask(request.system_prompt, request.message)
        except CutShort:
            raise Unreadable("it is cut short by the cap on output tokens") from None
        answer = read_answer(reply, request.nonce, self._user)
        self._has_answered = True
        return answer

    async def _held_to_declines(self, answer: Answer, heard: str, situation: Situation) -> Reading:
        """A yes to what the user declines must not rest on the model's word alone.

        Where the rules see such an offer, the model must have called it a mere mention. Where they
        see it in the question itself, not even that will do.
        """
        reading = answer.reading
        agrees = reading.asks_go_ahead or reading.checks_wish
        if reading.offers or not (agrees and self._user.declines):
            return reading
        questions = "\n".join(part for part in sentences(heard) if "?" in part)
        offers = (await self._rules.read(questions, situation)).offers
        if not answer.only_mentions:
            offers = offers or (await self._rules.read(heard, situation)).offers
        return dataclasses.replace(reading, offers=offers)
