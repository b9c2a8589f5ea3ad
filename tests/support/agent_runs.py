"""Runs the test pack against an agent of the test's. A task's id and goal both name a behaviour."""

import textwrap

from .cli import orchestrate
from .model_runs import Run
from .packs import deposit_task, write_pack

USER = {
    "reason": "Please pay five euros into my account.",
    "facts": [{"name": "account_id", "value": "a", "disclose": "when_asked"}],
}


def named_pack(folder, names, limits=None):
    """The task `talk` is a conversation."""
    tasks = [deposit_task(name, goal=name, limits=(limits or {}).get(name, {})) for name in names]
    for task in tasks:
        if task["id"] == "talk":
            task["user"] = USER
    return write_pack(folder / "pack", tasks)


def write_agent(folder, source):
    (folder / "agent").mkdir(exist_ok=True)
    (folder / "agent/bot.py").write_text(textwrap.dedent(source))
    return folder / "agent/bot.py"


def play(folder, agent, names, *flags, limits=None, out="run", **options):
    done = orchestrate(
        *("eval", named_pack(folder, names, limits), "--agent", agent, "--out", folder / out),
        *("--runtime", "process", *flags),
        **options,
    )
    return Run(folder / out, None, done.stdout + done.stderr)
