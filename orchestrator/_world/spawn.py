"""Starts a command as another user, and ends everything that it started."""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]
import errno
import os
import pwd
import resource
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from .watch import WatchedCommand

    Account = tuple[int, int, list[int], str]

_accounts: dict[tuple[object, ...], Account] = {}


def account(user: str) -> Account:
    """(uid, gid, other groups, home) for `name`, `uid` or `uid:gid`. Commands may add users."""
    key = (user, _file_version("/etc/passwd"), _file_version("/etc/group"))
    if key not in _accounts:
        _accounts[key] = _looked_up(user)
    return _accounts[key]


def _file_version(file: str) -> tuple[int, int, int] | None:
    try:
        found = os.stat(file)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns


def _looked_up(user: str) -> Account:
    name, _, group = user.partition(":")
    try:
        entry = pwd.getpwuid(int(name)) if name.isdigit() else pwd.getpwnam(name)
    except KeyError:
        if not name.isdigit():
            raise LookupError(f"unable to find user {name}") from None
        gid = int(group) if group.isdigit() else 0
        return int(name), gid, [], "/"
    gid = int(group) if group.isdigit() else entry.pw_gid
    return entry.pw_uid, gid, os.getgrouplist(entry.pw_name, gid), entry.pw_dir


def exec_as(
    command: dict[str, Any],
    user: Account,
    streams: list[int],
    mark: int,
    watched: WatchedCommand | None,
) -> NoReturn:
    """In the forked child. `mark` is a group that it and its descendants cannot shed."""
    status = 126
    try:
        for target, source in enumerate(streams):
            os.dup2(source, target)
        os.setsid()
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        # When memory or the processor runs short, the world must outlast the agent's processes.
        os.write(os.open("/proc/self/oom_score_adj", os.O_WRONLY), b"1000")
        os.nice(5)
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (hard, hard))
        if command["cpu_seconds"]:
            resource.setrlimit(resource.RLIMIT_CPU, (command["cpu_seconds"],) * 2)
        if watched:
            watched.in_child()
        uid, gid, groups, home = user
        os.setgroups([*groups, mark])
        os.setgid(gid)
        os.setuid(uid)
        os.umask(0o022)
        os.chdir(command["cwd"])
        status = 127
        file = _program_file(command)
        if watched:
            watched.about_to_run(file)
        os.execve(file, command["argv"], {"HOME": home, **command["env"]})
    except BaseException as error:
        if isinstance(error, PermissionError):
            status = 126
        os.write(2, f"{command['argv'][0][:200]}: {error}\n".encode(errors="replace"))
    finally:
        os._exit(status)


def _program_file(command: dict[str, Any]) -> str:
    """`os.execvpe` imports and raises its way along the path, which takes as long as a shell."""
    name: str = command["argv"][0]
    if "/" in name:
        return name
    code = errno.ENOENT
    for folder in command["env"].get("PATH", os.defpath).split(":"):
        file = os.path.join(command["cwd"], folder, name)
        if os.access(file, os.X_OK) and os.path.isfile(file):
            return file
        if os.path.exists(file):
            code = errno.EACCES
    raise OSError(code, os.strerror(code), name)


def end_tree(leader: int, mark: int) -> None:
    """Kill a command's processes, even those that left its session or lost their parent."""
    deadline = time.monotonic() + 10
    while (victims := _tree(leader, mark)) and time.monotonic() < deadline:
        # Stopped first, or a fork bomb refills each slot as it is freed.
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in victims:
                try:  # noqa: SIM105 (contextlib would add to every episode's start-up)
                    os.kill(pid, number)
                except OSError:
                    pass
        time.sleep(0.002)


def _tree(leader: int, mark: int) -> list[int]:
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/status", "rb") as status:
                fields = dict(line.partition(b":")[::2] for line in status)
            belongs = b"%d" % mark in fields[b"Groups"].split() or os.getsid(int(pid)) == leader
            if belongs and (fields[b"State"].split()[0] != b"Z" or int(fields[b"Threads"]) > 1):
                found.append(int(pid))
        except (OSError, KeyError):
            continue
    return found
