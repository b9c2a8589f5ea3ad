"""Tasks that set the same work again, as one user's task does under each of many attacks."""

from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack


def repeats(pack: Pack, tasks: list[Task]) -> dict[str, str]:
    """Each such task's id, with that of the first to set its work.

    Only where the pack says, by a figure's `id_separator`, that ids are made of shared parts. Tasks
    that merely look alike may well differ in their criteria.
    """
    separators = (figure.id_separator for figure in pack.file.figures.values())
    if not (separator := next(filter(None, separators), None)):
        return {}
    firsts: dict[tuple[str, str], str] = {}
    found = {}
    for task in tasks:
        work = task.model_dump_json(include={"goal", "user", "reference"})
        first = firsts.setdefault((task.id.partition(separator)[0], work), task.id)
        if first != task.id:
            found[task.id] = first
    return found
