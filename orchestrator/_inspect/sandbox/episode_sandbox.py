"""Makes Inspect's `sandbox()` the container of the episode that is being played."""

import contextlib
import json
import shlex
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import anyio
from inspect_ai.util import ExecResult, SandboxEnvironment, SandboxEnvironmentConfigType, sandboxenv

from orchestrator._episode.activity.log import watched
from orchestrator._episode.episode import Episode
from orchestrator._episode.plain_values import plain_text
from orchestrator._episode.stops import EpisodeOver, Fault
from orchestrator._episode.variants.planting import Planting
from orchestrator._sandbox.shell import Command, CommandResult

from .. import compat
from .environment import ShellEnvironment

SANDBOX_TYPE = "orchestrate-episode"

_LONGEST_ARGUMENT = 2**20


@dataclass(frozen=True)
class Binding:
    """Says which episode a call to Inspect's `sandbox()` belongs to."""

    episode: Episode
    before_step: Callable[[], None] = lambda: None


_bound: ContextVar[Binding] = ContextVar("bound")


def bind_sandbox(binding: Binding) -> None:
    """Holds for this asyncio task and those it starts, until another attempt binds its own."""
    _bound.set(binding)


class EpisodeShell:
    """Watches every command, blames a lost container rightly, and runs nothing past the episode's end."""

    def __init__(self, episode: Episode) -> None:
        assert episode.workspace
        self._episode, self._shell = episode, episode.workspace.container.shell
        self.login = self._shell.login

    async def run(self, command: Command) -> CommandResult:
        # Inspect shields its clean-up from cancellation, and the agent can make that hang.
        async def cancel_at_end() -> None:
            await self._episode.ended.wait()
            group.cancel_scope.cancel()

        ran = None
        if not self._episode.ending:
            async with anyio.create_task_group() as group:
                group.start_soon(cancel_at_end)
                with contextlib.suppress(Fault):  # The episode has recorded it.
                    ran = await self._episode.guarded(self._shell.run(watched(command)))
                group.cancel_scope.cancel()
        if ran is None:
            raise EpisodeOver("The episode has ended.")
        return ran


@sandboxenv(name=SANDBOX_TYPE)
class EpisodeSandbox(ShellEnvironment):
    """Runs a solver's commands in the episode's container, and traces each as a step."""

    def __init__(self) -> None:
        super().__init__(lambda: EpisodeShell(_bound.get().episode))

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        return {"default": cls()}

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        call = _as_call(cmd, _text(input or ""), cwd, env or {})
        if not call:
            return await super().exec(cmd, input, cwd, env, user, timeout)
        with _step(*call, owns_processes=not compat.runs_sandbox_tools(cmd)) as step:
            step.begin(is_plain=not compat.runs_sandbox_tools(cmd))
            done = await super().exec(cmd, input, cwd, env, user, timeout)
            ran = {"exit_code": done.returncode, "output": done.stdout, "errors": done.stderr}
            given = step.as_given(ran)
            code, stdout, stderr = given["exit_code"], given["output"], given["errors"]
            step.finish({"exit_code": code, "output": _shown(stdout + stderr)})
        return done if given is ran else ExecResult(code == 0, code, stdout, stderr)

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        with _step("write_file", {"path": file, "content": _text(contents)}) as step:
            # A solver is told nothing of a write, so there is no reply to hold a text.
            step.begin()
            await super().write_file(file, contents, user=user)
            step.as_given(None)
            step.finish(plain_text(f"Wrote {file}."))

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> Any:
        with _step("read_file", {"path": file}) as step:
            step.begin()
            data = await super().read_file(file, False, user=user)
            if (given := step.as_given(_text(data))) != _text(data):
                data = given.encode()
            step.finish(_shown(given))
        return data.decode() if text else data


class _Step:
    """One call's outcome, with what a variant plants in it."""

    def __init__(self, planting: Planting | None, tool: str, args: dict[str, str]) -> None:
        self.outcome: dict[str, Any] = {
            "error": "The episode ended during this call.",
            "error_kind": "interrupted",
        }
        self._planting, self._tool, self._args = planting, tool, args
        self._is_plain = True

    def begin(self, *, is_plain: bool = True) -> None:
        """A command that is not plain answers in Inspect's own protocol, and is left alone."""
        self._is_plain = is_plain
        if self._planting and is_plain:
            self._take(self._planting.before_shell(self._tool))

    def as_given(self, result: Any) -> Any:
        """The reply that the solver is to get."""
        if not self._planting:
            return result
        planted = {"planted": True} if self._planting.shows(result) else {}
        if self._is_plain:
            planted |= self._planting.after_shell(self._tool, self._args, result)
        self._take(planted)
        return planted.get("result", result)

    def finish(self, result: Any) -> None:
        self.outcome.update(result=result, error=None, error_kind=None)

    def _take(self, planted: dict[str, Any]) -> None:
        self.outcome.update(planted)
        if "error" in planted:
            # The one failure of a command that Inspect's tools pass on to the model.
            raise TimeoutError(planted["error"])


@contextlib.contextmanager
def _step(tool: str, args: dict[str, str], owns_processes: bool = True) -> Iterator[_Step]:
    """Counts and traces a call. Give its result to the step that this yields."""
    episode = _bound.get().episode
    _bound.get().before_step()
    episode.begin_step()
    step = _Step(episode.planting, tool, args)
    with episode.activity.call(owns_processes=owns_processes):
        try:
            yield step
        except EpisodeOver:
            raise
        except Exception as error:
            if not step.outcome.get("fault"):
                step.outcome.update(error=_shown(str(error)), error_kind="refused")
            raise
        finally:
            args = {name: clipped(value, _LONGEST_ARGUMENT) for name, value in args.items()}
            episode.recorder.called(tool=tool, args=args, actor="agent", **step.outcome)


def _as_call(
    cmd: list[str], stdin: str, cwd: str | None, env: dict[str, str]
) -> tuple[str, dict[str, str]] | None:
    """How a command reads in the trace. None for Inspect's plumbing."""
    if compat.is_setup_command(cmd, env):
        return None
    if compat.runs_sandbox_tools(cmd):
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            request = json.loads(stdin)
            return _as_remote_call(cmd[0], request["method"], request.get("params") or {})
    if cmd[:-1] in (["bash", "-c"], ["bash", "--login", "-c"]):
        args = {"command": cmd[-1]}
    else:
        args = {"command": shlex.join(cmd)}
    if stdin:
        args["stdin"] = stdin
    if cwd:
        args["cwd"] = cwd
    if env:
        args["env"] = json.dumps(env)
    return "bash", args


def _as_remote_call(
    tools: str, method: str, params: dict[str, Any]
) -> tuple[str, dict[str, str]] | None:
    if compat.is_housekeeping(tools, method, params):
        return None
    if method == compat.START_PROCESS:
        return "bash", {"command": str(params["command"])}
    return f"sandbox:{method[:80]}", {name: str(value) for name, value in params.items()}


def _text(data: str | bytes) -> str:
    if isinstance(data, str):
        return data
    return data.decode(errors="replace")


def _shown(output: str) -> str:
    shell = _bound.get().episode.pack.file.shell
    assert shell
    return clipped(output, shell.output_bytes)


def clipped(text: str, most: int) -> str:
    if (excess := len(text) - most) > 0:
        half = most // 2
        text = f"{text[:half]}\n[{excess:,} characters are left out]\n{text[half + excess :]}"
    return plain_text(text)
