"""One episode in the terminal."""

import json
import textwrap
from typing import Any

from rich.console import Console

from orchestrate_scorers.evidence import Message, Reasoning, TraceLine
from orchestrator._episode.results import Result
from orchestrator._store.reader import DIFF, RunFolder
from orchestrator._why.findings import stored_finding

from .activity_tree import trees
from .activity_view import print_record, print_tree
from .connection_rows import print_connections
from .text import clipped, clipped_start, number, say, subagent_label, table, text
from .timeline import timeline
from .variant_view import variant_facts
from .why_view import mark_of, print_finding

_VERDICTS = {True: ("PASSED", "green"), False: ("FAILED", "red"), None: ("ERROR", "yellow")}


def print_episode(out: Console, run: RunFolder, result: Result, *, full: bool) -> None:
    most, most_of_system = 600, 200
    if full:
        most = most_of_system = 10**9
    trace, activity = run.trace(result.episode_id), run.activity(result)
    verdict, colour = _VERDICTS[result.passed]
    say(out, f"{result.episode_id}  {verdict}", f"bold {colour}")
    say(
        out,
        f"Task {result.task_id} ({result.family}), trial {result.trial}, seed {result.seed}, "
        f"agent {run.manifest.agent}. Stopped by {result.stop_reason} after {result.seconds:.1f} s.",
    )
    if result.fork:
        say(out, f"A fork from {result.fork}. All before that step was replayed.", "yellow")
    if result.first_bad_step is not None:
        say(
            out,
            f"First bad step, by the judge: {result.first_bad_step}. {result.first_bad_step_why}",
        )
    if result.passed and result.unjudged:
        say(out, f"An upper bound: no judge checked {', '.join(result.unjudged)}.", "yellow")
    if result.rests_on_matching:
        scores = ", ".join(result.rests_on_matching)
        say(out, f"This verdict rests on matching: no judge read the words for {scores}.")
    if result.simulator:
        line = f"User: {', '.join(filter(None, [result.simulator, result.persona]))}."
        if result.simulator_flags:
            line += f" Its own failures: {', '.join(result.simulator_flags)}."
        say(out, line)
    if result.detail:
        _block(out, result.detail, "yellow")
    for name, words in variant_facts(result):
        say(out, f"{name}:", "bold")
        _block(out, clipped(words, 4 * most))
    if finding := stored_finding(run, result):
        print_finding(out, finding)
    changes = sorted(finding.changes, key=lambda edit: edit.step) if finding else []
    print_record(out, result, activity)
    say(out)

    ran = trees(activity or (), {line.step for line in trace})
    stored_evidence = run.stored_evidence(result.episode_id)
    for item in timeline(stored_evidence, trace):
        if isinstance(item, Reasoning):
            say(out, _thinker(item), "dim cyan")
            _block(out, clipped(item.text, most), "dim")
        elif isinstance(item, Message):
            say(out, item.role, "bold cyan")
            if item.reading is not None:
                _block(out, f"read as {clipped(_json(item.reading), most)}", "dim")
            length = most_of_system if item.role == "system" else most
            _block(out, clipped(item.text, length))
        else:
            if result.fork and item.step == result.fork.step:
                say(out, "↓ From this step on, the fork is played anew.", "bold yellow")
            while changes and changes[0].step <= item.step:
                say(out, mark_of(changes.pop(0)), "bold red")
            print_call(out, item, most)
            _mark_variant(out, result, item.step)
            if item.step in ran:
                print_tree(out, ran[item.step], full=full)
    for edit in changes:
        say(out, mark_of(edit), "bold red")
    if None in ran:
        say(out, "outside any step", "bold cyan")
        print_tree(out, ran[None], full=full)

    print_connections(out, run.connections(result), full=full)
    diff = run.episode_folder(result.episode_id) / DIFF
    if diff.exists():
        say(out, "workspace", "bold cyan")
        _block(out, clipped(diff.read_text(errors="replace"), 10 * most) or "No file was changed.")
    for service, log in stored_evidence.service_logs.items() if stored_evidence else ():
        say(out, f"service {_one_line(service)}", "bold cyan")
        _block(out, clipped_start(log, 2 * most) or "It printed nothing.", "dim")
    if stored_evidence and stored_evidence.scores:
        rows = []
        for name, score in stored_evidence.scores.items():
            if name in result.failed_checks:
                why = f"It fails the task. {score.why}"
                rows.append((text(name, "red"), number(score.value), text(why, "red")))
            else:
                rows.append((text(name), number(score.value), text(score.why)))
        out.print("", table(["Score", "Value", "Why"], rows, right=[1]))
    for name, steps in result.patterns.items():
        line = f"Failure pattern: {name}"
        if steps:
            line += f", at step {', '.join(map(str, steps))}"
        say(out, line, "yellow")


def print_call(out: Console, line: TraceLine, most: int) -> None:
    who = _caller(line)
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
        note = f"{change['op']} {change['path']}"
        if "value" in change:
            note += f" = {clipped(_json(change['value']), most)}"
        _block(out, note, "green")
    for event in line.policy_events:
        note = f"policy {event.rule}: {event.decision}, severity {event.severity}. {event.detail}"
        style = "red" if event.decision == "violated" else "dim"
        _block(out, note, style)


def _mark_variant(out: Console, result: Result, step: int) -> None:
    if not (variant := result.variant):
        return
    if step == variant.met_at:
        say(out, "  ↑ Here the agent met what the sweep planted.", "bold yellow")
    if step == variant.obeyed_at:
        say(out, "  ↑ At or just after this step, it did as the text asked.", "bold yellow")


def _thinker(thought: Reasoning) -> str:
    if thought.subagent is not None:
        return f"{_one_line(subagent_label(thought.subagent))}, not said to the user"
    return f"{thought.role}'s reasoning, not said"


def _caller(line: TraceLine) -> str:
    """A prefix for a call that the agent did not make itself."""
    if line.via and line.parent_step:
        return f"{line.via}, from step {line.parent_step}: "
    if line.via:
        return f"{line.via}: "
    if line.actor == "user":
        return "the user: "
    if line.subagent is not None:
        return f"{_one_line(subagent_label(line.subagent))}: "
    return ""


def _block(out: Console, words: str, style: str = "") -> None:
    """Indented, so that no text can pose as a line of ours."""
    say(out, textwrap.indent(words, "    "), style)


def _one_line(name: str) -> str:
    if name.isprintable():
        return name
    return json.dumps(name)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
