"""One task in one fresh container: open, call, freeze. It knows nothing of Inspect."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

from orchestrate_scorers.evidence import Actor, Evidence, TraceLine
from orchestrate_scorers.workspace import Files
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.format.sections import reward_of
from orchestrator._packs.hosts import asked_by
from orchestrator._packs.pack import Pack
from orchestrator._sandbox import payload
from orchestrator._sandbox.backend import Runtime
from orchestrator._sandbox.container import Container, ShellContainer
from orchestrator._world import arguments
from orchestrator.world import ToolError

from .activity.log import ActivityLog
from .blame import FAILURES, blame, machine_faults
from .bugs import BugGuard
from .clock import AgentClock
from .network.access import Access
from .plain_values import UnusableArguments, agents_text, plain_json, plain_text
from .recorder import Recorder
from .services import ServiceWatch
from .shell.workspace import Workspace
from .stops import Ending, EpisodeOver, Fault, Handling, Stop
from .variants.planting import Planting, with_room
from .variants.variant import Variant

T = TypeVar("T")

_INTERRUPTED = {"error": "The episode ended during this call.", "error_kind": "interrupted"}


@contextlib.asynccontextmanager
async def open_episode(
    runtime: Runtime,
    pack: Pack,
    task_id: str,
    seed: int,
    on_line: Callable[[TraceLine], None] = lambda _: None,
    *,
    variant: Variant | None = None,
) -> AsyncIterator["Episode"]:
    task = pack.tasks(seed)[task_id]
    sandbox = pack.sandbox(task)
    planting = None
    if variant:
        task, planting = with_room(task), Planting(variant, pack)
    with machine_faults():
        async with contextlib.AsyncExitStack() as stack:
            container: Container
            if pack.file.shell:
                container = await stack.enter_async_context(runtime.launch_with_shell(sandbox))
                workspace = Workspace(container, pack, task, planting.file if planting else None)
            else:
                container = await stack.enter_async_context(runtime.launch(sandbox))
                workspace = None
            episode = Episode(container, workspace, pack, task, seed, on_line, planting)
            if episode.access:
                await stack.enter_async_context(episode.access.opened())
            await episode.reset()
            yield episode


class Episode:
    """A running task: it takes calls, enforces the limits and yields the evidence."""

    def __init__(
        self,
        container: Container,
        workspace: Workspace | None,
        pack: Pack,
        task: Task,
        seed: int,
        on_line: Callable[[TraceLine], None],
        planting: Planting | None = None,
    ) -> None:
        self.pack, self.task, self.seed = pack, task, seed
        self.instructions = pack.system_prompt(task)
        self.tools = [tool for tool in pack.tools.values() if tool.actor == "agent"]
        self.guard = BugGuard(self._fail)
        self.recorder = Recorder(task.id, pack.first_state(task), on_line, self.guard)
        self.planting = planting
        self.variant = planting.variant if planting else None
        if planting:
            self.recorder.as_given = planting.as_given
        self.activity = ActivityLog(self.recorder.trace)
        self.ending: Ending | None = None
        self.ended = asyncio.Event()
        self._container = container
        self._one_call = asyncio.Lock()
        self._steps = 0
        self._exhausted = False
        self._agents_code_ran = False
        self.workspace = workspace
        self._services = ServiceWatch(workspace.container.services if workspace else None)
        self._serves_mock_apis = bool(pack.file.shell) and pack.sandbox(task).profile == "strict"
        self.access = None
        """To the allowed hosts, if there are any."""
        if container.gateway:
            self.access = Access(container.gateway, asked_by(pack, task), "agent", self.stop)
        container.channel.on_message = self._received

    async def reset(self) -> None:
        first = self.recorder.first
        await self._request(
            "reset",
            first.as_json(first.collections),
            module=payload.world_module(self.pack),
            memory_bytes=self.pack.sandbox(self.task).memory_mb * 2**20,
            task_id=self.task.id,
            seed=self.seed,
            now=self.task.now,
            schemas={name: tool.parameters for name, tool in self.pack.tools.items()},
            faults=[fault.model_dump() for fault in self.task.faults],
            state_sum=first.sum,
            **payload.dependency_settings(self.pack),
            **(self.planting.for_world() if self.planting else {}),
        )
        if self.workspace:
            await self.guarded(self.workspace.seed())
            await self.watch(self.workspace.container)
        if self._serves_mock_apis:
            recorded = json.dumps(self.pack.recorded).encode()
            await self._request("serve", recorded, most_requests=self.task.limits.requests)
        await self._services.require_running()
        if self.access:
            self.access.step = lambda: len(self.recorder.trace) + 1
        self.recorder.said("system", self.instructions)
        self.clock = AgentClock(self.task.limits.seconds)

    async def call(
        self, tool: str, args: Any, actor: Actor = "agent", subagent: str | None = None
    ) -> TraceLine:
        """Every call is traced, whatever is wrong with it."""
        tool = agents_text(tool, "A tool's name")[:200]
        async with self._one_call:
            self.recorder.subagent_calling = {tool: subagent} if subagent else {}
            try:
                args = plain_json(args)
            except UnusableArguments as problem:
                return self.refuse(tool, None, str(problem), actor)
            with self.guard.our_code():
                self._take_step(actor)
                if actor == "agent" and tool in self.pack.shell_tools:
                    with self.activity.call():
                        line = await self._call_shell(tool, args)
                else:
                    line = await self._call_world(tool, args, actor)
                if line.error is None and self.pack.tools[tool].terminal:
                    self.stop(Stop.TERMINAL_TOOL)
                return line

    async def peek(self, tool: str, args: dict[str, Any]) -> Any:
        """For a reference: a read's result, with no step taken. None for any other call."""
        async with self._one_call:
            reply = await self._request("peek", tool=tool, args=args)
        return json.loads(reply or b"null")

    def refuse(self, tool: str, args: Any, error: str, actor: Actor = "agent") -> TraceLine:
        """Trace a call that is too malformed to reach the world."""
        tool = agents_text(tool, "A tool's name")[:200]
        try:
            args = plain_json(args)
        except UnusableArguments:
            args = None
        with self.guard.our_code():
            self._take_step(actor)
            known = tool in self.pack.tools and self.pack.tools[tool].actor == actor
            self.recorder.called(
                tool=tool,
                args=args,
                actor=actor,
                error=error[:2000],
                error_kind="bad_arguments" if known else "unknown_tool",
            )
            return self.recorder.trace[-1]

    def begin_step(self) -> None:
        """Count a step that runs the agent's code outside `call`. The caller then traces it."""
        with self.guard.our_code():
            self._take_step("agent")
            self._agents_code_ran = True
            self.recorder.expect_children()

    def give_back_step(self) -> None:
        """For a begun step that turns out to be a `call`, which counts itself."""
        self._steps -= 1

    def say(self, text: str, actor: Actor = "agent") -> None:
        text = agents_text(text, "What an agent says")
        with self.guard.our_code():
            self._require_live()
            self.recorder.said(actor, text)

    def stop(self, stop: Stop, detail: str = "") -> None:
        """The first reason to stop stands."""
        if self.ending is None:
            self.ending = Ending(stop, plain_text(detail[:2000]))
            self.ended.set()

    async def freeze(self) -> Evidence:
        self.stop(Stop.FINAL_ANSWER)
        assert self.ending
        if self.guard.fault:
            raise self.guard.fault
        if self.ending.stop.handling is not Handling.SCORE:
            raise Fault(self.ending.stop, self.ending.detail)
        # A world that the agent exhausted is gone, but the trace holds every change it made.
        sealed = None
        if not self._exhausted:
            sealed = await self._seal()
        last_files = await self._frozen_files()
        return Evidence(
            task_id=self.task.id,
            seed=self.seed,
            stop_reason=self.ending.stop.value,
            trace=self.recorder.trace,
            conversation=self.recorder.conversation,
            first_state=self.recorder.first.collections,
            last_state=self.recorder.last_state(sealed or None),
            first_files=self.workspace.first_files if self.workspace else None,
            last_files=last_files,
            activity=self.activity.frozen(world_lost=self._exhausted),
            service_logs=await self._services.logs(),
            # Only now, as it may wait, and the agent's processes must not work on meanwhile.
            connections=await self.access.close() if self.access else (),
            _inner_hosts=self._services.host_list,
            _reasoning=self.recorder.reasoning,
            _given_prompt=self.recorder.given_prompt,
            _removed=list(self.recorder.removals),
        )

    async def guarded(self, work: Awaitable[T], *, agents_code: bool = False) -> T | None:
        """The result of work in the container, or None if the agent has exhausted it."""
        self._agents_code_ran |= agents_code
        if agents_code:
            self._services.agent_acts()
        try:
            return await work
        except FAILURES as failure:
            acted = self._steps > 0 or self._agents_code_ran
            with self.guard.our_code():
                fault = await blame(self._container, failure, acted, self._agents_code_ran)
        if fault is None:
            self._exhausted = True
            self.stop(Stop.CONTAINER_EXHAUSTED)
            return None
        self._fail(fault)
        raise fault

    def _fail(self, fault: Fault) -> None:
        """A fault is recorded as well as raised, since the agent may swallow the exception."""
        self.stop(fault.ending.stop, fault.ending.detail)

    async def watch(self, container: ShellContainer) -> None:
        """Record what the agent's processes do. With a workspace, this has been done already."""
        if container.bare:
            return
        sandbox = self.pack.sandbox(self.task)
        strict = sandbox.profile == "strict"
        self.activity.hosts = inner = self._services.inner_hosts
        asking = container.channel.request(
            "watch", strict=strict, sink=strict and sandbox.sink, inner=list(inner)
        )
        if reply := await self.guarded(asking):
            self.activity.watching = reply[0].get("watching") is True

    async def _call_world(self, tool: str, args: Any, actor: Actor) -> TraceLine:
        earlier = len(self.recorder.trace)
        if await self._request("call", tool=tool, args=args, actor=actor) is None:
            self.recorder.called(tool=tool, args=args, actor=actor, **_INTERRUPTED)
        elif not self.pack.world_path:
            offered = ", ".join(spec.name for spec in self.tools if spec.actor == actor)
            error = f"There is no tool {tool[:80]!r}. The tools are: {offered}."
            self.recorder.called(
                tool=tool, args=args, actor=actor, error=error, error_kind="unknown_tool"
            )
        for line in reversed(self.recorder.trace[earlier:]):
            if not line.via and line.tool == tool:
                return line
        detail = "the world's reply was not about the call"
        self.stop(Stop.WORLD_FAULT, detail)
        raise Fault(Stop.WORLD_FAULT, detail)

    async def _call_shell(self, tool: str, args: Any) -> TraceLine:
        assert self.workspace
        outcome: dict[str, Any] = _INTERRUPTED
        self.recorder.expect_children()
        try:
            values = arguments.checked(args, self.pack.tools[tool].parameters)
            outcome = await self._run_shell(self.workspace, tool, values)
        except arguments.BadArguments as problem:
            outcome = {"error": str(problem), "error_kind": "bad_arguments"}
        except ToolError as refusal:
            outcome = {"error": plain_text(str(refusal)), "error_kind": "refused"}
        finally:
            self.recorder.called(tool=tool, args=args, actor="agent", **outcome)
        return self.recorder.trace[-1]

    async def _run_shell(
        self, workspace: Workspace, tool: str, values: dict[str, Any]
    ) -> dict[str, Any]:
        if self.planting and (fault := self.planting.before_shell(tool)):
            return fault
        result = await self.guarded(workspace.tools.call(tool, values), agents_code=True)
        if result is None:
            return _INTERRUPTED
        planted = self.planting.after_shell(tool, values, result) if self.planting else {}
        return {"result": result, **planted}

    async def _seal(self) -> bytes | None:
        reward = reward_of(self.task)
        if reward and self.workspace and self.workspace.planted:
            await self.guarded(self.workspace.planted.remove(self.workspace.container.shell))
            if self._exhausted:
                return None
        if reward and (reward.keep_processes or reward.collect):
            # Sealing would end the processes that these need. This only shows that the world lives.
            return await self._request("cancel", name=-1)
        return await self._request("seal")

    async def _frozen_files(self) -> Files | None:
        if not self.workspace:
            return None
        files = None
        if not self._exhausted:
            files = await self.guarded(self._paused_and_captured(self.workspace))
        if self._exhausted:
            # Whatever stopped the agent first, this is why its files are lost.
            self.ending = Ending(Stop.CONTAINER_EXHAUSTED)
            return None
        if files is None and self.workspace.first_files is not None:
            self.ending = Ending(Stop.CAPTURE_LIMIT, "The workspace is too large to capture.")
        return files

    async def _paused_and_captured(self, workspace: Workspace) -> Files | None:
        await workspace.container.pause()
        return await workspace.capture()

    def _require_live(self) -> None:
        if self.ending is None and self.clock.remaining() <= 0:
            self.stop(Stop.TIME_LIMIT)
        if self.ending:
            raise EpisodeOver(f"The episode has ended ({self.ending.stop}).")

    def _take_step(self, actor: Actor) -> None:
        if actor == "agent" and self._steps >= self.task.limits.steps:
            self.stop(Stop.STEP_LIMIT)
        self._require_live()
        if actor == "agent":
            self._steps += 1
            self._services.agent_acts()

    def _received(self, message: dict[str, Any]) -> None:
        if "activity" in message:
            self.activity.reported(message["activity"])
        # Under the loose profile the agent is root, and could write to the channel.
        if not (self.pack.world_path or self._serves_mock_apis):
            return
        call = message.get("call")
        if "call" in message and (self.pack.world_path or _is_request(call)):
            self.recorder.reported(call)
        if self._serves_mock_apis and "limit" in message:
            self.stop(Stop.REQUEST_LIMIT, str(message["limit"]))

    async def _request(self, op: str, data: bytes = b"", **fields: Any) -> bytes | None:
        """The reply's bytes, or None if the agent has exhausted the container."""
        if self.workspace and self.workspace.container.bare and self._container.channel.is_open:
            return b""
        reply = await self.guarded(self._container.channel.request(op, data, **fields))
        if reply is None:
            return None
        _, reply_data = reply
        return reply_data


def _is_request(call: Any) -> bool:
    """Whether a process in the container made the call."""
    return isinstance(call, dict) and bool(call.get("via"))
