"""Whether a pack's generators give the same tasks in another process, as every worker needs."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator

from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._packs.tasklist import has_generator
from orchestrator._world import hashing

from . import fixes
from .findings import Finding


def nondeterministic_tasks(pack: Pack, seed: int) -> Iterator[Finding]:
    if not has_generator(pack):
        return
    # Another seed for hashes puts sets in another order.
    other = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__, str(pack.root), str(seed)],
        env={**os.environ, "PYTHONHASHSEED": other, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-500:]
        message = f"The tasks of seed {seed} could not be generated again: {said}"
        yield Finding(task_id=None, check="determinism", message=message, fix=fixes.GENERATOR)
        return
    first, again = _fingerprints(pack, seed), json.loads(done.stdout.splitlines()[-1])
    if differing := [name for name in {**first, **again} if first.get(name) != again.get(name)]:
        name = differing[0]
        what = "id"
        if name in first and name in again:
            what = next(key for key in first[name] if first[name][key] != again[name][key])
        message = (
            f"Generated again from seed {seed}, the task has another {what}. "
            f"Tasks that differ: {len(differing)}."
        )
        yield Finding(
            task_id=name, check="determinism", message=message, fix=fixes.GENERATOR, unsound=True
        )
    elif list(first) != list(again):
        message = f"Generated again from seed {seed}, the tasks come in another order."
        yield Finding(task_id=None, check="determinism", message=message, fix=fixes.GENERATOR)


def _fingerprints(pack: Pack, seed: int) -> dict[str, dict[str, str]]:
    return {
        name: {key: hashing.digest(value) for key, value in task.model_dump().items()}
        for name, task in pack.tasks(seed).items()
    }


def _main(folder: str, seed: int) -> None:
    pack = Pack(folder, allow_stale=True)
    # The second call shows what a generator keeps from the first.
    pack.tasks(seed)
    pack.forget(seed)
    print("\n" + json.dumps(_fingerprints(pack, seed)))


if __name__ == "__main__":
    try:
        _main(sys.argv[1], int(sys.argv[2]))
    except InputError as error:
        sys.exit(str(error))
