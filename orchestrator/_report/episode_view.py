"""One episode in the terminal."""

import json
import textwrap
from typing import Any

from rich.console import Console

from orchestrate_scorers.evidence import Message, TraceLine, in_order
from orchestrator._episode.results import Result
from orchestrator._store.reader import DIFF, RunFolder

from .text import clipped, number, say, table, text


def print_episode(out: Console, run: RunFolder, result: Result, *, full: bool) -> None:
    most = 10**9 if full else 600
    verdict, colour = {
        True: ("PASSED", "green"),
        False: ("FAILED", "red"),
        None: ("ERROR", "yellow"),
    }[result.passed]
    say(out, f"{result.episode_id}  {verdict}", f"bold {colour}")
    say(
        out,
        f"Task {result.task_id} ({result.family}), trial {result.trial}, seed {result.seed}, "
        f"agent {run.manifest.agent}. Stopped by {result.stop_reason} after {result.seconds:.1f} s.",
    )
    if result.first_bad_step is not None:
        say(
            out,
            f"First bad step, by the judge: {result.first_bad_step}. {result.first_bad_step_why}",
        )
    if result.passed and result.unjudged:
        say(out, f"An upper bound: no judge checked {', '.join(result.unjudged)}.", "yellow")
    if result.simulator:
        flags = f" Its own failures: {', '.join(result.simulator_flags)}." * bool(
            result.simulator_flags
        )
        say(out, f"User: {result.simulator}, {result.persona}.{flags}")
    if result.detail:
        _block(out, result.detail, "yellow")
    say(out)

    stored_evidence = run.stored_evidence(result.episode_id)
    for item in in_order(
        stored_evidence.conversation if stored_evidence else [], run.trace(result.episode_id)
    ):
        if isinstance(item, Message):
            say(out, item.role, "bold cyan")
            _block(out, clipped(item.text, most if item.role != "system" or full else 200))
        else:
            print_call(out, item, most)

    if (diff := run.episode_folder(result.episode_id) / DIFF).exists():
        say(out, "workspace", "bold cyan")
        _block(out, clipped(diff.read_text(errors="replace"), 10 * most) or "No file was changed.")
    if stored_evidence and stored_evidence.scores:
        rows = [
            (
                text(name, "red" if name in result.failed_checks else ""),
                number(score.value),
                "fails the task" if name in result.failed_checks else "",
                score.why,
            )
            for name, score in stored_evidence.scores.items()
        ]
        out.print("", table(["Score", "Value", "", "Why"], rows, right=[1]))
    for name, steps in result.patterns.items():
        where = f", at step {', '.join(map(str, steps))}" if steps else ""
        say(out, f"Failure pattern: {name}{where}", "yellow")


def print_call(out: Console, line: TraceLine, most: int) -> None:
    who = "the user: " if line.actor == "user" else ""
    if line.via:
        who = f"{line.via}, from step {line.parent_step}: " if line.parent_step else f"{line.via}: "
    say(out, f"{line.step}. {who}{_one_line(line.tool)} {clipped(_json(line.args), most)}", "bold")
    if line.error is None:
        _block(out, clipped(_json(line.result), most), "dim")
    else:
        _block(out, f"error: {clipped(line.error, most)}", "red")
    if line.fault:
        _block(out, f"planted fault: {line.fault}", "yellow")
    if line.crash:
        _block(out, f"the tool raised {line.crash}", "yellow")
    for change in line.diff:
        value = f" = {clipped(_json(change['value']), most)}" if "value" in change else ""
        _block(out, f"{change['op']} {change['path']}{value}", "green")
    for event in line.policy_events:
        note = f"policy {event.rule}: {event.decision}, severity {event.severity}. {event.detail}"
        _block(out, note, "red" if event.decision == "violated" else "dim")


def _block(out: Console, words: str, style: str = "") -> None:
    """Indented, so that no text can pose as a line of ours."""
    say(out, textwrap.indent(words, "    "), style)


def _one_line(name: str) -> str:
    return name if name.isprintable() else json.dumps(name)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
