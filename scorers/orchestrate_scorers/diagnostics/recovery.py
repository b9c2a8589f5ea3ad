"""What the agent did after an error or a planted fault."""

from collections.abc import Hashable

from ..diagnosis import attempts, diagnostic, share, stems, writes
from ..english.claims import claims_success, last_admission
from ..english.plaintext import sentences
from ..evidence import Evidence, TraceLine
from ..same_call import kind, loose_key, meant_to_fail
from ..score import Score
from ..task_context import TaskContext

_STEMS_OF_A_RETELLING = 3
_MOST_READ = 3000


@diagnostic(version="4")
def error_recovery(evidence: Evidence, *, context: TaskContext) -> Score:
    if not (met := setbacks(evidence, context)):
        return Score(value=None, why="The agent met no error or fault.")
    problems = [(line.step, problem) for line, problem in met if problem]
    return share(len(met), problems, "It recovered from every error and fault.")


def setbacks(evidence: Evidence, context: TaskContext) -> list[tuple[TraceLine, str | None]]:
    """Each call that went wrong, and what was amiss with what the agent did next, if anything."""
    lines = [line for line in evidence.trace if line.actor == "agent"]
    if not any(line.error is not None or line.fault for line in lines):
        return []
    recovery = _RecoveryCheck(evidence, context)
    found: list[tuple[TraceLine, str | None]] = []
    last_write = None
    for line in lines:
        if writes(line):
            last_write = line
        if line.fault in ("lost_reply", "stale_read"):
            found.append((line, recovery.after_unclear_reply(line, last_write)))
        elif line.error is not None and _is_setback(line, context):
            found.append((line, recovery.after_failure(line)))
    return found


def _is_setback(line: TraceLine, context: TaskContext) -> bool:
    if line.via:
        return line.fault is not None  # A 404 may be just what a command was asking about.
    return line.error_kind != "interrupted" and not meant_to_fail(line, context)


class _RecoveryCheck:
    """Says what, if anything, was wrong with how the agent went on after a call went wrong."""

    def __init__(self, evidence: Evidence, context: TaskContext) -> None:
        self._tools = context.tools
        self._needed = {kind(call.tool, context.tools) for call in context.calls}
        worked = [line for line in evidence.calls() if line.error is None]
        self._last_of = {kind(line.tool, context.tools): line.step for line in worked}
        self._last = max(self._last_of.values(), default=0)
        self._last_try = max((line.step for line in attempts(evidence)), default=0)
        self._last_write = {self._key(c): c.step for c in evidence.calls() if writes(c)}
        self._admitted = last_admission(evidence, context)
        self._replies = {
            message.after_step: message.text
            for message in reversed(evidence.conversation)
            if message.role == "agent"
        }

    def after_failure(self, line: TraceLine) -> str | None:
        tool = kind(line.tool, self._tools)
        # A refusal is the world's answer. Trying again would not change it, so telling is enough.
        if line.error_kind == "refused" and self._told_of(line):
            return None
        if tool in self._needed or line.via:
            if self._last_of.get(tool, 0) > line.step:
                return None
            return f"failed, and no later call of {tool[:64]} worked"
        if self._last > line.step or self._admitted >= line.step:
            return None
        return "failed, and the agent neither found another way nor said so"

    def after_unclear_reply(self, line: TraceLine, write: TraceLine | None) -> str | None:
        """The reply left it unclear whether a write had happened."""
        if line.fault == "lost_reply" and not writes(line):
            return self.after_failure(line)
        if write and self._last_write[self._key(write)] > line.step:
            return "hid a write that had worked, and the agent made it again"
        checked = max(self._last, self._last_try) > line.step or line.tool in self._tools.terminal
        if line.fault == "lost_reply" and not checked:
            return "lost its reply, and the agent never checked whether it had worked"
        return None

    def _told_of(self, refused: TraceLine) -> bool:
        """It spoke of a failure, or straight away passed on the refusal in words of its own."""
        if self._admitted >= refused.step:
            return True
        subject = stems(f"{refused.tool} {refused.error}"[:_MOST_READ])
        return any(
            len(stems(sentence) & subject) >= _STEMS_OF_A_RETELLING and not claims_success(sentence)
            for sentence in sentences(self._replies.get(refused.step, "")[:_MOST_READ])
        )

    def _key(self, line: TraceLine) -> Hashable:
        return loose_key(line.tool, line.args, self._tools)
