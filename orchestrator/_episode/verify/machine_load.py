"""Whether other work kept the engine's machine busy while a container ran its tests.

It is read inside the container, since that machine may not be ours.
"""

from typing import NamedTuple

from orchestrator._sandbox.shell import Command, Shell

from ..blame import FAILURES

_BUSY_BELOW_IDLE_SHARE = 0.5
_BUSY_FROM_OTHERS_SHARE = 0.25
_TICKS_A_SECOND = 100

# The machine's ticks, then the container's nanoseconds under cgroup v2 or v1.
# Without cpu.max, a v2 folder is the whole machine's.
_READ = """
read -r ticks </proc/stat
used=0 groups=/sys/fs/cgroup
if [ -e $groups/cpu.max ]; then
  read -r _ used <$groups/cpu.stat && used=${used}000
elif [ -e $groups/cpuacct/cpuacct.usage ]; then
  read -r used <$groups/cpuacct/cpuacct.usage
fi
echo "$ticks"
echo "$used"
"""


class Reading(NamedTuple):
    """Seconds so far, summed over the machine's processors."""

    total: float
    idle: float
    own: float
    """Used by this container."""


async def read_load(shell: Shell) -> Reading | None:
    """None if it cannot be read. The agent can cause that, so it is never a fault."""
    command = Command(["/bin/sh", "-c", _READ], cwd="/", user="0", seconds=60, head=500, tail=0)
    try:
        machine, container = (await shell.run(command)).stdout.splitlines()
        # Waiting for a disk, and time that a hypervisor took, are not idle. See proc_stat(5).
        seconds = [int(ticks) / _TICKS_A_SECOND for ticks in machine.split()[1:9]]
        return Reading(total=sum(seconds), idle=seconds[3], own=int(container) / 1e9)
    except (*FAILURES, ValueError, IndexError, OverflowError):
        return None


def counts_waiting_as_work(reading: Reading | None) -> bool:
    """gVisor shows no load, and counts as processor time what it spent waiting for the host's."""
    return reading is not None and reading.total == 0


async def was_busy(shell: Shell, before: Reading | None) -> bool:
    """Since that reading. A machine that never showed its load is taken to be busy."""
    if before is None:
        return True
    after = await read_load(shell)
    if after is None:
        return False
    total = after.total - before.total
    if total <= 0:
        return True
    idle = after.idle - before.idle
    others = total - idle - (after.own - before.own)
    return idle < _BUSY_BELOW_IDLE_SHARE * total and others >= _BUSY_FROM_OTHERS_SHARE * total
