"""Why a container died. It removes itself on exit, so the engine's events are the only record."""

import asyncio
import contextlib
import threading
import time
from concurrent.futures import Future
from typing import Any

from orchestrator._errors import EngineError

from ..container import ExitCause
from . import host_memory
from .cleanup import RUN_LABEL
from .engine import Engine

# A process that ran out of memory longer ago than this was not the world.
_SAME_EVENT_SECONDS = 30


class ExitWatch:
    """Follows the engine's events for a run's containers, to tell why one ended."""

    def __init__(self, engine: Engine, run_id: str) -> None:
        self._engine = engine
        self._filters = {
            "type": "container",
            "label": f"{RUN_LABEL}={run_id}",
            "event": ["oom", "kill", "die"],
        }
        self._seen: dict[str, dict[str, dict[str, Any]]] = {}
        self._below_limit: dict[str, Future[bool] | None] = {}
        """For containers that have counts: what they said when a process was first killed."""
        self._lock = threading.Lock()
        self._events: Any = None
        self._listener: threading.Thread | None = None

    def watch(self, name: str, has_counts: bool) -> None:
        """Blocks. Call it before the container starts."""
        self._seen[name] = {}
        if has_counts:
            self._below_limit[name] = None
        with self._lock:
            if not self._listening():
                # The client gives this request no time-out, so it is made by the thread.
                opened = threading.Event()
                listener = threading.Thread(target=self._listen, args=(opened,), daemon=True)
                listener.start()
                if not opened.wait(self._engine.api.timeout):
                    raise EngineError("The engine did not open its stream of events in time.")
                self._listener = listener

    def forget(self, name: str) -> None:
        self._seen.pop(name, None)
        self._below_limit.pop(name, None)

    async def host_killed_a_process(self, name: str) -> bool:
        reading = self._below_limit.get(name)
        if reading is None:
            return False
        return await self._engine.awaitable("read a container's memory", reading)

    async def cause(self, name: str, only_a_world: bool, seconds: float = 10) -> ExitCause | None:
        """None if the engine has reported no exit.

        `only_a_world` says that the container held its watcher and its world, and nothing else.
        """
        seen = self._seen[name]
        deadline = time.monotonic() + seconds
        while "die" not in seen and time.monotonic() < deadline and self._listening():
            await asyncio.sleep(0.02)
        if "die" not in seen:
            return None
        exit_code = seen["die"]["Actor"]["Attributes"].get("exitCode")
        if exit_code == host_memory.KILLED_BY_HOST or await self.host_killed_a_process(name):
            return ExitCause.HOST_OUT_OF_MEMORY
        if "kill" not in seen and not _ran_out_of_memory(seen):
            await asyncio.sleep(0.5)  # The engine may report the cause after the exit.
        if exit_code == host_memory.KILLED_AT_LIMIT and "oom" not in seen:
            return ExitCause.OUT_OF_MEMORY  # The engine misses the event if the cgroup goes first.
        # No process inside can send SIGKILL to the world, which is process 1 or another user's.
        if exit_code in ("137", host_memory.KILLED_AT_LIMIT):
            if "kill" in seen or not _ran_out_of_memory(seen):
                return ExitCause.KILLED
            if only_a_world and exit_code == "137":
                # The world's death left the container empty, and yet the watcher was killed too.
                return ExitCause.HOST_OUT_OF_MEMORY
            return ExitCause.OUT_OF_MEMORY
        if exit_code == "0" or "kill" in seen:
            return ExitCause.UNKNOWN
        return ExitCause.CRASHED

    def close(self) -> None:
        if self._listening():
            with contextlib.suppress(Exception):
                self._events.close()

    def _listening(self) -> bool:
        return self._listener is not None and self._listener.is_alive()

    def _listen(self, opened: threading.Event) -> None:
        # A broken stream ends this thread, and the next container starts another.
        with contextlib.suppress(Exception):
            try:
                self._events = events = self._engine.api.events(filters=self._filters, decode=True)
            finally:
                opened.set()
            for event in events:
                self._note(event["Actor"]["Attributes"]["name"], event)

    def _note(self, name: str, event: dict[str, Any]) -> None:
        unread = self._below_limit.get(name, False) is None
        if event["Action"] == "oom" and unread:
            self._below_limit[name] = self._engine.in_background(
                lambda: host_memory.is_below_limit(self._engine, name)
            )
        self._seen.get(name, {})[event["Action"]] = event


def _ran_out_of_memory(seen: dict[str, dict[str, Any]]) -> bool:
    return "oom" in seen and seen["die"]["time"] - seen["oom"]["time"] <= _SAME_EVENT_SECONDS
