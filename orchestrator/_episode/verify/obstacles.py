"""The steps that a test script depends on, and whose failure it is when one cannot be done."""

from collections.abc import Awaitable

from orchestrate_scorers.checks.reward import OBSTACLE
from orchestrate_scorers.workspace import Observation
from orchestrator._errors import EngineError, EngineRefusal
from orchestrator._sandbox.channel import ChannelClosed, WorldFailure
from orchestrator._sandbox.container import ExitCause, ShellContainer
from orchestrator._sandbox.shell import Command, Shell

from ..blame import blame
from ..stops import Fault, Stop


class StepFailed(Exception):
    """A step that the tests depend on could not be done in the container."""

    def __init__(self, why: str, *, timed_out: bool = False) -> None:
        super().__init__(why)
        self.timed_out = timed_out


async def as_root(
    shell: Shell, doing: str, script: str, *args: str, stdin: bytes = b"", kills_all: bool = False
) -> None:
    argv = ["/bin/sh", "-ec", script, "sh", *args]
    ran = await shell.run(
        Command(argv, stdin, cwd="/", user="0", merge=True, head=0, tail=500, kills_all=kills_all)
    )
    if ran.exit_code or ran.timed_out:
        said = (ran.stdout + ran.stderr).decode(errors="replace").strip()
        why = f"could not {doing} (exit code {ran.exit_code}): {said}"
        raise StepFailed(why, timed_out=ran.timed_out)


async def observed(
    container: ShellContainer, work: Awaitable[list[Observation]]
) -> list[Observation]:
    """What the work saw, or else why the agent's doings stopped it."""
    try:
        return await work
    except StepFailed as problem:
        timed_out = problem.timed_out
        return [Observation(name=OBSTACLE, exit_code=1, timed_out=timed_out, stderr=str(problem))]
    except (ChannelClosed, WorldFailure) as failure:
        if fault := await blame(container, failure, agent_acted=True, agents_code_ran=True):
            raise fault from None
        reason = "the container was exhausted or wrecked"
    except EngineError as error:
        # An engine that answers, yet refuses this one container, has met what was done in it.
        answered = isinstance(error, EngineRefusal)
        exit_cause, _ = await container.exit_cause()
        lost = exit_cause in (ExitCause.KILLED, ExitCause.UNKNOWN)
        if lost or (exit_cause is ExitCause.ALIVE and not answered):
            raise Fault(Stop.ENGINE_FAULT, f"in the verifier: {error}") from error
        reason = str(error)
    return [Observation(name=OBSTACLE, exit_code=1, stderr=reason)]
