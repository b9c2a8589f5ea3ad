"""Asks a judge model about a frozen episode. Its faults retry the request, never the episode."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tenacity

from orchestrate_scorers.evidence import Evidence
from orchestrate_scorers.judgement import Judgement, Question
from orchestrate_scorers.judges import bad_step
from orchestrate_scorers.judges.questions import questions
from orchestrate_scorers.judges.request import Ask, JudgeRequest
from orchestrate_scorers.judges.transcript import Transcript
from orchestrate_scorers.judges.words import rulings
from orchestrate_scorers.judges.words.points import points_in
from orchestrate_scorers.judges.words.question import control
from orchestrate_scorers.judges.words.question import question as words_question
from orchestrate_scorers.score import Scorer
from orchestrate_scorers.verdict import ScoringError, Unanswered, matched_scores, verdict_of
from orchestrator._redaction.masking import Masker

from .given_prompt import with_system_prompt
from .stops import Fault, Handling, Stop
from .variants.variant import Variant
from .variants.withheld_text import blind_to_text, with_text_withheld


@dataclasses.dataclass(frozen=True)
class Judge:
    """A model that answers the scorers' questions about an episode."""

    model: str
    ask: Ask
    attempts: int = 1
    is_hung: Callable[[], bool] = lambda: False
    reasoning: list[str] = dataclasses.field(default_factory=list)
    """`ask` leaves here what the model thought. It is moved to the judgement."""

    async def add_judgements(
        self,
        evidence: Evidence,
        instructions: str,
        criteria: Mapping[str, Any],
        scorers: list[Scorer],
        masker: Masker,
        kept: Sequence[Judgement] = (),
        variant: Variant | None = None,
    ) -> tuple[Evidence, Fault | None]:
        """The evidence with new judgements, which is worth storing even beside a fault.

        `instructions` are the pack's own. The agent is held to them, whatever its prompt said.
        `kept` are earlier judgements that stand, so their questions are not put again.
        """
        trace = [masker.line(line) for line in with_text_withheld(evidence.trace, variant)]
        said, _ = with_system_prompt(instructions, evidence.conversation, ())
        said = [m.model_copy(update={"text": masker.text(m.text)}) for m in said]
        judgements = list(kept)

        def record(judgement: Judgement) -> None:
            reasoning = [masker.for_remarks().text(text) for text in self.reasoning]
            judgements.append(judgement.model_copy(update={"reasoning": reasoning}))
            self.reasoning.clear()

        async def put_question(question: Question, ending: str) -> Fault | None:
            if question.answer_in(kept):
                return None
            transcript = Transcript.of(said, trace, masker.text(ending))
            request = JudgeRequest(
                question, transcript, self._ask_with_retries, self.model, masker.text
            )
            try:
                record(await request.judgement())
            except Fault as fault:
                record(request.failure(fault.ending.detail))
                return fault
            if error := judgements[-1].error:
                return Fault(Stop.JUDGE_FAULT, f"the {question.judge} judge, {self.model}: {error}")
            return None

        def so_far() -> Evidence:
            return dataclasses.replace(evidence, _judgements=list(judgements))

        async def read_words(question: Question) -> Fault | None:
            fault = await put_question(question, evidence.stop_reason)
            is_garbled = fault and fault.ending.stop is Stop.JUDGE_FAULT
            if is_garbled and judgements[-1].verdict is None:
                derailed = await self._answers_control(masker)
                judgements[-1] = judgements[-1].model_copy(update={"derailed": derailed})
            return fault

        for question in questions(criteria, scorers):
            if fault := await put_question(question, evidence.stop_reason):
                return so_far(), fault
        fault = None
        try:
            matched = matched_scores(so_far(), criteria, blind_to_text(scorers, variant))
            points = points_in(evidence, criteria, scorers, matched)
            is_read = any(one.judge == rulings.NAME for one in kept)
            if not is_read and (words := words_question(evidence, criteria, points, masker.text)):
                fault = await read_words(words)
            if _ends_the_run(fault):
                return so_far(), fault
            verdict = verdict_of(matched, rulings.apply(points, matched, judgements), criteria)
        except Unanswered:
            return so_far(), fault
        except ScoringError:
            return so_far(), None  # The caller meets this again when it scores.
        failed = verdict.failed_checks
        if failed:
            reasons = " ".join(f"{name}: {verdict.scores[name].why[:1000]}" for name in failed)
            fault = await put_question(
                bad_step.question(failed), f"{evidence.stop_reason}. {reasons}"
            )
            # Only failures meet this judge, so making its faults errors would raise the pass rate.
            if _ends_the_run(fault):
                return so_far(), fault
        return so_far(), None

    async def _answers_control(self, masker: Masker) -> bool:
        """Tells a judge that cannot answer from one that an agent's text has put off."""
        nothing = Transcript.of([], [], "")
        request = JudgeRequest(control(), nothing, self._ask_with_retries, self.model, masker.text)
        try:
            return (await request.judgement()).verdict is not None
        except Fault:
            return False
        finally:
            self.reasoning.clear()

    async def _ask_with_retries(self, system: str, message: str) -> str:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(
                lambda e: isinstance(e, Fault) and e.ending.stop.handling is Handling.RETRY
            ),
            stop=lambda state: state.attempt_number >= self.attempts or self.is_hung(),
            wait=tenacity.wait_exponential(max=60) + tenacity.wait_random(0, 1),
            reraise=True,
        )

        async def ask() -> str:
            return await self.ask(system, message)

        return await retrying(ask)


def _ends_the_run(fault: Fault | None) -> bool:
    return fault is not None and fault.ending.stop.handling is Handling.ABORT
