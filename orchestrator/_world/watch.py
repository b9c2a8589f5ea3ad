"""Hears from the kernel of each program that the agent starts, and each connection that it tries."""

from __future__ import annotations

import _socket  # `socket` is slow to import
import errno
import os
import select

from . import execs, seccomp
from .caller import UNREADABLE, Caller, local_port
from .destinations import destinations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

    from .activity import Record
    from .destinations import Destination
    from .loop import Loop
    from .sink import Sink

_NOBODY = 65534
_MOST_THREADS = 1024


class Watch:
    """What the watched commands of one episode share."""

    def __init__(
        self, loop: Loop, record: Record, strict: bool, inner: Collection[str] = ()
    ) -> None:
        """Raises one of `UNREADABLE` where this kernel or runtime cannot watch."""
        self.loop, self.record, self.inner = loop, record, inner
        self.sink: Sink | None = None
        self.filter = seccomp.Filter(strict)
        _try_out(self.filter)
        # Where only an ancestor may read a process, an orphan must stay our descendant.
        seccomp.syscall("prctl", seccomp.PR_SET_CHILD_SUBREAPER, 1)

    def over(self, command: dict[str, Any]) -> WatchedCommand:
        return WatchedCommand(self, command)

    def close(self) -> None:
        """Tell the host of all that it has not yet heard."""
        if self.sink:
            self.sink.close()
        self.record.flush()


class WatchedCommand:
    """Answers the calls of one command and its descendants, for as long as any of them lives."""

    def __init__(self, watch: Watch, command: dict[str, Any]) -> None:
        self._watch, self._loop, self._record = watch, watch.loop, watch.record
        self._launch: dict[str, Any] | None = command
        self._cause: int = command["cause"]
        self._plumbing: bool = command["plumbing"]
        self._listener = -1
        self._last_connect: dict[int, int] = {}
        """The socket that each thread last used."""
        self._ours, self._theirs = _socket.socketpair()
        self._ours.setblocking(False)
        self._loop.watch(self._ours.fileno(), self._take_listener)

    def in_child(self) -> None:
        self._watch.filter.install(self._theirs.fileno())

    def about_to_run(self, file: str) -> None:
        """In the child, which is a copy of the world until its exec, and so is shut to readers."""
        self._theirs.send(os.fsencode(file))

    def in_parent(self) -> None:
        self._theirs.close()

    def _take_listener(self) -> None:
        """With no listener, every watched call fails, so nothing runs unseen."""
        try:
            listener = seccomp.received_listener(self._ours)
        except BlockingIOError:
            return
        except OSError:
            listener = None
        self._loop.unwatch(self._ours.fileno())
        if listener is None:
            self._ours.close()
        else:
            self._listener = listener
            self._loop.watch(listener, self._answer)

    def _answer(self) -> None:
        try:
            call = seccomp.next_call(self._listener)
        except EOFError:
            self._loop.unwatch(self._listener)
            os.close(self._listener)
            self._ours.close()
            return
        if call and self._launch:
            self._first_exec(call, self._launch)
        elif call:
            with Caller(call) as caller:
                if call.name.startswith("exec"):
                    self._exec(call, caller)
                else:
                    self._connect(call, caller)

    def _first_exec(self, call: seccomp.Call, command: dict[str, Any]) -> None:
        event: dict[str, Any] = {"kind": "exec", "pid": call.thread, "argv": []}
        path = self._ours.recv(execs.LONGEST_PATH, _socket.MSG_PEEK)
        cwd = os.fsencode(os.path.normpath(command["cwd"]))
        argv = map(os.fsencode, command["argv"])
        execs.describe(event, path, cwd, argv, self._record.room_for_arguments)
        if self._let_run(call, event):
            self._launch = None
            self._ours.close()

    def _exec(self, call: seccomp.Call, caller: Caller) -> None:
        event: dict[str, Any] = {"kind": "exec", "pid": caller.pid, "argv": []}
        wanted = self._plumbing or self._record.has_room("exec")
        try:
            path = execs.program(call, caller)
            if caller.lacks(path):
                # Refused here, since a file that appeared meanwhile would run unrecorded.
                call.answer(-errno.ENOENT)
                return
            if wanted:
                room = self._record.room_for_arguments
                argv = execs.arguments(call, caller, room)
                execs.describe(event, execs.real_name(path, caller), caller.link("cwd"), argv, room)
        except UNREADABLE:
            event["cut"] = True
        if wanted:
            event["parents"] = caller.parents()
        self._let_run(call, event)

    def _let_run(self, call: seccomp.Call, event: dict[str, Any]) -> bool:
        self._plumbing = self._plumbing and execs.is_file_tool(event)
        answered = call.answer()
        if answered and not self._plumbing:
            self._record.add("exec", self._cause, event)
        return answered

    def _connect(self, call: seccomp.Call, caller: Caller) -> None:
        messages = destinations(call, caller)
        named = [destination for destination in messages if destination]
        for destination in named:
            destination.local |= destination.fields.get("address") in self._watch.inner
        if not named or self._is_resumed(call, caller, named[0]):
            call.answer()
            return
        who = {"pid": caller.pid, "parents": caller.parents()}
        for destination in named:
            destination.fields.update(who)
        sink = self._watch.sink
        if sink and sink.takes(call, messages):
            sink.answer(call, caller, messages, self._cause)
        elif call.answer():
            for destination in named:
                group = "local" if destination.local else "connect"
                self._record.add(group, self._cause, destination.fields)
            if len(self._last_connect) > _MOST_THREADS:
                self._last_connect.clear()
            self._last_connect[call.thread] = named[0].inode

    def _is_resumed(self, call: seccomp.Call, caller: Caller, to: Destination) -> bool:
        """Whether a signal made the kernel repeat a call that has connected already."""
        if not (call.name == "connect" and to.local and to.socket_kind.startswith("TCP")):
            return False
        if self._last_connect.get(call.thread) != to.inode or not self._record.has_room("local"):
            return False
        try:
            return bool(local_port(to.socket_kind, to.inode))
        except UNREADABLE:
            return False


def _try_out(watching: seccomp.Filter) -> None:
    """Does all that the watch will need to, on a child that runs as another user."""
    ours, theirs = _socket.socketpair()
    text = b"/no/such/program"
    if (pid := os.fork()) == 0:
        try:
            watching.install(theirs.fileno())
            os.setgid(_NOBODY)
            os.setuid(_NOBODY)
            seccomp.syscall("prctl", seccomp.PR_SET_DUMPABLE, 1)  # As an exec would make it.
            os.execv(text, [text])
        finally:
            os._exit(0)
    theirs.close()
    listener = None
    try:
        if (listener := seccomp.received_listener(ours)) is None:
            raise OSError("no filter with a listener can be installed")
        # The socket closes if the child ends without making its call.
        select.select([listener, ours.fileno()], [], [])
        if not (call := seccomp.next_call(listener)):
            raise OSError("the filter does not hold a call")
        with Caller(call) as caller:
            if execs.program(call, caller) != text:
                raise OSError("a call's arguments cannot be read")
        call.replace_descriptor(0, ours.fileno(), 0)
        if not call.answer():
            raise OSError("a call cannot be let through")
    except EOFError:
        raise OSError("the child ended early") from None
    finally:
        ours.close()
        if listener is not None:
            os.close(listener)
        os.waitpid(pid, 0)
