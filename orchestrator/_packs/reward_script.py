"""What a task's `reward` section asks of its pack: a folder of tests, and perhaps a second image."""

from .format.pack_file import Task
from .format.sandbox import Sandbox, build_context
from .format.sections import reward_of


def verifier_sandbox(task: Task) -> Sandbox | None:
    """Where the tests have one of their own."""
    reward = reward_of(task)
    if not reward or not reward.separate or reward.separate.sandbox is None:
        return None
    return Sandbox.model_validate({**reward.separate.sandbox, "profile": "loose"})


def reward_folders(task: Task) -> list[str]:
    """The pack's folders that the tests are made of."""
    folders = []
    reward = reward_of(task)
    if reward and reward.folder:
        folders.append(reward.folder)
    sandbox = verifier_sandbox(task)
    if sandbox and (context := build_context(sandbox)):
        folders.append(context)
    return folders
