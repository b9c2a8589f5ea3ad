"""Runs an agent program in the episode's container, behind the relay."""

from typing import Any

from inspect_ai.solver import TaskState

from orchestrate_scorers.workspace import File
from orchestrator._episode.dialogue import Dialogue
from orchestrator._episode.episode import Episode
from orchestrator._episode.program import FOLDER, VARIABLES, Program
from orchestrator._episode.shell.workspace import put_files
from orchestrator._episode.stops import EpisodeOver, Fault, Stop
from orchestrator._sandbox.shell import Command

from ..relay.serving import Relay, relay_for
from ..sandbox.episode_sandbox import EpisodeShell


async def play_program(program: Program, dialogue: Dialogue, state: TaskState) -> None:
    episode = dialogue.episode
    assert episode.workspace
    with episode.clock.paused():
        await _prepare_container(program, dialogue)
    episode.activity.played_by_program()
    async with relay_for(episode, episode.workspace.container, trusted=False) as relay:
        await _run(program, episode, relay)


async def _prepare_container(program: Program, dialogue: Dialogue) -> None:
    assert dialogue.episode.workspace
    shell = dialogue.episode.workspace.container.shell
    texts = {
        "goal.txt": dialogue.opening,
        "instructions.txt": dialogue.episode.instructions,
        **{f"files/{name}": text for name, text in program.files.items()},
    }
    files = {
        name: File(text.encode(), executable=text.startswith("#!")) for name, text in texts.items()
    }
    put = await dialogue.episode.guarded(put_files(shell, files, FOLDER))
    if put and put.exit_code:
        said = put.stdout.decode(errors="replace")[-500:]
        raise Fault(Stop.ENGINE_FAULT, f"the program's files could not be written: {said}")


async def _run(program: Program, episode: Episode, relay: Relay) -> None:
    assert episode.pack.file.shell
    half = episode.pack.file.shell.output_bytes // 2
    command = Command(
        ["bash", "-c", "--", program.command],
        env={**program.env, **VARIABLES},
        seconds=None,
        merge=True,
        head=half,
        tail=half,
    )
    outcome: dict[str, Any] = {"error": "The program was stopped.", "error_kind": "interrupted"}
    try:
        ran = await episode.guarded(EpisodeShell(episode).run(command), agents_code=True)
        if ran is None:
            raise EpisodeOver
        gap = ""
        if ran.omitted[0]:
            gap = f"\n[{ran.omitted[0]:,} bytes of output are left out]\n"
        output = (ran.stdout[:half] + gap.encode() + ran.stdout[half:]).decode(errors="replace")
        outcome = {"result": {"exit_code": ran.exit_code, "output": output}}
    finally:
        await relay.settle(is_final=True)
        episode.recorder.called(tool="program:exit", args={}, actor="agent", **outcome)
    if ran.exit_code:
        episode.stop(Stop.AGENT_CRASH, f"exit code {ran.exit_code}: {output[-1000:]}")
