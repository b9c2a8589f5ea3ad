"""A loaded pack. Loading checks everything that can be checked without playing an episode."""

import inspect
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from orchestrate_scorers.builtin import ALWAYS
from orchestrate_scorers.score import Scorer
from orchestrate_scorers.task_context import TASK_CONTEXT, TaskContext, Tools
from orchestrator._errors import InputError

from . import digests, part_digests, task_context
from .format.pack_file import Task
from .per_task import per_task
from .prompts import Prompts
from .tasklist import PackWithTasks
from .tasks_on_demand import TasksOnDemand


class Pack(PackWithTasks):
    """A pack as a run uses it: its contents and tasks, with their digests, scorers and agents."""

    def __init__(
        self,
        name_or_folder: str | Path,
        limits: dict[str, Any] | None = None,
        *,
        allow_stale: bool = False,
        prompts: Prompts | None = None,
    ) -> None:
        """`limits` override those of every task. `prompts` vary `system_prompt` and `tools`."""
        super().__init__(name_or_folder, limits or {}, allow_stale=allow_stale)
        self._scorers: dict[int, list[Scorer]] = {}
        self._agent_digests: dict[str, str] = {}
        self._prompts = prompts or Prompts()
        # Scorers are told of these, so that no score depends on how a tool was described.
        self._own_tools = self.tools
        self.tools = self._prompts.described(self.tools)

    def system_prompt(self, task: Task) -> str:
        """What the agent is told. It is still held to `instructions`."""
        return self._prompts.in_place_of(self.instructions(task))

    @cached_property
    def digest(self) -> str:
        return digests.of_pack(self)

    @cached_property
    def world_digest(self) -> str:
        return digests.of_world(self)

    @cached_property
    def behaviour_digest(self) -> str:
        return part_digests.of_behaviour(self)

    def agent_digest(self, name: str) -> str | None:
        """None for an agent that the pack does not ship."""
        if name in self.file.agents and name not in self._agent_digests:
            self._agent_digests[name] = part_digests.of_agent(self, name)
        return self._agent_digests.get(name)

    @per_task
    def first_hash(self, task: Task) -> str:
        return self.first_state(task).hash

    @per_task
    def task_digest(self, task: Task) -> str:
        return digests.of_task(self, task, self.world_digest)

    def forget(self, seed: int) -> None:
        super().forget(seed)
        if seed == self.seed_that_counts(seed):
            self._scorers.pop(seed, None)

    def scorers(self, seed: int) -> list[Scorer]:
        """The pack's own scorers, and the built-in ones that any of its tasks calls for."""
        seed = self.seed_that_counts(seed)
        if seed not in self._scorers:
            self._scorers[seed] = self._called_for(seed)
        return self._scorers[seed]

    def _called_for(self, seed: int) -> list[Scorer]:
        wanted: set[str | None] = set()
        if isinstance(tasks := self.tasks(seed), TasksOnDemand):
            wanted.update(tasks.criteria_named)
        else:
            for task in tasks.values():
                wanted.update(task.criteria.model_extra or (), task.criteria.reward_basis)
        built_in = [
            scorer
            for scorer in self._built_in.values()
            if scorer in ALWAYS or wanted & {scorer.reads, *scorer.gives}
        ]
        return [*self._own.values(), *built_in]

    def criteria(self, task: Task) -> dict[str, Any]:
        """What scorers are told of a task."""
        return {**task.criteria.model_dump(), TASK_CONTEXT: self.context(task)}

    def context(self, task: Task) -> TaskContext:
        return task_context.context(task, self._agent_tools)

    @cached_property
    def _agent_tools(self) -> Tools:
        return task_context.tools(self._own_tools, self.file.shell)

    def agent(self, name: str) -> Callable[..., Any]:
        path = self.path(self.file.agents[name], ("agents", name))
        play = self.function(path, "play(seat)")
        if not inspect.iscoroutinefunction(play):
            raise InputError(f"{path}: play is not async. Write `async def play(seat)`.")
        return play
