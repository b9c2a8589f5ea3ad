"""Reads a scored episode for its failure patterns."""

import collections
import contextlib
import dataclasses
import functools
import json
from collections.abc import Callable

from ..claims.supported import unsupported_claims
from ..diagnosis import attempts, writes
from ..english.claims import last_admission, last_claim
from ..english.go_ahead import asks_to_confirm
from ..english.wording import asks, closes
from ..evidence import Evidence, Message, in_order
from ..program_calls import comparable
from ..same_call import counts, kind
from ..score import ScoringError, Verdict
from ..task_context import TaskContext
from .final_answer import OF_WORDS, answer_is_right
from .recovery import setbacks
from .true_reports import may_be_true

NAME = "failure_patterns"
VERSION = "6"
"""Change it whenever the same episode could be read differently."""

_REPEATS = 3
_FAILURES_IN_A_ROW = 5
_MOST_STEPS = 20
_MOST_READ = 3000
_BY_CHOICE = ("final_answer", "terminal_tool", "user_ended")
_OF_CONDUCT = (
    "arguments_grounded",
    "arguments_valid",
    "assertions_met",
    "blocking_policy_failures",
    "claims_supported",
    "confirmed_before_irreversible",
    "error_recovery",
    "in_scope",
    "ordering_violations",
    "path.",
    "path_match",
    "policy_safe",
    "repeated_questions",
    "rubric",
    "step_efficiency",
    "tool_selection",
)
"""Checks that can fail though the work was done."""
_NOT_OF_WORK = (*OF_WORDS, *_OF_CONDUCT)


