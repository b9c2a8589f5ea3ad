"""Scripts a model for the real coding agents, in the tools that each of them offers it."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from .cli import lines, orchestrate
from .model_runs import Run
from .model_server import Call, ModelServer, Reply, call, free_form_call

CHAT_ONLY = "openai-api/local/tiny"


@dataclass(frozen=True)
class CodingAgent:
    name: str
    model: str
    command: Callable[[str], Call]
    last_reply: Reply

    def playing(self, *commands):
        return [*([self.command(command)] for command in commands), self.last_reply]


def in_code_mode(tool, arguments):
    return free_form_call("exec", f"text(await tools.{tool}({json.dumps(arguments)}))", "functions")


CLAUDE_CODE = CodingAgent(
    "claude-code",
    "anthropic/claude-opus-5-6",
    lambda command: call("Bash", command=command),
    Reply("Done."),
)
CODEX = CodingAgent(
    "codex",
    "openai/gpt-6.1-sol",
    lambda command: in_code_mode("exec_command", {"cmd": command}),
    Reply("Done."),
)
MINI = CodingAgent(
    "mini-swe-agent",
    CHAT_ONLY,
    lambda command: call("bash", command=command),
    Reply("Done.", [Call("bash", '{"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}')]),
)


def scripted(scripts):
    """Each script is a list of replies, under some text of its conversation's first message."""

    def respond(request):
        opening = "\n".join(request.texts("user"))
        script = next(script for mark, script in scripts.items() if mark in opening)
        return script[min(request.turn, len(script) - 1)]

    return respond


def play(pack, agent, respond, out, *flags, model=None, expect=0):
    with ModelServer(respond) as server:
        done = orchestrate(
            *("eval", pack, "--agent", agent.name, "--out", out, "--attempts", 1),
            *(*server.flags(model or agent.model), "--workers", 1, *flags),
            env=server.env,
            expect=expect,
            seconds=1100,  # The first run fetches the agent, and builds its layer.
        )
    return Run(out, server, done.stdout + done.stderr)


def writing(path, content):
    return f"printf %s {shlex.quote(content)} > {path}"


def solution(task):
    """A shell task's reference, as one command."""
    steps = [step for step in task.reference if step.tool]
    return "\n".join(s.args["command"] if s.tool == "bash" else writing(**s.args) for s in steps)


def activity(run, task):
    return lines(run.folder / "episodes" / run[task]["episode_id"] / "activity.jsonl")
