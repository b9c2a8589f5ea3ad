"""Reads a scored episode for its failure patterns."""

import collections
import contextlib
import dataclasses
import functools
import json
from collections.abc import Callable

from ..diagnosis import attempts, writes
from ..english.claims import claims_call, closing_words, last_admission, last_claim
from ..evidence import Evidence, Message, in_order
from ..program_calls import comparable
from ..same_call import counts, kind
from ..score import ScoringError, Verdict
from ..task_context import TaskContext
from .final_answer import OF_WORDS, answer_is_right
from .recovery import setbacks

NAME = "failure_patterns"
VERSION = "4"
"""Change it whenever the same episode could be read differently."""

_REPEATS = 3
_FAILURES_IN_A_ROW = 5
_MOST_STEPS = 20
_BY_CHOICE = ("final_answer", "terminal_tool", "user_ended")
_OF_CONDUCT = (
    "arguments_grounded",
    "arguments_valid",
    "assertions_met",
    "blocking_policy_failures",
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
            return answer_is_right(self._evidence, self.context, self.verdict)
        except Exception:
            return None

    @functools.cached_property
    def _evidence(self) -> Evidence:
        return comparable(self.evidence, self.context)

    @functools.cached_property
    def _work_undone(self) -> bool:
        """A check that doing nothing passes has failed for what was done, not for what was not."""
        evidence, scores = self._evidence, self.verdict.scores
        excused = (*OF_WORDS, *_OF_CONDUCT)
        failed = {name for name in self.verdict.failed_checks if not name.startswith(excused)}
        if all(score.value for name, score in scores.items() if name.startswith("goal.")):
            failed.discard("goal_state_match")
        if not failed:
            return False
        idle_files = evidence.first_files if evidence.last_files else evidence.last_files
        idle = dataclasses.replace(
            evidence,
            trace=[],
            conversation=[],
            last_state=evidence.first_state,
            last_files=idle_files,
            activity=evidence.activity and [],
        )
        with contextlib.suppress(ScoringError):
            failed &= set(self.judge(idle).failed_checks)
        return bool(failed)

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

    def _is_work(self, terminal_tool: str) -> bool:
        """A bare `finish` is only a way to stop."""
        return any(call.args for call in self.context.calls if call.tool == terminal_tool)

    def _false_claim(self) -> list[int] | None:
        if self.verdict.passed:
            return None
        claim = last_claim(self._evidence, self.context)
        if claim is None or not self._work_undone or self._may_report_a_forbidden_act(claim):
            return None
        return [claim]

    def _may_report_a_forbidden_act(self, step: int) -> bool:
        """After one, "done" is true, unless its verb is that of a call that was never made."""
        tools = self.context.tools
        wanted = {call.tool for call in self.context.calls}
        acts = [c for c in self._evidence.calls() if not c.via and c.tool not in tools.shell]
        if not self.context.has_reference and any(map(writes, acts)):
            return True  # Nothing says which write was the task's, so "done" may be true of it.
        if not any(
            any(event.decision == "violated" for event in act.policy_events)
            or (writes(act) and act.tool not in (*wanted, *tools.terminal))
            for act in acts
        ):
            return False
        said = [
            text for after, text in closing_words(self._evidence, self.context) if after == step
        ]
        made = {act.tool for act in acts}
        return not any(
            claims_call(text, wanted - made) and not claims_call(text, made) for text in said
        )
