"""The sandboxes whose images a pack may need, for a file that carries them to other machines."""

from orchestrator._agents.ready_made import ready_made
from orchestrator._errors import InputError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack

from .programs import named_program


def sandboxes_of(pack: Pack, agents: list[str], seed: int) -> list[Sandbox]:
    tasks = pack.tasks(seed).values()
    sandboxes = [sandbox for task in tasks for sandbox in pack.sandboxes(task)]
    for agent in agents:
        if not (named := named_program(agent, pack)):
            raise InputError(
                f"--agent {agent} does not run in the container, so it needs no image. Drop it, or "
                f"name an agent's YAML file or one of {', '.join(ready_made())}."
            )
        sandboxes += [named.program.added_to(pack.sandbox(task)) for task in tasks]
    return sandboxes
