"""`inspect eval orchestrator/pack`. Every Inspect process loads this, so the rest loads late."""

from orchestrator._inspect.plugin import Task, register_task


def _pack(
    pack: str,
    tasks: str | list[str] | None = None,
    split: str | None = None,
    seed: int = 0,
    runtime: str = "docker",
    oci_runtime: str | None = None,
) -> Task:
    """A pack, played by the eval's model. The arguments are those of `orchestrate eval`."""
    from .inspect_task import standalone_task

    if not isinstance(tasks, list):
        tasks = [] if tasks is None else [tasks]
    # Inspect reads an id such as 7 as a number.
    return standalone_task(
        str(pack), list(map(str, tasks)), split, seed, runtime, oci_runtime
    ).whole()


register_task("orchestrator", "pack", _pack)
