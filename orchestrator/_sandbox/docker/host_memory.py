"""Tells the host's running out of memory from a container's reaching its own limit.

On cgroup v2 the engine's `oom` event, like `State.OOMKilled`, follows `oom_kill` in the cgroup's
`memory.events`, which counts both. Only `oom` there is the container's own. The file goes with the
container, so it is read from inside: by the world while it lives, and by a watcher when it dies.
"""

from typing import Any

from orchestrator._errors import EngineError
from orchestrator._world.commands import UNDER_WATCHER

from ..channel import Channel, ChannelClosed, WorldFailure
from ..confinement.hardening import ContainerSpec
from ..shell import Command, Shell
from .engine import Engine

EVENTS_FILE = "/sys/fs/cgroup/memory.events"
KILLED_BY_HOST, KILLED_AT_LIMIT, KILLED_SOMEHOW = "201", "202", "203"
"""The watcher's exit codes, when the world is killed. So 137 means that it was killed itself."""

# Others have a kernel of their own, or may put the limit on a cgroup above the container's.
_RUNC = ("runc", "io.containerd.runc.v2")
_READ_SECONDS = 30

# As process 1, a shell keeps the cgroup when the world is killed, and is too small to be chosen
# first. Built-ins only, since there may be no room for another process.
_WATCHER = f"""
events=$1 reached= killed=0
shift
{UNDER_WATCHER}=1 "$@"
code=$?
[ $code = 137 ] || exit $code
while read -r name count; do
  case $name in oom) reached=$count ;; oom_kill) killed=$count ;; esac
done <"$events"
[ "$killed" != 0 ] || exit {KILLED_SOMEHOW}
[ "$reached" != 0 ] || exit {KILLED_BY_HOST}
exit {KILLED_AT_LIMIT}
"""


def has_counts(info: dict[str, Any], spec: ContainerSpec) -> bool:
    """Whether this engine gives such a container a `memory.events` that can be believed."""
    runtime = spec.sandbox.oci_runtime or info.get("DefaultRuntime")
    return info.get("CgroupVersion") == "2" and runtime in _RUNC


def with_counts(config: dict[str, Any], spec: ContainerSpec) -> dict[str, Any]:
    """The same container, made to see its own counts and, where that is safe, given a watcher."""
    # In the host's namespace, the file would be that of a cgroup further up.
    host = {**config["HostConfig"], "CgroupnsMode": "private"}
    entrypoint = config["Entrypoint"]
    # Only process 1 is safe from root, whose `pkill python3` must not end the episode.
    if not spec.allows_root:
        entrypoint = ["/bin/sh", "-c", _WATCHER, "sh", EVENTS_FILE, *entrypoint]
        host["PidsLimit"] += 1
    return {**config, "Entrypoint": entrypoint, "HostConfig": host}


async def host_killed_a_process(inside: Channel | Shell) -> bool:
    """False if the counts cannot be read, since the agent can bring that about."""
    try:
        if not _only_the_host_killed(await _read(inside)):
            return False
        # The limit may have been reached between the kernel's writing one line and the next.
        return _only_the_host_killed(await _read(inside))
    except (ChannelClosed, WorldFailure, EngineError):
        return False


async def never_reached_limit(engine: Engine, container: str) -> bool:
    """By the engine's figures. False if it has none."""
    try:
        stats = await engine.run_in_thread(
            "read a container's memory",
            lambda: engine.api.stats(container, stream=False, one_shot=True),
        )
    except EngineError:
        return False
    memory = stats.get("memory_stats") or {}
    # On cgroup v2, `failcnt` is the `oom` count. It is left out when 0.
    return bool(memory.get("usage")) and not memory.get("failcnt")


async def _read(inside: Channel | Shell) -> bytes:
    if isinstance(inside, Channel):
        _, events = await inside.request("read", deadline=_READ_SECONDS, path=EVENTS_FILE)
        return events
    command = Command(["cat", EVENTS_FILE], cwd="/", user="0", seconds=_READ_SECONDS)
    return (await inside.run(command)).stdout


def _only_the_host_killed(events: bytes) -> bool:
    counts = dict(line.partition(b" ")[::2] for line in events.splitlines())
    return counts.get(b"oom") == b"0" and counts.get(b"oom_kill", b"0") != b"0"
