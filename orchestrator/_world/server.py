"""The world's process: answers the host on stdin and stdout until stdin closes."""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]  # `signal` is slow to import
import gc
import posix as os  # and so is `os`
import resource
import sys

from . import frames, name_files
from .json_text import COMPACT, dumps, loads
from .loop import Loop
from .session import Session
from .surroundings import described

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any

    from .commands import Commands
    from .dns import NameServer
    from .http_server import HttpServer
    from .tunnel import Tunnel

CALL_CPU_SECONDS = 10


class Server:
    """Each `op_` method gets the request's id and bytes, and returns the reply's fields."""

    def __init__(self, source: int, output: int) -> None:
        self.loop = Loop()
        self.sealed = False
        self.session: Session
        self._source, self._output = source, output
        self._decoder = frames.Decoder()
        self._commands: Commands | None = None
        self._names: NameServer | None = None
        self._http: HttpServer | None = None
        self._variant_text: dict[str, Any] | None = None
        self._tunnels: dict[str, Tunnel] = {}
        self.loop.watch(source, self._receive)

    def send(self, message_id: int, fields: dict[str, Any], data: bytes = b"") -> None:
        for frame in frames.encode(message_id, fields, data):
            view = memoryview(frame)
            while view:
                view = view[os.write(self._output, view) :]

    def within_budget(self, call: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Run a pack's code. The budget is processor time, so that a busy machine fails no call."""
        signal.setitimer(signal.ITIMER_PROF, CALL_CPU_SECONDS)
        try:
            return call()
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    def _receive(self) -> None:
        if not (received := os.read(self._source, 2**18)):
            os._exit(0)
        for message_id, request, data in self._decoder.feed(received):
            try:
                operation = getattr(self, "op_" + request.pop("op"))
                if (reply := operation(message_id, data, **request)) is not None:
                    self.send(message_id, reply)
            except Exception as failure:
                self.send(message_id, {"failure": f"{type(failure).__name__}: {failure}"})

    def op_reset(
        self, _: int, state: bytes, *, module: str, memory_bytes: int, **settings: Any
    ) -> dict[str, Any]:
        if sys.platform == "linux":
            # A greedy call then fails with MemoryError, before the kernel kills the container.
            hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
            resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes * 3 // 4, hard))
        settings["state"] = loads(state.decode())
        self._variant_text = settings.pop("variant_text", None)
        if settings.pop("dependencies", False):
            from .dependent_world import opened

            self.session = opened(module, **settings)
        else:
            self.session = Session(__import__(module, fromlist=["world"]).world, **settings)
        gc.freeze()
        gc.enable()
        return {}

    def op_call(self, _: int, __: bytes, *, tool: str, args: Any, actor: str) -> dict[str, Any]:
        if self.sealed:
            raise RuntimeError("the world is sealed")
        outcome = self.within_budget(lambda: self.session.call(tool, args, actor))
        return {"call": {"tool": tool, "args": args, "actor": actor, **outcome}}

    def op_peek(self, message_id: int, _: bytes, *, tool: str, args: dict[str, Any]) -> None:
        reply = self.within_budget(lambda: self.session.peek(tool, args))
        self.send(message_id, {}, dumps(reply.get("result")).encode())

    def op_run(self, message_id: int, stdin: bytes, *, name: int, **command: Any) -> None:
        if self.sealed:
            raise RuntimeError("the world is sealed")
        self._shell().start(name, command, stdin, lambda *reply: self.send(message_id, *reply))

    def _shell(self) -> Commands:
        if self._commands is None:
            from .commands import Commands

            self._commands = Commands(self.loop)
            try:
                if not os.stat("/etc/hosts").st_size:
                    self._name_server()
            except OSError:
                pass  # Commands can run without `localhost`. Where names matter, op_serve fails.
            gc.enable()
        return self._commands

    def op_watch(
        self, _: int, __: bytes, *, strict: bool, sink: bool, inner: Collection[str] = ()
    ) -> dict[str, Any]:
        """`inner` are the addresses of the task's services, which count as local."""
        from .activity import Record

        record = Record(self.loop, lambda news: self.send(frames.EVENT_ID, {"activity": news}))
        try:
            from .watch import Watch

            watch = Watch(self.loop, record, strict, inner)
        except (ImportError, AttributeError, LookupError, OSError, ValueError, OverflowError):
            return {"watching": False}
        self._shell().watch = watch
        if sink:
            from .sink import Sink

            watch.sink = Sink(self.loop, record)
            self._name_server().address_of = watch.sink.address_of
        return {"watching": True}

    def op_serve(self, _: int, recorded: bytes, *, most_requests: int) -> dict[str, Any]:
        """Open the services. From here on, every request and failed lookup is the agent's."""
        from .traffic import RequestLog

        names = self._name_server()
        exchanges = loads(recorded.decode())
        names.traffic = RequestLog(most_requests, lambda event: self.send(frames.EVENT_ID, event))
        if self.session.services or exchanges:
            from .http_server import HttpServer
            from .routing import Router

            router = Router(self.session, exchanges, names.traffic, self.within_budget)
            if self._variant_text:
                router.plant(**self._variant_text)
            names.names |= router.hosts
            # 443 serves no TLS, but an attempt there is traced.
            self._http = HttpServer(self.loop, router, [80, 443])
        return {}

    def _name_server(self, address: str = "127.0.0.1") -> NameServer:
        from .dns import NameServer

        self._names = self._names or NameServer(self.loop, address=address)
        return self._names

    def op_listen(self, _: int, __: bytes, *, port: int) -> dict[str, Any]:
        from .tunnel import Tunnel

        self._tunnels["relay"] = Tunnel(self.loop, "127.0.0.1", [port])
        return {}

    def op_gateway(self, _: int, __: bytes, *, address: str, patterns: list[str]) -> dict[str, Any]:
        """Off loopback, it serves another container, which asks for names at that address too."""
        from .gateway import Gateway

        if earlier := self._tunnels.pop("gateway", None):
            earlier.close()
        names = self._name_server() if address.startswith("127.") else self._name_server(address)
        self._tunnels["gateway"] = Gateway(self.loop, names, address, patterns)
        gc.enable()
        return {}

    def op_tunnel(
        self, message_id: int, data: bytes, *, name: str, action: str, **details: Any
    ) -> None:
        if data:
            details["data"] = data
        act = getattr(self._tunnels[name], action)
        act(lambda *reply: self.send(message_id, *reply), **details)

    def op_cancel(self, _: int, __: bytes, *, name: int) -> dict[str, Any]:
        if self._commands:
            self._commands.cancel(name)
            if self._commands.watch:
                self._commands.watch.record.flush()
        return {}

    def op_read(self, message_id: int, _: bytes, *, path: str) -> None:
        """Needs no new process, for which there may be no room."""
        with open(path, "rb") as file:
            self.send(message_id, {}, file.read())

    def op_describe(self, _: int, __: bytes, **asked: Any) -> dict[str, Any]:
        return described(**asked)

    def op_seal(self, message_id: int, _: bytes) -> None:
        self.sealed = True
        if self._http:
            self._http.close()
        if self._names:
            self._names.close()
        self._http = self._names = None
        if self._commands:
            self._commands.end_all()
            if self._commands.watch:
                self._commands.watch.close()
        self.send(message_id, {}, dumps(self.session.state, separators=COMPACT).encode())


def _out_of_time(*_: object) -> None:
    raise TimeoutError(f"the call used more than {CALL_CPU_SECONDS} s of processor time")


def main() -> None:
    gc.disable()
    if name_files.FLAG in sys.argv:
        name_files.write()
    # A pack's print() or input() must not touch the channel.
    server = Server(os.dup(0), os.dup(1))
    os.dup2(os.open("/dev/null", os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGPROF, _out_of_time)
    while True:
        server.loop.turn()
