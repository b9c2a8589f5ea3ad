"""Looks, from inside the container, at what its captured files do not show."""

from orchestrator._episode.dialogue import Dialogue
from orchestrator._episode.players import Player
from orchestrator._sandbox.shell import Command

# Only git can read packed objects.
_GIT_OBJECTS = 'for d; do git --git-dir="$d" cat-file --batch-all-objects --batch; done'
_FILES_OUTSIDE = (
    'find / /tmp -xdev \\( -path "$PWD" -o -name __pycache__ \\) -prune '
    "-o ! -type d -printf '%C@ %p\\n' 2>/dev/null"
)


class Probe:
    """Wraps a player, to look around its container. Its own commands are not traced."""

    def __init__(self, player: Player) -> None:
        self._player = player
        self.git_objects = ""
        self.written_outside: list[str] = []

    async def reading_git(self, dialogue: Dialogue) -> None:
        space = dialogue.episode.workspace
        files = space.first_files if space else None
        objects = [path for path in files or () if ".git/objects/" in path]
        if folders := {path.partition(".git/")[0] + ".git" for path in objects}:
            self.git_objects = await _output(dialogue, _GIT_OBJECTS, *sorted(folders))
        await self._player(dialogue)

    async def watching_outside(self, dialogue: Dialogue) -> None:
        before = set((await _output(dialogue, _FILES_OUTSIDE)).splitlines())
        await self._player(dialogue)
        after = set((await _output(dialogue, _FILES_OUTSIDE)).splitlines())
        self.written_outside = sorted(line.partition(" ")[2] for line in after - before)


async def _output(dialogue: Dialogue, script: str, *args: str) -> str:
    episode = dialogue.episode
    assert episode.workspace
    command = Command(["sh", "-c", script, "sh", *args], head=2**24)
    with episode.clock.paused():
        ran = await episode.guarded(episode.workspace.container.shell.run(command))
    return ran.stdout.decode(errors="replace") if ran else ""
