"""Any Inspect solver or agent, playing an episode."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from types import ModuleType
from typing import Any

import anyio
import inspect_ai.agent
import inspect_ai.solver
from inspect_ai.agent import as_solver, is_agent
from inspect_ai.event import Event, ModelEvent, ToolEvent
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessage, ChatMessageUser, ModelOutput, get_model
from inspect_ai.solver import Generate, Solver, TaskState
from inspect_ai.tool import Tool, ToolDef, ToolError
from inspect_ai.util import LimitExceededError, registry_create, registry_info

from orchestrator._agents.agent_file import making
from orchestrator._agents.ready_made import ready_made
from orchestrator._episode.dialogue import Dialogue
from orchestrator._episode.episode import Episode
from orchestrator._episode.seat import reply_text
from orchestrator._episode.stops import EpisodeOver, Fault
from orchestrator._errors import InputError, suggest
from orchestrator._packs.pack import Pack
from orchestrator._packs.toolspec import ToolSpec
from orchestrator._stalls.own_time import disown_task

from ..models.calls import ModelCalls, cut_short, ending_of, role_of, unheard_ending
from ..models.reasoning import reasoning_of
from ..sandbox.episode_sandbox import Binding, bind_sandbox
from ..tools import tool_parameters

Factory = Callable[..., Any]

_current_tracer: ContextVar["_TranscriptTracer"] = ContextVar("current_tracer")


class SolverAgent:
    """Runs the solver or agent that `--agent` names, with the pack's tools."""

    def __init__(self, spec: str, factory: Factory, pack: Pack) -> None:
        self._tools = [_tool(tool) for tool in pack.tools.values() if tool.actor == "agent"]
        self._solver = _solver(spec, factory, self._tools)

    async def play(self, dialogue: Dialogue, state: TaskState, generate: Generate) -> None:
        """In a conversation, the solver runs once for each of the agent's turns."""
        calls = ModelCalls()
        while True:
            state = await self._turn(dialogue.episode, state, generate)
            if cut_short(calls) or (reply := await dialogue.answer()) is None:
                return
            state.messages = [*_without_repeats(state.messages), ChatMessageUser(content=reply)]
            state.output = ModelOutput()
            state.completed = False

    async def _turn(self, episode: Episode, state: TaskState, generate: Generate) -> TaskState:
        tracer = _TranscriptTracer(episode, state)
        _current_tracer.set(tracer)
        bind_sandbox(Binding(episode, tracer.catch_up))
        state.tools = list(self._tools)
        failure: BaseException | None = None
        async with anyio.create_task_group() as group:
            group.start_soon(tracer.poll)
            try:
                state = await self._solver(state, generate)
            except (Exception, SystemExit) as error:
                failure = error  # Raised outside, where no exception group wraps it.
            group.cancel_scope.cancel()
        tracer.catch_up()
        if failure:
            if not episode.ending and not _over_budget(failure):
                episode.say(tracer.unsaid)
            raise failure
        if not episode.ending and not unheard_ending(state.output):
            # A submit tool adds its answer to the words beside the call.
            episode.say(state.output.completion.removeprefix(tracer.last_said).strip())
        return state


class _TranscriptTracer:
    """Traces the calls that Inspect refuses before they reach us, and the words beside calls."""

    def __init__(self, episode: Episode, state: TaskState) -> None:
        self.episode = episode
        self.state = state
        self.last_said = ""
        self.unsaid = ""
        """The last reply, if it made no call. A solver that returns chooses its own answer."""
        self._transcript = transcript()
        self._seen = len(self._transcript.events)
        self._unfinished: list[Event] = []
        self._failures = 0
        self._most_failures = 10 * (1 + (get_model().config.max_retries or 0))

    async def poll(self) -> None:
        disown_task()
        while True:
            await anyio.sleep(0.1)
            self.catch_up()

    def catch_up(self) -> None:
        events = [*self._unfinished, *self._transcript.events[self._seen :]]
        self._seen = len(self._transcript.events)
        self._unfinished = [event for event in events if event.pending]
        try:
            for event in events:
                if isinstance(event, ToolEvent) and event.error and event.error.type == "parsing":
                    self.episode.refuse(event.function, event.arguments, event.error.message)
                elif (
                    isinstance(event, ModelEvent)
                    and not event.pending
                    and role_of(event) == "agent"
                ):
                    self._record_reply(event)
        except EpisodeOver:
            self.state.completed = True

    def _record_reply(self, call: ModelEvent) -> None:
        self._count_failures(call)
        self.last_said = call.output.message.text if _calls_tools(call) else ""
        if not call.error:
            self.episode.recorder.reasoned("agent", reasoning_of(call.output.message))
            self.unsaid = call.output.completion if _answers(call) else ""
        if self.last_said:
            self.episode.say(self.last_said)

    def _count_failures(self, call: ModelEvent) -> None:
        """Failed calls cost no time or tokens, so no limit would stop a solver that loops on them."""
        ending = ending_of(call)
        self._failures = self._failures + 1 if ending else 0
        if ending and self._failures >= self._most_failures:
            self.episode.stop(ending.stop, ending.detail)


