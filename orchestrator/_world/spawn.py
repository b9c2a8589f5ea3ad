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


class Program:
    """Works out what it can before the fork, as the child must copy each page that it touches."""

    def __init__(self, command: dict[str, Any], user: Account, mark: int) -> None:
        """`mark` is a group that it and its descendants cannot shed."""
        self._uid, self._gid, groups, home = user
        self._groups = [*groups, mark]
        self._argv, self._cwd = command["argv"], command["cwd"]
        self._env = {"HOME": home, **command["env"]}
        most_data = resource.getrlimit(resource.RLIMIT_DATA)[1]
        self._limits = [(resource.RLIMIT_DATA, (most_data, most_data))]
        if command["cpu_seconds"]:
            self._limits.append((resource.RLIMIT_CPU, (command["cpu_seconds"],) * 2))
        self._on_path: list[str] | None = None
        if "/" not in (name := self._argv[0]):
            folders = self._env.get("PATH", os.defpath).split(":")
            self._on_path = [os.path.join(self._cwd, folder, name) for folder in folders]

    def run(self, streams: list[int], watched: WatchedCommand | None) -> NoReturn:
        """In the forked child."""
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
            for kind, limit in self._limits:
                resource.setrlimit(kind, limit)
            if watched:
                watched.in_child()
            os.setgroups(self._groups)
            os.setgid(self._gid)
            os.setuid(self._uid)
            os.umask(0o022)
            os.chdir(self._cwd)
            status = 127
            file = self._file()
            if watched:
                watched.about_to_run(file)
            os.execve(file, self._argv, self._env)
        except BaseException as error:
            if isinstance(error, PermissionError):
                status = 126
            os.write(2, f"{self._argv[0][:200]}: {error}\n".encode(errors="replace"))
        finally:
            os._exit(status)

    def _file(self) -> str:
        """`os.execvpe` imports and raises its way along the path, which takes as long as a shell."""
        name: str = self._argv[0]
        if self._on_path is None:
            return name
        for file in self._on_path:
            if os.access(file, os.X_OK) and os.path.isfile(file):
                return file
        code = errno.EACCES if any(map(os.path.exists, self._on_path)) else errno.ENOENT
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
