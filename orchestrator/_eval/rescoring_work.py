"""What it takes, beyond the evidence, to score a run as another is scored."""

import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from orchestrate_scorers.judges.questions import questions
from orchestrate_scorers.judges.words import points
from orchestrator._errors import InputError
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack
from orchestrator._settings import ModelSettings, SandboxSettings
from orchestrator._store import same_scoring
from orchestrator._store.compatibility import Identity
from orchestrator._store.reader import RunFolder

from .reverifying import has_new_checks


@dataclass(frozen=True)
class AtHand:
    """What the command has to score with, besides the evidence."""

    judge: ModelSettings | None = None
    containers: bool = False
    parallel: int = 8
    hosts: SandboxSettings | None = None
    """Those that the command allows."""


@dataclass(frozen=True)
class Work:
    """The tasks whose evidence is not enough to score them by."""

    to_verify: Collection[str] = ()
    to_judge: Collection[str] = ()
    to_read: Collection[str] = ()
    """For the words judge. Matching can stand in for it, so these never hold a command up."""
    to_match: Collection[str] = ()
    """Scored without that judge's stored rulings, since the other run has none to set beside them."""


def work_needed(old: Identity, new: Identity, task_ids: Iterable[str]) -> Work:
    judged = "judge" in old.manifest.models or "judge" in new.manifest.models
    same_judge = same_scoring.same_judge(old.manifest, new.manifest)
    same_reader = same_scoring.same_words_judge(old.manifest, new.manifest)
    to_verify, to_judge, to_read = set(), set(), set()
    for task_id in task_ids:
        for seed in old.tasks[task_id].digests:
            before, after = (run.pack.tasks(seed)[task_id] for run in (old, new))
            if has_new_checks(old.pack, before, new.pack, after):
                to_verify.add(task_id)
            if judged:
                answered = set()
                if same_judge and not old.tasks[task_id].lacks_verdicts:
                    answered = _questions(old.pack, before, seed)
                if _questions(new.pack, after, seed) - answered:
                    to_judge.add(task_id)
                asked = _of_words(new.pack, after, seed)
                if asked and not (same_reader and asked == _of_words(old.pack, before, seed)):
                    to_read.add(task_id)
    return Work(to_verify, to_judge, to_read)


def judge_left_out(source: RunFolder) -> InputError:
    return InputError(
        f"{source.path}: a judge scored it, and these episodes would have none. "
        f"Add --judge-model {source.manifest.models['judge'].requested}."
    )


def require_at_hand(
    work: Work, at_hand: AtHand, source: RunFolder, new: Identity, pack_folder: str
) -> None:
    """`pack_folder` is where the user can find the new run's pack."""
    needs, flags = [], []
    if work.to_judge and not at_hand.judge:
        if not (model := new.manifest.models.get("judge")):
            raise judge_left_out(source)
        needs.append(f"a judge for {min(work.to_judge)}")
        flags += ["--judge-model", model.requested]
    if work.to_verify and not at_hand.containers:
        needs.append(f"a container for the hidden tests of {min(work.to_verify)}")
        flags.append("--verify")
    if needs:
        command = ["orchestrate", "rescore", str(source.path), "--pack", pack_folder, *flags]
        raise InputError(
            f"{source.path}: must be scored again as the other run was, which takes "
            f"{' and '.join(needs)}. Do that, and use the new folder: {shlex.join(command)} --out DIR"
        )


def _questions(pack: Pack, task: Task, seed: int) -> set[str]:
    return {question.digest for question in questions(pack.criteria(task), pack.scorers(seed))}


def _of_words(pack: Pack, task: Task, seed: int) -> dict[str, Any]:
    return points.asked_of(task.criteria.model_dump(), pack.scorers(seed))
