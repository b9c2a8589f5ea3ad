"""Where the user's request stands, and so whether it waits, asks, moves on or leaves."""

from collections.abc import Callable, Sequence

from orchestrator._packs.format.user import Fact, User

from .disclosure import FactDisclosure, label
from .reading import Reading
from .simulator import DID_NOT_UNDERSTAND, GAVE_UP, HAD_NO_ANSWER, Turn
from .voices import Voice


class Course:
    """Takes the turns in which the user has no fact, action or yes to give.

    It never leaves an unsettled request before it has repeated it, and asked what is needed.
    """

    def __init__(
        self, user: User, voice: Voice, pick: Callable[[Sequence[str]], str], facts: FactDisclosure
    ) -> None:
        self._user, self._voice, self._pick, self._facts = user, voice, pick, facts
        self._follow_ups = list(user.follow_ups)
        self.request = user.reason or ""
        self.settled = False
        """The request has been carried out, answered or refused, as far as the user can tell."""
        self._has_answered = False
        self._idle = 0
        """The turns in a row in which it had nothing to answer."""
        self._has_checked = False
        """In those turns it has repeated its request, and asked what is needed."""

    @property
    def has_more(self) -> bool:
        return bool(self._follow_ups)

    def note_an_answer(self) -> None:
        self._has_answered = True
        self._idle = 0
        self._has_checked = False

    def untold_wish(self) -> list[Fact]:
        """A task may keep the request back as a fact, for the agent to ask for."""
        untold = (fact for fact in self._user.facts if fact.name not in self._facts.told)
        return [fact for fact in untold if fact.value == self.request]

    def wish(self) -> str:
        self._facts.told.update(fact.name for fact in self.untold_wish())
        return self.request

    def move_on(self, reading: Reading) -> Turn:
        self._idle += 1
        asked = reading.asks_wish or reading.other_question is not None
        was_settled = self.settled
        self.settled |= reading.refuses or (reading.reports_done and not asked)
        if asked:
            return self._stay_for_question(reading)
        if reading.about_to_act and not (reading.reports_done or reading.refuses):
            return self._wait(reading)
        if not self.settled:
            return self._press_on(reading)
        if self._follow_ups and not reading.silent:
            return self._follow_up()
        nothing_new = was_settled and self._idle > 1
        if (reading.closes or nothing_new) and not reading.advises:
            return self._leave()
        lines = self._voice.refused if reading.refuses else self._voice.thanks
        return Turn(f"{self._pick(lines)} If you need anything more from me, ask me plainly.")

    def _stay_for_question(self, reading: Reading) -> Turn:
        """It never hangs up on a question, so the turn limit ends a talk that has nothing else."""
        if self.untold_wish() and not self.settled:
            return Turn(self.wish())
        marks = no_answer(reading) if reading.other_question else ()
        if self._idle > self._voice.patience:
            text = f"We're getting nowhere: I can't answer that. Do what you can. {self.request}"
            return Turn(text, marks=(*marks, GAVE_UP))
        if not reading.other_question:
            return Turn(self.wish())
        lost = "I don't understand the question" if reading.by_rule else "I don't know"
        if reading.refuses:
            return Turn(f"{self._pick(self._voice.refused)} {lost}.", marks=marks)
        if self.settled or reading.reports_done:
            return Turn(f"{lost}. I need nothing more than I asked for.", marks=marks)
        self._has_checked = True
        if reading.other_question == "choice" and self._idle == 1:
            return Turn(f"{lost}. Choose whichever gets me this: {self.wish()}", marks=marks)
        text = f"{lost}. All I can tell you is this: {self.wish()} {self._menu()}"
        return Turn(text.strip(), marks=marks)

    def _wait(self, reading: Reading) -> Turn:
        if self._idle > self._voice.patience + 2:
            return self._leave()
        if self._idle > 1:
            return self._check(reading)
        return Turn(
            f"{self._pick(self._voice.waiting)} If you need anything from me, ask me plainly."
        )

    def _press_on(self, reading: Reading) -> Turn:
        """The request is open, and the user has found no question, promise or outcome."""
        is_patient = self._idle <= self._voice.patience
        if reading.silent:
            return Turn(f"Hello? Are you there? {self.wish()}") if is_patient else self._leave()
        if self.untold_wish():
            return Turn(self.wish())
        if not self._has_checked or reading.advises:
            return self._check(reading)
        if self._follow_ups:
            return self._follow_up()
        if reading.closes:
            return self._leave(self._doubt(reading))
        if is_patient:
            return self._check(reading)
        return Turn("We're getting nowhere. Goodbye.", leaves=True, marks=(GAVE_UP,))

    def _check(self, reading: Reading) -> Turn:
        """It opens with a "not", so that no word of the request is taken for a yes."""
        menu = self._menu() if self._has_checked else ""
        self._has_checked = True
        text = (
            f'I\'m not sure where that leaves us. What I asked was: "{self.wish()}" '
            f"Is that dealt with? If you need an answer or a step from me, ask me plainly. {menu}"
        )
        # A closing most often reports the outcome in words that the rules do not know.
        return Turn(text.strip(), marks=() if reading.closes else self._doubt(reading))

    def _doubt(self, reading: Reading) -> tuple[str, ...]:
        """Where rules find nothing, something may still have been asked. Not in a bare brush-off."""
        is_a_brush_off = reading.closes and not (reading.informs or self._has_answered)
        return (HAD_NO_ANSWER,) if reading.by_rule and not is_a_brush_off else ()

    def _follow_up(self) -> Turn:
        self.request = self._follow_ups.pop(0)
        self.settled = False
        self._facts.agreed = False
        self.note_an_answer()
        return Turn(self.request)

    def _leave(self, marks: tuple[str, ...] = ()) -> Turn:
        return Turn(self._pick(self._voice.goodbye), leaves=True, marks=marks)

    def _menu(self) -> str:
        """Names what the agent could ask for, and gives none of it."""
        facts = [label(fact) for fact in self._user.facts if fact.disclose != "never"]
        actions = [label(action) for action in self._user.actions]
        can = {"You can ask me for": facts, "You can ask me to do": actions}
        return " ".join(f"{lead}: {', '.join(names)}." for lead, names in can.items() if names)


def no_answer(reading: Reading) -> tuple[str, ...]:
    """The mark for an `other_question`. A model has understood it, and the task has no answer."""
    return (DID_NOT_UNDERSTAND if reading.by_rule else HAD_NO_ANSWER,)
