"""Runs an agent program in the episode's container: its set-up, then a run for each turn."""

import asyncio
import time
from dataclasses import replace
from typing import Any

import anyio
from inspect_ai.model import get_model

from orchestrate_scorers.workspace import File
from orchestrator._episode.dialogue import Dialogue
from orchestrator._episode.fork.history import as_goal
from orchestrator._episode.program import FOLDER, HOME, Program, SetUp
from orchestrator._episode.shell.workspace import put_files, require_success
from orchestrator._episode.stops import EpisodeOver, Fault, Stop
from orchestrator._packs.format.sandbox import Shell as ShellSettings
from orchestrator._sandbox.container import ShellContainer
from orchestrator._sandbox.shell import Command, CommandResult

from ..relay.serving import Relay, relay_for

_START_SECONDS = 600
# Hooks may look for their folder in its usual place. A workspace must not gain a link.
_LINK = """
link=$HOME/{folder}
[[ $PWD != / && $link == "$PWD"/* ]] || (mkdir -p "$(dirname "$link")" && ln -sT {home} "$link")
"""


async def play_program(
    program: Program, set_up: SetUp, container: ShellContainer, dialogue: Dialogue
) -> None:
    episode = dialogue.episode
    async with relay_for(episode, container, trusted=bool(program.package)) as relay:
        runner = _ProgramRunner(program, container, dialogue, relay)
        with episode.clock.paused():
            if not episode.workspace:
                await episode.watch(container)
            await runner.prepare(set_up)
        episode.activity.played_by_program()
        await runner.run(program.command)
        while program.resume and (message := await dialogue.answer()) is not None:
            await runner.hand_over(message)
            await runner.run(program.resume)


class _ProgramRunner:
    """Runs a program's commands in one container, and says what their endings mean."""

    def __init__(
        self, program: Program, container: ShellContainer, dialogue: Dialogue, relay: Relay
    ) -> None:
        self._program, self._shell, self._relay = program, container.shell, relay
        self._episode = dialogue.episode
        self._goal = as_goal(dialogue.handover.past, dialogue.opening)
        self._variables = program.variables(get_model().name, self._episode.pack)
        self._half = (self._episode.pack.file.shell or ShellSettings()).output_bytes // 2
        self._start_seconds = 0.0

    async def prepare(self, set_up: SetUp) -> None:
        texts = {
            "goal.txt": self._goal,
            "instructions.txt": self._episode.instructions,
            **{f"files/{name}": text for name, text in self._program.files.items()},
        }
        files = {n: File(t.encode(), executable=t.startswith("#!")) for n, t in texts.items()}
        files |= {f"home/{n}": File(f.data, executable=f.executable) for n, f in set_up.items()}
        files |= _message_file(self._goal)
        put = await self._episode.guarded(put_files(self._shell, files, FOLDER))
        self._require(put, "the program's files could not be written")
        script = f"mkdir -p {HOME}"
        if set_up and (settings := self._program.settings):
            script += _LINK.format(folder=settings.folder, home=HOME)
        await self._episode.guarded(self._shell.run(self._command(script, _START_SECONDS)))
        if setup := self._program.setup:
            ran = await self._episode.guarded(self._shell.run(self._command(setup, _START_SECONDS)))
            self._require(ran, "the program's setup failed")

    async def hand_over(self, message: str) -> None:
        with self._episode.clock.paused():
            work = put_files(self._shell, _message_file(message), FOLDER)
            put = await self._episode.guarded(work, agents_code=True)
        if put and put.exit_code:
            said = put.stdout.decode(errors="replace")[-500:]
            self._episode.stop(Stop.AGENT_CRASH, f"It left no way to hand it a message: {said}")
        if self._episode.ending:
            raise EpisodeOver
        self._episode.clock.spend(-self._start_seconds)  # It has to start again.

    async def run(self, script: str) -> None:
        episode = self._episode
        outcome: dict[str, Any] = {"error": "The program was stopped.", "error_kind": "interrupted"}
        try:
            ran = await self._run_to_its_end(replace(self._command(script, None), watched=True))
            output = ran.merged_text(self._half)
            outcome = {"result": {"exit_code": ran.exit_code, "output": output}}
        finally:
            with anyio.CancelScope(shield=True):
                await self._relay.settle(is_final=not episode.task.user)
            episode.recorder.called(tool="program:exit", args={}, actor="agent", **outcome)
        detail = f"exit code {ran.exit_code}: {output[-1000:]}"
        if self._program.package and not self._relay.replies:
            episode.stop(
                Stop.PROGRAM_FAULT, f"it ended before the model had replied, with {detail}"
            )
        elif ran.exit_code:
            await self._relay.crashed(detail)

    async def _run_to_its_end(self, command: Command) -> CommandResult:
        running = asyncio.ensure_future(self._shell.run(command))
        try:
            if self._program.package and not self._relay.replies:
                await self._episode.guarded(self._await_start(running))
            ran = await self._episode.guarded(running, agents_code=True)
        finally:
            running.cancel()
            with anyio.CancelScope(shield=True):
                await asyncio.gather(running, return_exceptions=True)
        if ran is None:
            raise EpisodeOver
        return ran

    async def _await_start(self, running: asyncio.Future[CommandResult]) -> None:
        """Until it first asks the model, neither its time nor its failure is the agent's."""
        began = time.monotonic()
        asking: asyncio.Future[Any] = asyncio.ensure_future(self._relay.first_request())
        try:
            with self._episode.clock.paused():
                done, _ = await asyncio.wait(
                    [running, asking], timeout=_START_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
        finally:
            asking.cancel()
        if not done:
            raise Fault(Stop.PROGRAM_FAULT, f"it did not ask the model in {_START_SECONDS} s")
        if asking not in done:
            running.result()
            return
        self._start_seconds = time.monotonic() - began

    def _command(self, script: str, seconds: float | None) -> Command:
        argv, half = ["bash", "-c", "--", script], self._half
        return Command(argv, env=self._variables, seconds=seconds, merge=True, head=half, tail=half)

    def _require(self, ran: CommandResult | None, failure: str) -> None:
        if ran is None:
            raise EpisodeOver
        require_success(ran, failure, Stop.PROGRAM_FAULT)


def _message_file(text: str) -> dict[str, File]:
    """Programs refuse an empty message."""
    return {"message.txt": File((text if text.strip() else "(No message.)").encode())}
