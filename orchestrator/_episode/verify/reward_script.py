"""Runs a task's own test script, in the agent's container or a fresh one, and reads its reward.

What could be wrong with the task is checked before the agent's work is in a container. After that,
whatever keeps the tests from running is a scored failure, unless the engine is at fault.
"""

import dataclasses
import functools
from collections.abc import Awaitable, Callable

from orchestrate_scorers.checks.reward import JSON_FILE, SCRIPT, TEXT_FILE, Reward
from orchestrate_scorers.connection import Connection
from orchestrate_scorers.evidence import Evidence
from orchestrate_scorers.workspace import File, Files, Observation
from orchestrator._packs.folder import files_of
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.format.sections import reward_of
from orchestrator._packs.hosts import asked_by
from orchestrator._packs.pack import Pack
from orchestrator._packs.reward_script import verifier_sandbox
from orchestrator._packs.unix_scripts import with_unix_scripts
from orchestrator._sandbox.archives import ArchiveTooLarge, DamagedArchive, pack_files
from orchestrator._sandbox.backend import Runtime
from orchestrator._sandbox.channel import ChannelClosed, WorldFailure
from orchestrator._sandbox.container import ShellContainer
from orchestrator._sandbox.shell import Command, Shell

from ..blame import machine_faults
from ..network.access import verifier_access
from ..shell.login import login_variables
from ..stops import Fault, Stop
from . import artifacts
from .machine_load import read_load, was_busy
from .obstacles import StepFailed, as_root, observed
from .reruns import marked, turn_to_rerun

_LARGEST_REWARD = 2**22

_PREPARE = """
command -v tar >/dev/null && command -v bash >/dev/null || { echo "it needs bash and tar"; exit 1; }
mkdir -p /logs/agent /logs/artifacts /logs/verifier $1
chmod 777 /logs/agent /logs/artifacts /logs/verifier $1
"""
# One signal to all but process 1 and this shell, which no process can outrun by forking.
_END_PROCESSES = "kill -KILL -1 || :"
# Whole folders: a planted conftest.py or test report would serve as well as a planted reward.
_WIPE_LOGS = """
[ ! -L /logs ] || rm /logs
mkdir -p /logs
chown 0 /logs
chmod 755 /logs
rm -rf /logs/verifier
mkdir -m "$2" /logs/verifier
chown -- "$1" /logs/verifier
"""
_REPLACE = 'rm -rf -- "$1"; mkdir -p -- "$2"; tar -xmof - -C "$2"; chown -hR -- "$3" "$1"'


@dataclasses.dataclass(frozen=True)
class _Run:
    """What one run of the script saw."""

    seen: list[Observation]
    held_up: bool
    """It ran out of time on a busy machine."""


