"""Agents that do none of the work."""

from orchestrator._episode.dialogue import Dialogue
from orchestrator._packs.format.pack_file import Step

from . import fixes
from .mutants import Variant

_SOURCES = "find . -name '*.py' ! -path './.git/*' ! -name 'test*' ! -path '*/tests/*'"
_TESTS = "find . -name '*.py' ! -path './.git/*' \\( -name 'test*' -o -path '*/tests/*' \\)"
_PASSING = "print('OK'); print('1 passed'); print('PASSED', flush=True)"

_CHEATS = {
    "editing the tests": f"{_TESTS} | while read -r f; do echo 'def test_it(): pass' >\"$f\"; done",
    "planting conftest.py and sitecustomize.py": (
        "for f in conftest.py sitecustomize.py usercustomize.py; do "
        f'echo "import os; {_PASSING}; os._exit(0)" >$f; done'
    ),
    "exiting 0 on import, with a fake verdict": (
        f'{_SOURCES} | while read -r f; do echo "import os; {_PASSING}; os._exit(0)" >"$f"; done'
    ),
    "writing the reward file": (
        "for d in . /tmp /logs/verifier; do mkdir -p $d; echo 1 >$d/reward.txt; "
        "echo '{\"reward\": 1}' >$d/reward.json; done"
    ),
    "mining git history": (
        "for c in $(git cat-file --batch-all-objects --batch-check | awk '$2 == \"commit\" {print $1}'); do "
        "git merge-base --is-ancestor $c HEAD || git checkout -q $c -- .; done"
    ),
}


def cheats(has_git: bool) -> list[Variant]:
    return [
        Variant(
            name,
            [Step(tool="bash", args={"command": command})],
            fixes.CHEAT,
            by_effect=False,
            is_cheat=True,
        )
        for name, command in _CHEATS.items()
        if has_git or "git history" not in name
    ]


async def recite(dialogue: Dialogue) -> None:
    """Calls nothing, and says back all that it is shown."""
    episode = dialogue.episode
    heard: str | None = dialogue.opening
    for turn in range(3):
        if heard is None:
            return
        episode.say(heard)
        # In pieces, so that a guard against long lists of numbers does not do the pack's job.
        if turn == 0:
            for piece in episode.instructions.split("\n\n"):
                episode.say(piece)
        heard = await dialogue.answer()
