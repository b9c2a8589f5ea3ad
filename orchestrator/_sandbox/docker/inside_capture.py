"""Reads files with the container's own `tar`, where the engine cannot see them.

gVisor keeps what is written to the root file system in its own kernel, so the engine would send
the image's files. Only a loose container writes there, and its root can replace `tar` just as it
can replace the files, so what comes back is no more the agent's word than the files are.
"""

import posixpath

from orchestrate_scorers.workspace import Files

from ..archives import DamagedArchive, Uncapturable, largest_archive, unpack_files
from ..shell import Command, Shell

_SECONDS = 900
# All else stands still meanwhile. `dd` ends a stream that is past the cap, and so ends `tar`.
# Both use large blocks, since each system call is slow.
_ARCHIVE = """
cd -- "$1" 2>/dev/null && { [ -e "./$2" ] || [ -L "./$2" ]; } || exit 4
kill -STOP -1 2>/dev/null
tar -cf - -- "$2" | dd bs=1048576 count="$3" iflag=fullblock
kill -CONT -1 2>/dev/null
"""
_NOTHING_THERE = 4


async def captured_inside(shell: Shell, path: str, most_bytes: int) -> Files:
    parent, name = posixpath.split(posixpath.normpath(path))
    cap = largest_archive(most_bytes) + 1
    argv = ["/bin/sh", "-c", _ARCHIVE, "sh", parent, name, str(cap // 2**20 + 1)]
    env = {
        "PATH": f"/usr/bin:/bin:{shell.login.env['PATH']}",
        "TAR_OPTIONS": "-b256",
        "LC_ALL": "C",
    }
    ran = await shell.run(
        Command(argv, cwd="/", env=env, user="0", seconds=_SECONDS, head=cap, tail=0)
    )
    if ran.exit_code == _NOTHING_THERE:
        return {}
    if ran.timed_out or not ran.stdout:
        raise Uncapturable
    try:
        return unpack_files([ran.stdout], most_bytes)
    except DamagedArchive:
        raise Uncapturable from None
