"""Whose doing it was, when work in a container fails."""

import contextlib
from collections.abc import Iterator

from orchestrator._errors import EngineError, LimitIgnored
from orchestrator._sandbox.channel import ChannelClosed, WorldFailure
from orchestrator._sandbox.container import (
    Container,
    ExitCause,
    HostOutOfMemory,
    ServiceFailed,
    ServiceNotReady,
)
from orchestrator._sandbox.image_names import BrokenImage

from .bugs import internal_fault
from .stops import Fault, Stop

Failure = ChannelClosed | WorldFailure | EngineError
FAILURES = (ChannelClosed, WorldFailure, EngineError)

# How a world fails when the agent's processes have left it no memory, descriptors or room to reply.
_SHORTAGES = ("MemoryError", "OSError", "BlockingIOError", "FrameError", "RecursionError")


@contextlib.contextmanager
def machine_faults(where: str = "") -> Iterator[None]:
    """Goes around a container's life, and raises a failure of its engine or its host as a fault."""
    try:
        yield
    except ServiceFailed as failure:
        # A wrong `ready` is the usual cause, and each attempt would take minutes to show it.
        # In a verifier it is worth the wait, since the agent has been paid for.
        final = isinstance(failure, ServiceNotReady) and not where
        raise Fault(Stop.SERVICE_FAULT, f"{where}{failure}", final=final) from None
    except BrokenImage as error:
        raise Fault(Stop.IMAGE_FAULT, f"{where}{error}") from None
    except EngineError as error:
        raise Fault(Stop.ENGINE_FAULT, f"{where}{error}") from error
    except LimitIgnored as error:
        raise Fault(Stop.LIMIT_IGNORED, f"{where}{error}") from None
    except HostOutOfMemory as shortage:
        raise Fault(Stop.INTERNAL_FAULT, f"{where}{shortage}") from None


async def blame(
    container: Container, failure: Failure, agent_acted: bool, agents_code_ran: bool
) -> Fault | None:
    """None where the agent exhausted or wrecked its container, which is scored."""
    if isinstance(failure, EngineError):
        if agents_code_ran and container.ends_with_a_process:
            # The agent can time its container's end to meet a request of ours.
            exit_cause, _ = await container.exit_cause()
            if exit_cause in (ExitCause.OUT_OF_MEMORY, ExitCause.CRASHED):
                return None
        return Fault(Stop.ENGINE_FAULT, str(failure))
    if isinstance(failure, WorldFailure):
        return _blame_world_failure(str(failure), agent_acted, agents_code_ran)
    if isinstance(failure.bug, Fault):
        return failure.bug
    if failure.bug:
        return internal_fault(failure.bug)
    exit_cause, stderr = await container.exit_cause()
    if exit_cause is ExitCause.HOST_OUT_OF_MEMORY:
        return Fault(Stop.INTERNAL_FAULT, str(HostOutOfMemory()))
    if exit_cause is ExitCause.OUT_OF_MEMORY and agent_acted:
        return None
    hung = exit_cause is ExitCause.ALIVE and failure.unresponsive
    if agents_code_ran and (hung or exit_cause is ExitCause.CRASHED):
        return None
    return Fault(
        Stop.CONTAINER_LOST, f"the container {exit_cause.value}: {failure}. {stderr}".strip()
    )


def _blame_world_failure(message: str, agent_acted: bool, agents_code_ran: bool) -> Fault | None:
    if agents_code_ran and any(f": {kind}:" in message for kind in _SHORTAGES):
        return None
    if ": MemoryError:" not in message:
        return Fault(Stop.WORLD_FAULT, message)
    if agent_acted:
        # An agent with tools alone can grow the state until no reply fits.
        return None
    return Fault(Stop.WORLD_FAULT, f"{message.rstrip(': ')}. Raise the sandbox's memory_mb.")
