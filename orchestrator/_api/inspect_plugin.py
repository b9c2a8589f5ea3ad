"""`inspect eval orchestrator/pack`. Every Inspect process loads this, so the rest loads late."""

from orchestrator._inspect.plugin import Task, register_task


def _pack(
    pack: str,
    tasks: str | list[str] | None = None,
    split: str | None = None,
    seed: int = 0,
    runtime: str = "docker",
    oci_runtime: str | None = None,
    allow_host: str | list[str] | None = None,
    allow_verifier_host: str | list[str] | None = None,
) -> Task:
    """A pack, played by the eval's model. The arguments are those of `orchestrate eval`."""
    from .inspect_task import standalone_task

    if not isinstance(tasks, list):
        tasks = [] if tasks is None else [tasks]
    # Inspect reads an id such as 7 as a number.
    return standalone_task(
        str(pack),
        list(map(str, tasks)),
        split,
        seed,
        runtime=runtime,
        oci_runtime=oci_runtime,
        allow_host=allow_host,
        allow_verifier_host=allow_verifier_host,
    ).whole()


register_task("orchestrator", "pack", _pack)
