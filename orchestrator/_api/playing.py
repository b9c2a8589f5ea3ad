"""A person in the agent's seat, in a terminal or through a pipe."""

import json
import os
import sys
import textwrap
from pathlib import Path
from typing import Any

from orchestrator._episode.plain_values import plain_text
from orchestrator._errors import InputError, suggest
from orchestrator._files import append_line
from orchestrator._packs.foreign_schemas import simplified
from orchestrator._report.episode_view import print_call
from orchestrator._report.text import console, number, say, table

from .driven import DrivenEpisode, Observation
from .driver import Driver
from .typed_steps import COMMANDS, complete_on_tab, read_arguments

_HELP = """\
TOOL name=value ...   Call a tool. Tab completes. A JSON object works too.
/say WORDS            Speak to the user. Where there is none, this is your final answer.
/tools [TOOL]         List the tools, or describe one.
/instructions         Read the instructions again.
/done                 End the episode and score it. So does Ctrl-D.
/quit                 Leave, with no score and nothing saved."""

_NO_HURRY = 10**7
_MOST_SHOWN = 20_000


class _Quit(Exception):
    """The person left, and wants no score."""


def play(
    pack: str,
    task_id: str,
    seed: int,
    runtime: str,
    out: Path | None,
    save: Path | None,
    **sandbox: Any,
) -> None:
    if save:
        _require_writable(save)
    driver = Driver(pack, runtime, agent="person", time_limit=_NO_HURRY, **sandbox)
    try:
        if out:
            driver.record_in(out)
        prompt = _Prompt(driver.begin(task_id, seed))
        prompt.run()
        if save:
            append_line(save, json.dumps({"task_id": task_id, "seed": seed, "steps": prompt.steps}))
            say(console(stderr=True), f"Saved the steps. Play them with eval --script {save}")
    except _Quit:
        pass
    finally:
        driver.close(score=False)


class _Prompt:
    """Reads typed lines, and shows what each one did."""

    def __init__(self, episode: DrivenEpisode) -> None:
        self.steps: list[dict[str, Any]] = []
        self._episode, self._opening = episode, episode.opening()
        self._schemas = {
            tool["name"]: simplified(tool["parameters"]) for tool in self._opening.tools
        }
        self._out = console()
        self._calls_shown = 0

    def run(self) -> None:
        if typed := sys.stdin.isatty():
            complete_on_tab(self._schemas)
        self._message("system", self._opening.instructions)
        self._message("user", self._opening.goal)
        say(self._out, f"Tools: {', '.join(self._schemas)}. Type /help for the rest.", "dim")
        count = 0
        while not self._episode.over.done():
            count += 1
            try:
                line = plain_text(input("> " if typed else "")).strip()
            except EOFError:
                break
            try:
                self._obey(line)
            except InputError as slip:
                if not typed:  # Going on would score steps other than those that were meant.
                    raise InputError(f"stdin, line {count}: {slip}") from None
                say(self._out, slip, "yellow")
        self._print_scores()

    def _obey(self, line: str) -> None:
        if not line or line.startswith("#"):
            return
        word, rest = [*line.split(maxsplit=1), ""][:2]
        if word == "/say":
            self.steps.append({"say": rest})
            reply = self._shown(self._episode.say(rest))
            self._message("user", reply.text)
        elif word == "/tools":
            self._describe(rest)
        elif word == "/instructions":
            self._message("system", self._opening.instructions)
        elif word == "/help":
            say(self._out, _HELP)
        elif word == "/done":
            self._episode.finish()
        elif word == "/quit":
            raise _Quit
        elif word.startswith("/"):
            raise InputError(f"There is no command {word}. {suggest(word, COMMANDS)}")
        else:
            args = read_arguments(rest, self._schema(word))
            self.steps.append({"tool": word, "args": args})
            self._shown(self._episode.call(word, args))

    def _schema(self, tool: str) -> dict[str, Any]:
        if tool not in self._schemas:
            fix = suggest(tool, self._schemas)
            raise InputError(f"There is no tool {tool}. {fix} To speak, write /say WORDS.")
        return dict(self._schemas[tool])

    def _shown(self, observation: Observation) -> Observation:
        """Prints the user's calls and a command's requests too."""
        for line in self._episode.trace[self._calls_shown :]:
            print_call(self._out, line, _MOST_SHOWN)
            self._calls_shown += 1
        return observation

    def _describe(self, name: str) -> None:
        if name:
            self._schema(name)
        for tool in self._opening.tools:
            if name in ("", tool["name"]):
                parameters = tool["parameters"].get("properties", {})
                lines = [f"{key}: {json.dumps(value)}" for key, value in parameters.items() if name]
                heading = " ".join([tool["name"], *(f"{key}=" for key in parameters)])
                self._message(heading, "\n".join([tool["description"], *lines]))

    def _message(self, heading: str, words: str) -> None:
        if words:
            say(self._out, heading, "bold cyan")
            say(self._out, textwrap.indent(words, "    "))

    def _print_scores(self) -> None:
        result, stored_evidence = self._episode.finish(), self._episode.finished().stored_evidence
        assert stored_evidence
        verdict, colour = ("PASSED", "green") if result.passed else ("FAILED", "red")
        say(self._out, f"\n{verdict}  Stopped by {result.stop_reason}.", f"bold {colour}")
        if result.passed and result.unjudged:
            unjudged = ", ".join(result.unjudged)
            say(self._out, f"An upper bound: no judge checked {unjudged}.", "yellow")
        rows = []
        for name, score in stored_evidence.scores.items():
            note = "fails the task" if name in result.failed_checks else ""
            rows.append((name, number(score.value), note, score.why))
        self._out.print(table(["Score", "Value", "", "Why"], rows, right=[1]))


def _require_writable(file: Path) -> None:
    """Checked first, so that nobody plays an episode only to lose it."""
    if file.exists():
        writable = file.is_file() and os.access(file, os.W_OK)
    else:
        writable = file.parent.is_dir() and os.access(file.parent, os.W_OK)
    if not writable:
        raise InputError(f"--save {file}: cannot be written. Name a file in a folder that exists.")
