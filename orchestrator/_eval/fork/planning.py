"""A fork's plan: its origin's episode, once for each trial."""

from dataclasses import dataclass
from pathlib import Path

import structlog

from orchestrator._episode import players
from orchestrator._episode.fork_point import Recording, Successor
from orchestrator._episode.job import Entry
from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._settings import Selection, Settings

from ..agent import Agent
from ..plan import episode_id, script_plan
from ..transcripts.result_file import holds_results, read_results
from .origin import Origin

log = structlog.get_logger()


@dataclass(frozen=True)
class Fork:
    """An origin, and what kind of agent goes on from its step."""

    origin: Origin
    successor: Successor

    @classmethod
    def of(cls, origin: Origin, settings: Settings) -> "Fork":
        agent = settings.agent
        if agent.script and holds_results(agent.script):
            _require_origins_own(origin, agent.script)
            return cls(origin, "recording")
        if agent.script or agent.name in (players.REFERENCE, players.NOOP):
            return cls(origin, "steps")
        is_named = agent.name or agent.function or settings.model.name
        return cls(origin, "agent" if is_named else "recording")

    @property
    def recording(self) -> Recording:
        return self.origin.recording.model_copy(update={"then": self.successor})

    def agent(self, chosen: Agent) -> Agent:
        """The rest of a record is the rest of its script."""
        if self.successor != "recording":
            return chosen
        return Agent(players.SCRIPT, None, self.origin.run.manifest.agent_digest, None, named=True)

    def plan(self, pack: Pack, settings: Settings) -> list[Entry]:
        """Unless the record is played on, its users are still to be assigned."""
        origin, was = self.origin, self.origin.entry
        if was.task_id not in pack.tasks(was.seed):
            raise InputError(f"{pack.root}: no longer has the task '{was.task_id}'.")
        changes: dict[str, object] = {"fork": origin.point, "recorded": None}
        if self.successor == "recording":
            changes["steps"] = []
        elif script := settings.agent.script:
            line = _line_for(was, pack, script)
            changes |= {"steps": line.steps, "steps_only": line.steps_only, "case": line.case}
        else:
            changes["steps_only"] = False
        return [
            was.model_copy(
                update={**changes, "episode_id": episode_id(was.task_id, trial), "trial": trial}
            )
            for trial in range(1, settings.plan.trials + 1)
        ]


def _require_origins_own(origin: Origin, transcripts: Path) -> None:
    if read_results(transcripts).digest != origin.run.manifest.agent_digest:
        raise InputError(
            f"{transcripts}: holds other conversations, which cannot go on from this one. "
            "Give steps of your own, or name another agent."
        )


def _line_for(origin: Entry, pack: Pack, script: Path) -> Entry:
    """Of the task's lines, the one with the episode's case, or else with its trial."""
    lines = [
        line
        for line in script_plan(pack, Selection(), script, origin.seed)
        if (line.task_id, line.seed) == (origin.task_id, origin.seed)
    ]
    if not lines:
        raise InputError(
            f"{script}: has no line for the task '{origin.task_id}' at seed {origin.seed}. Add one."
        )
    if len(lines) == 1:
        return lines[0]
    same_case = [line for line in lines if line.case in (origin.case, origin.episode_id)]
    candidates = same_case or lines
    same_trial = [line for line in candidates if line.trial == origin.trial]
    if not (chosen := same_trial or same_case):
        raise InputError(
            f"{script}: has {len(lines)} lines for the task '{origin.task_id}'. Keep one, or give "
            f'the one to play "case": "{origin.case or origin.episode_id}".'
        )
    log.info(f"Of the task's {len(lines)} lines in {script}, '{chosen[0].case}' takes over")
    return chosen[0]
