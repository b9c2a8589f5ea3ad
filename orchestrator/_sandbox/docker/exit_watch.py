"""Why a container died. It removes itself on exit, so the engine's events are the only record."""

import asyncio
import contextlib
import threading
import time
from typing import Any

from orchestrator._errors import EngineError

from ..container import ExitCause
from .cleanup import RUN_LABEL
from .engine import Engine
from .host_memory import KILLED_AT_LIMIT, KILLED_BY_HOST, KILLED_SOMEHOW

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
        self._lock = threading.Lock()
        self._events: Any = None
        self._listener: threading.Thread | None = None

    def watch(self, name: str) -> None:
        """Blocks. Call it before the container starts."""
        self._seen[name] = {}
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

    def saw_exit(self, name: str) -> bool:
        return "die" in self._seen.get(name, {})

    def saw_a_kill_for_memory(self, name: str) -> bool:
        return "oom" in self._seen.get(name, {})

    async def cause(self, name: str, lone_world: bool, seconds: float = 10) -> ExitCause | None:
        """None if the engine has reported no exit.

        `lone_world` says that the container held a watcher and a world, and ran no commands.
        """
        seen = await self._until_exit(name, seconds)
        if "die" not in seen:
            return None
        exit_code = seen["die"]["Actor"]["Attributes"].get("exitCode")
        if exit_code == KILLED_BY_HOST:
            return ExitCause.HOST_OUT_OF_MEMORY
        if exit_code == KILLED_AT_LIMIT:
            return ExitCause.OUT_OF_MEMORY
        if "kill" not in seen and not _ran_out_of_memory(seen):
            await asyncio.sleep(0.5)  # The engine may report the cause after the exit.
        # No process of the agent's can send SIGKILL to the world: it is process 1, or another user's.
        if exit_code in ("137", KILLED_SOMEHOW):
            if "kill" in seen or not _ran_out_of_memory(seen):
                return ExitCause.KILLED
            if lone_world and exit_code == "137":
                # The world's death left the container empty, and yet the watcher was killed too.
                return ExitCause.HOST_OUT_OF_MEMORY
            return ExitCause.OUT_OF_MEMORY
        if exit_code == "0" or "kill" in seen:
            return ExitCause.UNKNOWN
        return ExitCause.CRASHED

    async def was_signalled(self, name: str, seconds: float = 10) -> bool:
        """Whether a container that has ended was sent a signal through the engine."""
        return "kill" in await self._until_exit(name, seconds)

    def close(self) -> None:
        if self._listening():
            with contextlib.suppress(Exception):
                self._events.close()

    async def _until_exit(self, name: str, seconds: float) -> dict[str, dict[str, Any]]:
        seen = self._seen[name]
        deadline = time.monotonic() + seconds
        if self._engine.is_podman:
            return await self._asked_of_podman(name, deadline)
        while "die" not in seen and time.monotonic() < deadline and self._listening():
            await asyncio.sleep(0.02)
        return seen

    async def _asked_of_podman(self, name: str, deadline: float) -> dict[str, dict[str, Any]]:
        """It has no event for memory, but its containers stay, and their state says as much."""
        with contextlib.suppress(EngineError):
            while True:
                state = await self._engine.run_in_thread(
                    "inspect", lambda: self._engine.api.state(name)
                )
                if state["Status"] in ("exited", "stopped"):
                    event = {
                        "time": 0,
                        "Actor": {"Attributes": {"exitCode": str(state["ExitCode"])}},
                    }
                    met = {
                        "die": True,
                        "oom": state["OOMKilled"],
                        "kill": state.get("StoppedByUser"),
                    }
                    return {action: event for action, happened in met.items() if happened}
                if time.monotonic() > deadline:
                    break
                await asyncio.sleep(0.1)
        return {}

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
                self._seen.get(event["Actor"]["Attributes"]["name"], {})[event["Action"]] = event


def _ran_out_of_memory(seen: dict[str, dict[str, Any]]) -> bool:
    return "oom" in seen and seen["die"]["time"] - seen["oom"]["time"] <= _SAME_EVENT_SECONDS
