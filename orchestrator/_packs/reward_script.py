"""What a task's `reward` section asks of its pack: a folder of tests, and perhaps a second image."""

from pathlib import Path

from .format.pack_file import Task
from .format.sandbox import Sandbox
from .format.sections import reward_of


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
