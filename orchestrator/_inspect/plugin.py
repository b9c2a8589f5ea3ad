"""`inspect eval orchestrator/pack`. Every Inspect process loads this, so the rest loads late."""

from inspect_ai import Task, task
from inspect_ai.util import registry_info

_NAME = "orchestrator/pack"


def _pack(
    pack: str,
    tasks: str | list[str] | None = None,
    split: str | None = None,
    seed: int = 0,
    runtime: str = "docker",
) -> Task:
    """A pack, played by the eval's model. The arguments are those of `orchestrate eval`."""
    from orchestrator._api.inspect_task import standalone_task

    globs = tasks if isinstance(tasks, list) else [] if tasks is None else [tasks]
    return standalone_task(str(pack), list(map(str, globs)), split, seed, runtime).whole()


# Inspect adds the package's name only where it recognises the install, and a checkout's it may not.
if registry_info(task(name="pack")(_pack)).name != _NAME:
    task(name=_NAME)(_pack)
