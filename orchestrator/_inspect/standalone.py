"""A pack's task under plain `inspect eval`, which chooses the models, epochs and retries."""

from inspect_ai import Epochs, Task, task_with
from inspect_ai.model import Model, get_model, model_roles
from inspect_ai.scorer import Score
from inspect_ai.solver import Generate, TaskState

from orchestrator._episode.job import Entry, Job
from orchestrator._episode.judging import Judge
from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backend import Runtime

from .models.judge import ModelJudge
from .task import PackTask


class StandaloneTask(PackTask):
    """A pack's task with no run folder, whose scores go only to Inspect's log."""

    def __init__(self, job: Job, pack: Pack, runtime: Runtime, plan: list[Entry]) -> None:
        super().__init__(job, pack, runtime, lambda event: None)
        # Epochs take the place of trials, so a sample is named after its task.
        self._plan = {e.task_id: e.model_copy(update={"episode_id": e.task_id}) for e in plan}
        self._scores: dict[str, Score] = {}

    def whole(self) -> Task:
        task = self.task([self.sample(entry) for entry in self._plan.values()])
        # Inspect's reducers would turn a score that does not apply into a zero.
        return task_with(task, epochs=Epochs(1, []), fail_on_error=False)

    async def solve(self, state: TaskState, generate: Generate) -> TaskState:
        if str(get_model()) == "none/none":
            raise InputError("The agent needs a model. Add --model, such as openai/gpt-5.")
        entry = self._plan[str(state.sample_id)].model_copy(update={"trial": state.epoch})
        if user := self.pack.tasks(entry.seed)[entry.task_id].user:
            if model := _role("user"):
                self.user_models[str(model)] = model
                entry = entry.model_copy(update={"simulator": str(model)})
            elif user.needs_model:
                raise InputError(
                    f"The user of task {entry.task_id} is described in free text, which only a "
                    "model can play. Add --model-role user=NAME."
                )
        # Epochs share an id, so nothing may be awaited between these steps and the base class's.
        self.sample(entry)
        state = await super().solve(state, generate)
        self._scores[state.uuid] = super().score(state)
        return state

    def judge(self) -> Judge | None:
        model = _role("judge")
        return ModelJudge(model, str(model), self.job.execution.attempts).judge if model else None

    def score(self, state: TaskState) -> Score:
        if state.uuid not in self._scores:
            raise InputError(
                "The episode was not played to its end. Drop --solver, --time-limit and "
                "--working-limit; `orchestrate eval` has --agent and --time-limit."
            )
        return self._scores.pop(state.uuid)


def _role(name: str) -> Model | None:
    """Asked for a role that is not set, Inspect would give the agent's model."""
    return get_model(role=name) if name in model_roles() else None