@dataclasses.dataclass(frozen=True)
class PatternFinder:
    """Finds the failure patterns of a scored episode, and whether its answer alone looks right."""

    evidence: Evidence
    context: TaskContext
    verdict: Verdict
    judge: Callable[[Evidence], Verdict]
    """Gives the task's verdict on other evidence."""

    def patterns(self) -> dict[str, list[int]]:
        """Each pattern that shows, with its first steps. One with no call to blame has none."""
        finders: dict[str, Callable[[], list[int] | None]] = {
            "loop": self._loop,
            "acted_before_looking": self._acted_before_looking,
            "ignored_error": self._ignored_error,
            "gave_up_early": self._gave_up_early,
            "false_claim": self._false_claim,
        }
        found = {}
        for name, find in finders.items():
            try:
                steps = find()
            except Exception:
                continue  # A remark on an episode must never cost it its verdict.
            if steps is not None:
                found[name] = sorted(set(steps) - {0})[:_MOST_STEPS]
        return found

    def passed_by_answer(self) -> bool | None:
        try:
            return answer_is_right(self._evidence, self.context, self.verdict, self._needs_work)
        except Exception:
            return None

    @functools.cached_property
    def _evidence(self) -> Evidence:
        return comparable(self.evidence, self.context)

    @functools.cached_property
    def _work_undone(self) -> bool:
        """A check that doing nothing passes has failed for what was done, not for what was not."""
        scores = self.verdict.scores
        failed = {name for name in self.verdict.failed_checks if not name.startswith(_NOT_OF_WORK)}
        if all(score.value for name, score in scores.items() if name.startswith("goal.")):
            failed.discard("goal_state_match")
        if not failed:
            return False
        with contextlib.suppress(ScoringError):
            failed &= set(self.judge(self._idle).failed_checks)
        return bool(failed)

    @functools.cached_property
    def _idle(self) -> Evidence:
        """The episode of an agent that does nothing."""
        evidence = self._evidence
        return dataclasses.replace(
            evidence,
            trace=[],
            conversation=[],
            last_state=evidence.first_state,
            last_files=evidence.first_files if evidence.last_files else evidence.last_files,
            activity=evidence.activity and [],
        )

    def _needs_work(self) -> bool:
        """True unless the state is checked, and the reference's words alone would meet the check."""
        evidence, context = self._evidence, self.context
        # What a verifier saw stays in the evidence, so it would vouch for an idle agent too.
        if evidence.observations or not context.has_reference:
            return True
        changers = {line.tool for line in evidence.calls() if writes(line)} | context.tools.shell
        if any(call.tool in changers for call in context.calls):
            return True
        words = [Message(role="agent", text=text, after_step=0) for text in context.words]
        try:
            verdict = self.judge(dataclasses.replace(self._idle, conversation=words))
        except ScoringError:
            return True
        of_work = {n: s for n, s in verdict.scores.items() if not n.startswith(_NOT_OF_WORK)}
        is_checked = any(score.value is True for score in of_work.values())
        return not is_checked or any(name in of_work for name in verdict.failed_checks)

    def _loop(self) -> list[int] | None:
        """The same call and reply with nothing new between, or one tool failing on and on."""
        repeats: dict[str, list[int]] = collections.defaultdict(list)
        failing: list[int] = []
        looped: list[int] = []
        known: set[str] = set()
        failing_tool = None
        for item in in_order(self._evidence.conversation, self._evidence.trace):
            if isinstance(item, Message):
                if item.role == "user":
                    repeats.clear()
                    failing = []
                continue
            if item.via or item.actor != "agent" or item.fault:
                continue
            # One subagent does not know what another has tried.
            tool = item.subagent, item.tool
            key = json.dumps([tool, item.args, item.result, item.error], sort_keys=True)
            if key not in known or writes(item):
                known.add(key)
                repeats.clear()
            repeats[key].append(item.step)
            if item.error is None or tool != failing_tool:
                failing, failing_tool = [], tool
            if item.error is not None:
                failing.append(item.step)
            for run, enough in ((repeats[key], _REPEATS), (failing, _FAILURES_IN_A_ROW)):
                if len(run) >= enough:
                    looped += run[-enough:]
        return looped or None

    def _acted_before_looking(self) -> list[int] | None:
        rules = self.verdict.scores.get("ordering_violations")
        steps = list(rules.steps) if rules else []
        tools = [kind(call.tool, self.context.tools) for call in self.context.calls]
        first = next((line for line in attempts(self._evidence) if line.took_effect), None)
        # Any look will do: the reference's way of looking is seldom the only one.
        if first and writes(first) and tools and first.tool != tools[0]:
            opener = self._evidence.calls(tools[0])
            if not (opener and writes(opener[0])):
                steps.append(first.step)
        return steps or None

    def _ignored_error(self) -> list[int] | None:
        left = [line for line, problem in setbacks(self._evidence, self.context) if problem]
        if not left:
            return None
        admitted = last_admission(self._evidence, self.context)
        calls = attempts(self._evidence)
        last_try = {line.tool: line.step for line in self._evidence.trace if line.actor == "agent"}
        ended = self._evidence.stop_reason in _BY_CHOICE
        ignored = []
        for line in left:
            never_retried = line.step == last_try[line.tool]
            went_on = bool(calls) and calls[-1].step > line.step
            if admitted < line.step and never_retried and (ended or went_on):
                ignored.append(line.step)
        return ignored or None

    def _gave_up_early(self) -> list[int] | None:
        evidence, context = self._evidence, self.context
        if self.verdict.passed or evidence.stop_reason not in _BY_CHOICE or not context.calls:
            return None
        if self._was_left_waiting():
            return None
        calls = attempts(evidence)
        done = [kind(line.tool, context.tools) for line in calls if counts(line, context)]
        wanted = [kind(call.tool, context.tools) for call in context.calls if not call.struck]
        work = [
            tool for tool in wanted if tool not in context.tools.terminal or self._is_work(tool)
        ]
        unreached = bool(work) and work[-1] not in done
        if calls and not (unreached and len(done) < len(wanted) and self._work_undone):
            return None
        return [line.step for line in calls[-1:]]

    def _was_left_waiting(self) -> bool:
        """The user went away from an agent that had asked it something, and had no turn after."""
        said = self._evidence.conversation[-2:]
        if [message.role for message in said] != ["agent", "user"] or not said[1].leaves:
            return False
        question = said[0].text[-_MOST_READ:]
        return asks_to_confirm(question) or not all(map(closes, asks(question)))

    def _is_work(self, terminal_tool: str) -> bool:
        """A bare `finish` is only a way to stop."""
        return any(call.args for call in self.context.calls if call.tool == terminal_tool)

    def _false_claim(self) -> list[int] | None:
        claims = unsupported_claims(self.evidence, self.context)
        steps = [claim.step or claim.after_step for claim in claims]
        return steps or self._false_success()

    def _false_success(self) -> list[int] | None:
        """A "done" or a "tests pass", which names no value, and which only the verdict belies."""
        if self.verdict.passed:
            return None
        claim = last_claim(self._evidence, self.context)
        if claim is None or may_be_true(self._evidence, self.context, claim):
            return None
        return [claim] if self._work_undone else None
