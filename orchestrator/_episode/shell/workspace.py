"""An episode's workspace: seeded before the agent starts, and captured after it stops."""

from collections.abc import Iterator

from orchestrate_scorers.workspace import File, Files
from orchestrator._errors import EngineError
from orchestrator._packs.folder import files_of
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.format.sections import tests_of
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.archives import ArchiveTooLarge, DamagedArchive, pack_files
from orchestrator._sandbox.container import ShellContainer
from orchestrator._sandbox.shell import Command, CommandResult, Shell

from ..stops import Fault, Stop
from ..variants.planted_file import PlantedFile
from .login import log_in
from .tools import ShellTools

MAX_CAPTURE_BYTES = 128 * 2**20
# The world holds a few copies of what it is sent, and they count towards the container's memory.
_PIECE_BYTES = 4 * 2**20


def seed_files(pack: Pack, task: Task) -> Files:
    files: Files = {}
    if task.workspace.folder:
        root = pack.root / task.workspace.folder
        for path in files_of(root, hidden=True):
            executable = bool(path.stat().st_mode & 0o100)
            files[path.relative_to(root).as_posix()] = File(
                path.read_bytes(), executable=executable
            )
    for name, text in task.workspace.files.items():
        files[name] = File(text.encode(), executable=text.startswith("#!"))
    return files


async def put_files(shell: Shell, files: Files, folder: str = ".") -> CommandResult:
    """As the agent's user, so that no link among them can reach what the agent could not."""
    for script, arguments, data in _pieces(files):
        argv = ["sh", "-c", f'mkdir -p -- "$1" && cd -- "$1" && {script}', "sh", folder, *arguments]
        ran = await shell.run(Command(argv, data, merge=True))
        if ran.exit_code:
            break
    return ran


def _pieces(files: Files) -> Iterator[tuple[str, list[str], bytes]]:
    """(script, arguments, input), at least once. Links come last, as in one archive."""
    unpack = "exec tar -xmof -"
    batch: Files = {}
    size = 0
    for name, file in sorted(files.items(), key=lambda item: (item[1].link, item[0])):
        batch[name] = File(file.data[:_PIECE_BYTES], executable=file.executable, link=file.link)
        size += len(file.data) + len(name) + 2048
        if size >= _PIECE_BYTES:
            yield unpack, [], pack_files(batch)
            batch, size = {}, 0
        for start in range(_PIECE_BYTES, len(file.data), _PIECE_BYTES):
            yield 'exec cat >> "$2"', [name], file.data[start : start + _PIECE_BYTES]
    yield unpack, [], pack_files(batch)


def require_success(ran: CommandResult, failure: str, stop: Stop = Stop.WORLD_FAULT) -> None:
    if ran.exit_code:
        said = (ran.stdout + ran.stderr).decode(errors="replace")[-1000:]
        raise Fault(stop, f"{failure} (exit code {ran.exit_code}): {said}")


class Workspace:
    """The shell side of an episode."""

    def __init__(
        self, container: ShellContainer, pack: Pack, task: Task, planted: PlantedFile | None = None
    ) -> None:
        assert pack.file.shell
        self.container = container
        self.tools = ShellTools(container.shell, pack.file.shell)
        self.first_files: Files | None = None
        self.planted = planted
        self._pack, self._task = pack, task
        self._sandbox = pack.sandbox(task)

    async def seed(self) -> None:
        files = seed_files(self._pack, self._task)
        setup = self._task.workspace.setup
        if (settings := self._pack.file.shell) and settings.login:
            await log_in(self.container, self._sandbox)
            self.tools = ShellTools(self.container.shell, settings)
        shell = self.container.shell
        strict = self._sandbox.profile == "strict"
        if files:
            require_success(await put_files(shell, files), "the workspace could not be seeded")
        # Run even when empty: in an image with no bash or no such user, every command would fail.
        command = Command(["bash", "-ec", "--", setup or ""], seconds=600, merge=True)
        require_success(await shell.run(command), "the workspace's setup failed")
        if self.planted:
            await self.planted.plant(shell)
        small = len(files) < 500 and sum(len(file.data) for file in files.values()) < _PIECE_BYTES
        if strict and small and not setup and not self.planted:
            self.first_files = files
        else:
            self.first_files = await self.capture()
        if self.first_files is None and (strict or tests_of(self._task)):
            raise Fault(
                Stop.WORLD_FAULT,
                f"the workspace {shell.login.cwd} cannot be captured, even before the agent starts. "
                "Make it smaller or, in the loose profile, give the sandbox a workdir. "
                "Under gVisor, the image also needs tar and dd.",
            )

    async def capture(self) -> Files | None:
        """None past the cap, or where the agent works in the whole file system."""
        folder = self.container.shell.login.cwd
        if folder == "/":
            return None
        most = min(self._sandbox.disk_mb * 2**20, MAX_CAPTURE_BYTES)
        try:
            files = await self.container.capture(folder, most)
        except ArchiveTooLarge:
            return None
        except DamagedArchive as problem:
            # The engine writes the archive, whatever the agent has put in it.
            raise EngineError(f"The engine sent a damaged archive: {problem}.") from None
        return self.planted.hidden_in(files) if self.planted else files
