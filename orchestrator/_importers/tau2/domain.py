"""Reads a τ² domain's folder."""

from pathlib import Path

from pydantic import TypeAdapter

from orchestrate_scorers.evidence import WorldState
from orchestrator._errors import InputError, suggest
from orchestrator._files import read_document, read_text

from .database import Database
from .format import Patches, SourceTask

USE_SOURCE = "Add --source CHECKOUT, to run the domain's own code from τ²'s repository."
_TASKS = TypeAdapter(list[SourceTask])
_SPLITS = TypeAdapter(dict[str, list[str]])


class Domain:
    """A domain's tasks, policy, splits and starting state, checked as they are read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / "tasks.json").is_file():
            raise InputError(
                f"{folder}: has no tasks.json. Name a domain's folder, such as "
                "data/tau2/domains/retail. A domain's name alone needs --source CHECKOUT."
            )
        self.document = read_document(folder / "tasks.json")
        self.tasks = self.document.read_as(_TASKS)
        self._check_ids()
        self.policy = self._policy()
        self.splits = self._splits()
        if not (database := Database.read(folder, "")):
            raise InputError(f"{folder}: has no db.json or db.toml. Add the domain's database.")
        self._agent_db = database
        self._user_db = Database.read(folder, "user_") or Database({}, "user_")
        try:
            self.state = self.patched(Patches())
        except ValueError as clash:
            raise InputError(f"{folder}: {clash}") from None

    def patched(self, patches: Patches) -> WorldState:
        """Both databases as one state. Raises ValueError where they cannot be."""
        agents = self._agent_db.collections(patches.agent_data)
        users = self._user_db.collections(patches.user_data)
        if clash := agents.keys() & users.keys():
            raise ValueError(f"db and user_db both give the collection '{min(clash)}'. Rename one.")
        return {**agents, **users}

    def _check_ids(self) -> None:
        if not self.tasks:
            raise self.document.error((), "holds no task. Add at least one.")
        seen: set[str] = set()
        for index, task in enumerate(self.tasks):
            if task.id in seen:
                raise self.document.error((index, "id"), f"'{task.id}' is used twice. Rename one.")
            seen.add(task.id)

    def _policy(self) -> str:
        path = self.folder / "policy.md"
        if not path.exists():
            raise InputError(
                f"{path}: is missing. {USE_SOURCE} Or put all that the agent must read in that file."
            )
        return read_text(path)

    def _splits(self) -> dict[str, list[str]]:
        if not (path := self.folder / "split_tasks.json").exists():
            return {}
        document = read_document(path)
        known = {task.id for task in self.tasks}
        splits = document.read_as(_SPLITS)
        for name, members in splits.items():
            for index, member in enumerate(members):
                if member not in known:
                    problem = f"'{member}' is not in tasks.json. {suggest(member, known)}"
                    raise document.error((name, index), problem)
        return splits