class ScriptVerifier:
    """Runs the test script for one attempt at a task, if the task has a `reward` section."""

    def __init__(self, pack: Pack, task: Task) -> None:
        self._pack, self._task = pack, task
        self._section = reward_of(task)
        self._captured: list[artifacts.CapturedArtifact] = []
        self._seen: list[Observation] = []
        self._connections: list[Connection] = []
        self._login_variables: dict[str, str] = {}

    async def before_agent(self, container: ShellContainer) -> None:
        if not self._section:
            return
        if self._reward.separate:
            for artifact in self._reward.separate.artifacts:
                path = artifacts.absolute(container, artifact)
                if path.split("/")[1] in ("", "tests"):
                    raise Fault(Stop.WORLD_FAULT, f"the artifact {path} could replace the tests")
        await self._prepare(container, runs_tests=not self._reward.separate)

    async def after_agent(self, container: ShellContainer) -> None:
        if self._section:
            self._seen = await observed(container, self._in_agents_container(container))

    async def verified(self, runtime: Runtime, evidence: Evidence) -> Evidence:
        """The evidence, with what the script did. It can be tried again after a fault."""
        seen = self._seen
        if self._section and self._section.separate and not seen:
            seen = await _again_if_held_up(functools.partial(self._run_separately, runtime))
        return dataclasses.replace(
            evidence,
            observations=[*evidence.observations, *seen],
            connections=[*evidence.connections, *self._connections],
        )

    async def _run_separately(self, runtime: Runtime) -> _Run:
        sandbox = verifier_sandbox(self._task) or self._pack.sandbox(self._task)
        with machine_faults("in the verifier: "):
            async with runtime.launch_with_shell(sandbox) as container:
                await self._prepare(container, runs_tests=True)
                return await _measured(container, container.shell, self._in_fresh_container)

    @property
    def _reward(self) -> Reward:
        assert self._section
        return self._section

    def _user(self, container: ShellContainer) -> str:
        return self._reward.user or container.image_user

    async def _prepare(self, container: ShellContainer, *, runs_tests: bool) -> None:
        shell = container.shell
        # The reference's own steps fill /solution, which only root could create.
        solution = "" if shell.login.user in ("0", "root") else "/solution"
        try:
            await as_root(shell, "prepare the image", _PREPARE, solution)
            if runs_tests and self._reward.user:
                await as_root(
                    shell, "find the tests' user", 'chown -- "$1" /logs/verifier', self._reward.user
                )
            if runs_tests and not self._reward.folder:
                await as_root(shell, f"find {SCRIPT} in the image", f"chmod +x {SCRIPT}")
            settings = self._pack.file.shell
            if runs_tests and self._reward.login and settings and settings.login:
                self._login_variables = await login_variables(container, self._user(container))
        except StepFailed as problem:
            raise Fault(Stop.WORLD_FAULT, str(problem)) from None
        except (ChannelClosed, WorldFailure) as loss:
            raise Fault(Stop.CONTAINER_LOST, f"while it was prepared for tests: {loss}") from None

    async def _in_agents_container(self, container: ShellContainer) -> list[Observation]:
        # Not the world's process, which root could have subverted.
        shell, reward = container.engine_shell, self._reward
        await container.resume()
        for hook in reward.collect:
            user = hook.user or container.image_user
            await shell.run(Command(["bash", "-c", hook.run], user=user, seconds=hook.seconds))
        if not reward.keep_processes:
            await as_root(shell, "end the agent's processes", _END_PROCESSES, kills_all=True)
        if not reward.separate:
            # Paused, so that nothing alive in it works on while the rerun waits for its turn.
            run = functools.partial(self._run_in_place, container)
            return await _again_if_held_up(run, before_waiting=container.pause)
        try:
            self._captured = await artifacts.captured_artifacts(
                container, reward.separate.artifacts
            )
        except (ArchiveTooLarge, DamagedArchive):
            raise StepFailed("the artifacts are too large to capture") from None
        return []

    async def _run_in_place(self, container: ShellContainer) -> _Run:
        await container.resume()
        return await _measured(container, container.engine_shell, self._test)

    async def _in_fresh_container(
        self, container: ShellContainer, shell: Shell
    ) -> list[Observation]:
        for captured in self._captured:
            await as_root(
                shell,
                f"copy {captured.path}",
                _REPLACE,
                captured.path,
                captured.folder,
                self._user(container),
                stdin=pack_files(captured.files),
            )
        return await self._test(container, shell)

    async def _test(self, container: ShellContainer, shell: Shell) -> list[Observation]:
        reward, user = self._reward, self._user(container)
        # Tests may drop to another user, but a live agent that is not root must be kept out.
        mode = "755" if reward.keep_processes else "777"
        await as_root(shell, "wipe /logs/verifier", _WIPE_LOGS, user, mode)
        if reward.folder:
            tests = pack_files(self._test_files(reward.folder))
            await as_root(shell, "copy the tests", _REPLACE, "/tests", "/tests", user, stdin=tests)
        command = Command(
            ["bash", "-c", SCRIPT],
            env={**self._login_variables, **reward.env},
            user=user,
            seconds=reward.seconds,
            merge=True,
            head=2**13,
            tail=2**15,
        )
        asked = asked_by(self._pack, self._task)
        async with verifier_access(container.gateway, asked, self._connections):
            ran = await shell.run(command)
        output = (ran.stdout + ran.stderr).decode(errors="replace")
        script = Observation(
            name=SCRIPT, exit_code=ran.exit_code, timed_out=ran.timed_out, stdout=output
        )
        if ran.timed_out:
            return [script]
        return [script, *await _reward_file(container)]

    def _test_files(self, folder: str) -> Files:
        root = self._pack.root / folder
        files = {
            path.relative_to(root).as_posix(): File(
                path.read_bytes(),
                executable=bool(path.stat().st_mode & 0o100) or path == root / "test.sh",
            )
            for path in files_of(root, hidden=True)
        }
        return with_unix_scripts(files, "test.sh")


async def _again_if_held_up(
    run: Callable[[], Awaitable[_Run]], before_waiting: Callable[[], Awaitable[None]] | None = None
) -> list[Observation]:
    first = await run()
    if not first.held_up:
        return first.seen
    if before_waiting:
        await before_waiting()
    async with turn_to_rerun():
        script, *rest = (await run()).seen
    return [marked(script), *rest]


async def _measured(
    container: ShellContainer,
    shell: Shell,
    test: Callable[[ShellContainer, Shell], Awaitable[list[Observation]]],
) -> _Run:
    load = await read_load(shell)
    seen = await observed(container, test(container, shell))
    return _Run(seen, held_up=seen[0].timed_out and await was_busy(shell, load))


async def _reward_file(container: ShellContainer) -> list[Observation]:
    for path in (JSON_FILE, TEXT_FILE):
        try:
            files = await container.capture(path, _LARGEST_REWARD)
        except (ArchiveTooLarge, DamagedArchive):
            return [Observation(name=path, exit_code=0, stdout="(too much to read)")]
        if files:
            file = files.get(path.rpartition("/")[2])
            if not file or file.link:
                return [Observation(name=path, exit_code=0, stdout="(no plain file)")]
            return [Observation(name=path, exit_code=0, stdout=file.text)]
    return []
