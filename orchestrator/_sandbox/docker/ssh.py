"""Connections to an `ssh://` engine, each through an `ssh` process, as the `docker` program's are.

The Docker client's own way ignores most of the user's ssh settings, and cannot end a command's
input without ending its output.
"""

import contextlib
import re
import shlex
import socket
import subprocess
import tempfile
import threading
import urllib.parse
from typing import Any

import tenacity
import urllib3
from docker.transport.basehttpadapter import BaseHTTPAdapter

from orchestrator._errors import EngineError

_OPTIONS = (
    "BatchMode=yes",  # Many start at once, so none can ask a question.
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "ControlMaster=no",  # It may use an open master, but must not take others down when it ends.
    "ConnectTimeout=30",
    "ServerAliveInterval=15",
    "ServerAliveCountMax=4",
)
_SSH_FAILED = 255
_NO_SUCH_PROGRAM = 127
_FIRST_REPLY_SECONDS = 60
_TURNED_AWAY = re.compile(r"_exchange_identification|banner exchange|Connection (closed|reset) by")
# By default sshd turns some away once ten connections are logging in.
_logging_in = threading.BoundedSemaphore(6)


class SshFailed(OSError):
    """What `ssh` said, and what to do about it."""


class SshSocket(socket.socket):
    """Our end of an `ssh` process's stdin and stdout."""

    process: subprocess.Popen[bytes]

    def was_cut(self) -> bool:
        """Blocks. After the stream's end: whether it was ssh that ended it, and not the engine."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            code = self.process.wait(5)
            return code == _SSH_FAILED or code < 0
        return False


class SshAdapter(BaseHTTPAdapter):  # type: ignore[misc]
    """Keeps connections for reuse, since each costs a login."""

    def __init__(self, url: str, most_kept: int) -> None:
        super().__init__()
        self._command = _command(url)
        self._processes: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()
        self._pool = _Pool("localhost", maxsize=most_kept, adapter=self)

    def get_connection(self, url: str, proxies: Any = None) -> urllib3.HTTPConnectionPool:
        return self._pool

    def request_url(self, request: Any, proxies: Any) -> str:
        return str(request.path_url)

    def close(self) -> None:
        with self._lock:
            processes, self._processes = self._processes, []
        for process in processes:
            process.kill()
        for process in processes:
            process.wait()

    @tenacity.retry(
        retry=tenacity.retry_if_exception(lambda error: bool(_TURNED_AWAY.search(str(error)))),
        wait=tenacity.wait_random_exponential(0.2, max=3),
        stop=tenacity.stop_after_attempt(8),
        reraise=True,
    )
    def open(self) -> SshSocket:
        """Returns once the engine has answered, so that trying again repeats no request."""
        with _logging_in, tempfile.TemporaryFile() as said:
            ours = self._start(said.fileno())
            try:
                if _answers(ours):
                    return ours
                with contextlib.suppress(subprocess.TimeoutExpired):
                    ours.process.wait(2)
            except BaseException:
                ours.close()
                raise
            ours.close()
            code = ours.process.poll()
            ours.process.kill()
            said.seek(0)
            raise SshFailed(_explained(code, said.read()[-600:].decode(errors="replace")))

    def _start(self, stderr: int) -> SshSocket:
        one, theirs = socket.socketpair()
        with one, theirs:
            try:
                # In its own session, so that Ctrl-C leaves it for the clean-up. If we are killed,
                # its stdin closes, and that ends it.
                process = subprocess.Popen(
                    self._command,
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=stderr,
                    start_new_session=True,
                )
            except FileNotFoundError:
                raise SshFailed("`ssh` is not installed here. Install OpenSSH's client") from None
            ours = SshSocket(fileno=one.detach())
        ours.process = process
        with self._lock:
            self._processes = [*(p for p in self._processes if p.poll() is None), process]
        return ours


class _Connection(urllib3.connection.HTTPConnection):
    """An HTTP connection that the adapter opens."""

    def __init__(self, *args: Any, adapter: SshAdapter, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._adapter = adapter

    def connect(self) -> None:
        self.sock = self._adapter.open()
        self.sock.settimeout(self.timeout)


class _Pool(urllib3.HTTPConnectionPool):
    """One for all of an engine's addresses."""

    ConnectionCls = _Connection


def _command(url: str) -> list[str]:
    try:
        parts = urllib.parse.urlsplit(url)
        port = parts.port
        valid = parts.hostname and not (parts.password or parts.query or parts.fragment)
    except ValueError:
        valid = False
    if not valid:
        raise EngineError("An engine's ssh address has the form ssh://[USER@]HOST[:PORT][/SOCKET].")
    command = ["ssh", "-T", *(word for option in _OPTIONS for word in ("-o", option))]
    if parts.username:
        command += ["-l", urllib.parse.unquote(parts.username)]
    if port:
        command += ["-p", str(port)]
    # `hostname` is in lower case, and the names in ssh's settings are not.
    host = re.sub(r":\d*$", "", parts.netloc.rpartition("@")[2]).strip("[]")
    where = ["--host", shlex.quote(f"unix://{parts.path}")] if parts.path.strip("/") else []
    return [*command, "--", host, "docker", *where, "system", "dial-stdio"]


def _answers(connection: socket.socket) -> bool:
    connection.settimeout(_FIRST_REPLY_SECONDS)
    reply = b""
    with contextlib.suppress(OSError):
        connection.sendall(b"HEAD /_ping HTTP/1.1\r\nHost: docker\r\n\r\n")
        # What a login script prints comes first, and is passed over.
        while not re.search(rb"HTTP/1\.1 .*\r\n\r\n\Z", reply, re.DOTALL):
            if not (more := connection.recv(4096)) or len(reply) > 2**16:
                return False
            reply += more
        return True
    return False


def _explained(code: int | None, said: str) -> str:
    said = " ".join(said.split()).rstrip(".") or "nothing"
    if code == _SSH_FAILED:
        advice = (
            "`ssh` must log in there without a question: with a known host key, and a key or agent"
        )
    elif code == _NO_SUCH_PROGRAM:
        advice = "The `docker` program must be on that host's PATH"
    else:
        advice = "`docker ps` must work for that user on that host"
    return f"ssh said: {said}. {advice}"
