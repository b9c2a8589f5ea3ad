"""Runs an agent program in the episode's container, behind Inspect's agent bridge."""

import contextlib
from typing import Any

from inspect_ai.agent import AgentState, sandbox_agent_bridge
from inspect_ai.solver import TaskState

from orchestrate_scorers.workspace import File
from orchestrator._episode.dialogue import Dialogue
from orchestrator._episode.episode import Episode
from orchestrator._episode.program import FOLDER, PORT, VARIABLES, Program
from orchestrator._episode.shell.workspace import put_files
from orchestrator._episode.stops import EpisodeOver, Fault, Stop
from orchestrator._sandbox.shell import Command

from ..sandbox.episode_sandbox import Binding, EpisodeShell, bind_sandbox
from .relay import Relay

_AWAIT_PROXY = f"until : </dev/tcp/127.0.0.1/{PORT}; do sleep 0.25; done 2>/dev/null"


async def play_program(program: Program, dialogue: Dialogue, state: TaskState) -> None:
    episode = dialogue.episode
    relay = Relay(episode)
    seen = AgentState(messages=state.messages)
    # The only remote process is the proxy, which is polled just to learn of its death.
    bind_sandbox(Binding(episode, poll_pause=10))
    started = False
    try:
        async with contextlib.AsyncExitStack() as stack:
            with episode.clock.paused():
                await stack.enter_async_context(
                    sandbox_agent_bridge(seen, model="inspect", filter=relay.answer, port=PORT)
                )
                await _prepare_container(program, dialogue)
            started = True
            await _run(program, episode, relay)
    except Exception as error:
        if started or episode.ending:
            raise
        raise Fault(Stop.ENGINE_FAULT, f"the model relay did not start: {error}") from error
    finally:
        state.messages, state.output = seen.messages, seen.output


async def _prepare_container(program: Program, dialogue: Dialogue) -> None:
    shell = EpisodeShell(dialogue.episode)
    texts = {
        "goal.txt": dialogue.opening,
        "instructions.txt": dialogue.episode.instructions,
        **{f"files/{name}": text for name, text in program.files.items()},
    }
    files = {
        name: File(text.encode(), executable=text.startswith("#!")) for name, text in texts.items()
    }
    put = await put_files(shell, files, FOLDER)
    if put.exit_code:
        raise OSError(put.stdout.decode(errors="replace")[-500:])
    waited = await shell.run(Command(["bash", "-c", _AWAIT_PROXY], seconds=600))
    if waited.exit_code:
        raise TimeoutError("its proxy never listened")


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
        relay.trace_calls([])
        episode.recorder.called(tool="program:exit", args={}, actor="agent", **outcome)
    if ran.exit_code:
        episode.stop(Stop.AGENT_CRASH, f"exit code {ran.exit_code}: {output[-1000:]}")
