"""What a task's `reward` section asks of its pack: a folder of tests, and perhaps a second image."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from orchestrator._files import Document

from .format.pack_file import Task
from .format.sandbox import Sandbox
from .format.sections import reward_of

if TYPE_CHECKING:
    from .pack import Pack

_PLACE = ("criteria", "reward")
_SANDBOX = TypeAdapter(Sandbox)


def verifier_sandbox(task: Task) -> Sandbox | None:
    """Where the tests have one of their own."""
    reward = reward_of(task)
    own = reward.separate.sandbox if reward and reward.separate else None
    return None if own is None else Sandbox.model_validate({**own, "profile": "loose"})


def reward_folders(task: Task) -> list[str]:
    """The pack's folders that the tests are made of."""
    reward, own = reward_of(task), verifier_sandbox(task)
    context = str(Path(own.dockerfile).parent) if own and own.dockerfile else None
    return [name for name in (reward.folder if reward else None, context) if name]


def check_reward(pack: "Pack", task: Task, entry: Document) -> None:
    if (reward := reward_of(task)) is None:
        return
    sandbox = pack.sandbox(task)
    if sandbox.profile != "loose":
        raise entry.error(_PLACE, "needs a writable system. Give the sandbox `profile: loose`.")
    if reward.separate and reward.separate.sandbox is not None:
        place = (*_PLACE, "separate", "sandbox")
        own = Document(
            {**reward.separate.sandbox, "profile": "loose"}, lambda at: entry.locate((*place, *at))
        ).read_as(_SANDBOX)
        if own.dockerfile:
            pack.path(own.dockerfile, (*place, "dockerfile"), entry)
    elif reward.folder is None:
        raise entry.error(_PLACE, "has no tests. Name their `folder`.")
    if reward.folder is not None:
        at_folder = (*_PLACE, "folder")
        if "\\" in reward.folder:
            raise entry.error(at_folder, "has a backslash. Write the path with /.")
        pack.path(f"{reward.folder}/test.sh", at_folder, entry)
        context = sandbox.dockerfile and Path(sandbox.dockerfile).parent
        for shown in filter(None, (context, task.workspace.folder)):
            if Path(reward.folder).is_relative_to(shown):
                raise entry.error(
                    at_folder, f"the agent's container gets {shown}. Move the tests out."
                )
