"""Tells the host's running out of memory from a container's reaching its own limit.

On cgroup v2 the engine's `oom` event, like `State.OOMKilled`, follows `oom_kill` in the cgroup's
`memory.events`, which counts both. Only `oom` there is the container's own, and the file goes
with the container. So it is read while the container still runs, from outside or from inside.
"""

from typing import Any

from orchestrator._errors import EngineError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._world.spawn import UNDER_WATCHER

from .engine import Engine, engine_errors

EVENTS_FILE = "/sys/fs/cgroup/memory.events"
KILLED_BY_HOST, KILLED_AT_LIMIT = "201", "202"
"""The watcher's exit codes. It also gives the second if it cannot read the counts."""

# A runtime with a kernel of its own keeps other counts, or none.
_ON_THE_HOSTS_KERNEL = ("runc", "crun", "io.containerd.runc.v2")

# As process 1, a shell keeps the cgroup when the world is killed, and is too small to be chosen
# first. Built-ins only, since there may be no room for another process.
_WATCHER = f"""
events=$1
shift
{UNDER_WATCHER}=1 "$@"
code=$? reached= killed=
[ $code = 137 ] || exit $code
while read -r name count; do
  case $name in oom) reached=$count ;; oom_kill) killed=$count ;; esac
done <"$events"
[ "$killed" != 0 ] || exit $code
[ "$reached" != 0 ] || exit {KILLED_BY_HOST}
exit {KILLED_AT_LIMIT}
"""


def has_counts(info: dict[str, Any], sandbox: Sandbox) -> bool:
    """Whether this engine gives such a container a `memory.events` that can be believed."""
    runtime = sandbox.oci_runtime or info.get("DefaultRuntime")
    return info.get("CgroupVersion") == "2" and runtime in _ON_THE_HOSTS_KERNEL


def under_watcher(config: dict[str, Any]) -> dict[str, Any]:
    """The same container, whose exit code says why its world was killed."""
    return {
        **config,
        "Entrypoint": ["sh", "-c", _WATCHER, "sh", EVENTS_FILE, *config["Entrypoint"]],
        # Otherwise the file could be that of a cgroup further up.
        "HostConfig": {**config["HostConfig"], "CgroupnsMode": "private"},
    }


def is_below_limit(engine: Engine, container: str) -> bool:
    """Blocks. Whether the container still runs, and is known never to have reached its limit."""
    # A cgroup that goes as it is read gives zeros. The second reading shows that it had not gone.
    for _ in range(2):
        try:
            with engine_errors("read a container's memory"):
                stats = engine.api.stats(container, stream=False, one_shot=True)
        except EngineError:
            return False
        memory = stats.get("memory_stats") or {}
        # `failcnt` is the `oom` count, left out when 0. Podman has neither that nor `stats`.
        if memory.get("failcnt") or not (memory.get("usage") and memory.get("stats")):
            return False
    return True
