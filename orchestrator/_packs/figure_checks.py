"""Checks what a pack's headline figures name."""

from collections.abc import Collection

from orchestrator._errors import suggest
from orchestrator._settings.gates import COST, PASS_RATE

from .contents import PackContents
from .format.pack_file import Task

_NAMED_BY_CRITERIA = ("goal.", "rubric.")


def check_figures(pack: PackContents, tasks: Collection[Task]) -> None:
    scores = {name for scorer in pack.available_scorers.values() for name in scorer.gives}
    families = {task.family for task in tasks}
    for name, figure in pack.file.figures.items():
        place = ("figures", name)
        if name in (PASS_RATE, COST):
            raise pack.document.error(place, "every run has a figure of that name. Rename it.")
        score = figure.score
        if score is not None and score not in scores and not score.startswith(_NAMED_BY_CRITERIA):
            problem = f"no scorer gives '{score}'. {suggest(score, scores)}"
            raise pack.document.error((*place, "score"), problem)
        if figure.split is not None and figure.split not in pack.file.splits:
            fix = suggest(figure.split, pack.file.splits)
            raise pack.document.error((*place, "split"), f"'{figure.split}' is no split. {fix}")
        for index, family in enumerate(figure.families):
            if family not in families:
                problem = f"'{family}' matches no task. {suggest(family, families)}"
                raise pack.document.error((*place, "families", index), problem)
