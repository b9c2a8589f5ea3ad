"""The settings of a run that mean nothing to a fork."""

_ONE_TASK = "a fork plays its episode's own task."

NOT_IN_A_FORK = {
    "tasks": _ONE_TASK,
    "split": _ONE_TASK,
    "limit": _ONE_TASK,
    "seed": "a fork has its episode's seed, since another would change the steps before it.",
    "audit": "an audit is of a pack's tasks, and a fork plays a part of one.",
}
"""Each with the reason."""