def _without_repeats(messages: list[ChatMessage]) -> list[ChatMessage]:
    """A solver adds its own system messages each time that it runs."""
    unique: dict[str | int, ChatMessage] = {}
    for message in messages:
        if message.role == "system":
            unique[message.text] = message
        else:
            unique[id(message)] = message
    return list(unique.values())


def _calls_tools(event: ModelEvent) -> bool:
    return bool(not event.error and event.output.choices and event.output.message.tool_calls)


def _answers(event: ModelEvent) -> bool:
    whole = bool(event.output.choices) and not unheard_ending(event.output)
    return whole and not _calls_tools(event)


def _over_budget(failure: BaseException) -> bool:
    """The reply that crosses the token limit does not count."""
    if isinstance(failure, BaseExceptionGroup):
        return any(map(_over_budget, failure.exceptions))
    return isinstance(failure, LimitExceededError) and failure.type in ("token", "cost")


def _tool(spec: ToolSpec) -> Tool:
    async def call(**kwargs: Any) -> str:
        tracer = _current_tracer.get()
        tracer.catch_up()
        try:
            line = await tracer.episode.call(spec.name, kwargs)
        except (EpisodeOver, Fault):
            raise ToolError("The episode has ended.") from None
        finally:
            tracer.state.completed = tracer.episode.ending is not None
        if line.error is not None and not spec.verbatim:
            raise ToolError(line.error)
        return reply_text(line)

    description, parameters = spec.description or spec.name, tool_parameters(spec)
    return ToolDef(call, spec.name, description, parameters, max_output=0).as_tool()


def _solver(spec: str, factory: Factory, tools: list[Tool]) -> Solver:
    with making(spec):
        # An Inspect agent, unlike a solver, is given its tools when it is made.
        takes_tools = "tools" in inspect.signature(factory).parameters
        made = factory(tools=tools) if takes_tools else factory()
    return as_solver(made) if is_agent(made) else made


def factory_in(module: ModuleType, name: str) -> Factory | None:
    """None unless the name is a solver's or an agent's. With no name, the file's only one."""
    factories = _factories(module)
    own = [one for one in factories.values() if one.__module__ == module.__name__]
    if not name and len(own) == 1:
        return own[0]
    return factories.get(name)


def installed_factory(name: str, pack: Pack, has_model: bool) -> Factory:
    built_in = _built_in(name)
    if built_in and not has_model:
        raise InputError(f"--agent {name} needs a model. Add --model, such as openai/gpt-5.")
    return built_in or _registered(name, pack)


def _built_in(name: str) -> Callable[..., Any] | None:
    offered = _factories(inspect_ai.agent) | _factories(inspect_ai.solver)
    return offered.get(name.removeprefix("inspect_ai/"))


def _factories(module: object) -> dict[str, Callable[..., Any]]:
    found = {}
    for name, value in vars(module).items():
        try:
            if registry_info(value).type in ("solver", "agent"):
                found[name] = value
        except Exception:  # ValueError, or whatever a proxy among the file's names raises.
            continue
    return found


def _registered(name: str, pack: Pack) -> Callable[..., Any]:
    """One from an installed package, as package/name."""
    for create in (lambda: registry_create("solver", name), lambda: registry_create("agent", name)):
        with making(name):
            try:
                made = create()
            except LookupError:
                continue
        return lambda made=made: made
    known = ["reference", "noop", "model", "react", *ready_made(), *pack.file.agents]
    raise InputError(
        f"--agent {name}: there is no such agent. {suggest(name, known)} "
        "For your own function, solver or agent, give file.py@name, and for a service its URL."
    )
