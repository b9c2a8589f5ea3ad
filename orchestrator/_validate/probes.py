"""Looks, from inside the container, at what its captured files do not show."""

import contextlib

from orchestrate_scorers.workspace import File, Files, own_files
from orchestrator._episode.dialogue import Dialogue
from orchestrator._episode.players import Player
from orchestrator._episode.shell.workspace import MAX_CAPTURE_BYTES
from orchestrator._sandbox.shell import Command
from orchestrator._sandbox.tar_reader import ArchiveTooLarge, DamagedArchive, entries

from .git_objects import git_objects, linked_folders

_MOST_LINKED_FOLDERS = 8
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
        if space and space.first_files:
            with dialogue.episode.clock.paused():
                files = {**space.first_files, **await _linked_files(dialogue)}
            # The workspace's own files are searched one by one, and not as one long text.
            checked_out = {file.data for file in own_files(space.first_files).values()}
            others = [data for data in git_objects(files) if data not in checked_out]
            self.git_objects = b"\n".join(others).decode(errors="replace")
        await self._player(dialogue)

    async def watching_outside(self, dialogue: Dialogue) -> None:
        before = set((await _output(dialogue, _FILES_OUTSIDE)).splitlines())
        await self._player(dialogue)
        after = set((await _output(dialogue, _FILES_OUTSIDE)).splitlines())
        self.written_outside = sorted(line.partition(" ")[2] for line in after - before)


async def _linked_files(dialogue: Dialogue) -> Files:
    episode = dialogue.episode
    assert episode.workspace
    linked = {}
    for path in linked_folders(episode.workspace.first_files or {})[:_MOST_LINKED_FOLDERS]:
        # Not a capture, which cannot see /tmp. This also reads only what the agent could.
        command = Command(["tar", "-chf", "-", "-C", path, "."], head=MAX_CAPTURE_BYTES, tail=0)
        ran = await episode.guarded(episode.workspace.container.shell.run(command))
        for name, file in _unpacked(ran.stdout if ran else b"").items():
            linked[f"{path}/{name}"] = file
    return linked


def _unpacked(archive: bytes) -> Files:
    files = {}
    with contextlib.suppress(ArchiveTooLarge, DamagedArchive):
        for entry, content in entries([archive], MAX_CAPTURE_BYTES):
            files[entry.name] = File(content)
    return files


async def _output(dialogue: Dialogue, script: str) -> str:
    episode = dialogue.episode
    assert episode.workspace
    command = Command(["sh", "-c", script], head=2**24)
    with episode.clock.paused():
        ran = await episode.guarded(episode.workspace.container.shell.run(command))
    return ran.stdout.decode(errors="replace") if ran else ""
