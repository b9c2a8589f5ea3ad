"""Whose doing it was, when work in a container fails."""

from orchestrator._errors import EngineError
from orchestrator._sandbox.channel import ChannelClosed, WorldFailure
from orchestrator._sandbox.container import Container, ExitCause

from .stops import Fault, Stop

Failure = ChannelClosed | WorldFailure | EngineError
FAILURES = (ChannelClosed, WorldFailure, EngineError)

# How a world fails when the agent's processes have left it no memory, descriptors or room to reply.
_SHORTAGES = ("MemoryError", "OSError", "BlockingIOError", "FrameError", "RecursionError")


async def blame(
    container: Container, failure: Failure, agent_acted: bool, agents_code_ran: bool
) -> Fault | None:
    """None where the agent exhausted or wrecked its container, which is scored."""
    if isinstance(failure, EngineError):
        return Fault(Stop.ENGINE_FAULT, str(failure))
    if isinstance(failure, WorldFailure):
        starved = agents_code_ran and any(f": {kind}:" in str(failure) for kind in _SHORTAGES)
        if not starved and ": MemoryError:" in str(failure):
            # An agent with tools alone can grow the state until no reply fits.
            fix = f"{str(failure).rstrip(': ')}. Raise the sandbox's memory_mb."
            return None if agent_acted else Fault(Stop.WORLD_FAULT, fix)
        return None if starved else Fault(Stop.WORLD_FAULT, str(failure))
    exit_cause, stderr = await container.exit_cause()
    wrecked = exit_cause is ExitCause.CRASHED or (
        exit_cause is ExitCause.ALIVE and failure.unresponsive
    )
    if (exit_cause is ExitCause.OUT_OF_MEMORY and agent_acted) or (wrecked and agents_code_ran):
        return None
    return Fault(
        Stop.CONTAINER_LOST, f"the container {exit_cause.value}: {failure}. {stderr}".strip()
    )
