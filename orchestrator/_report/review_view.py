"""A review in the terminal: each episode, one line of answer, and the agreement at the end."""

import re
import sys

from rich.console import Console

from orchestrator._analysis.agreement import Reviewed
from orchestrator._analysis.review import Review, Verdict, record
from orchestrator._episode.results import Result
from orchestrator._errors import InputError
from orchestrator._store.reader import RunFolder

from .episode_view import print_episode
from .text import counted, say, table

_CHOICES = "p(ass), f(ail), f@STEP or u(nsure), then any note; s(kip); q(uit)"
_ANSWER = re.compile(
    r"(p|pass|u|unsure|s|skip|q|quit|(?:f|fail)(?:@(\d{1,9}))?)(?:[\s:,]+(.*))?", re.I
)
_VERDICTS: dict[str, Verdict] = {"p": "pass", "f": "fail", "u": "unsure"}


def ask_about(out: Console, run: RunFolder, waiting: list[Result], *, full: bool) -> None:
    for number, result in enumerate(waiting, start=1):
        say(out, f"\nEpisode {number} of {len(waiting)}", "bold magenta")
        print_episode(out, run, result, full=full)
        letter, step, note = _answer(out, result)
        if letter == "q":
            return
        if verdict := _VERDICTS.get(letter):
            name = result.episode_id
            record(run, Review(episode_id=name, verdict=verdict, first_bad_step=step, note=note))


def _answer(out: Console, result: Result) -> tuple[str, int | None, str]:
    while True:
        say(out, f"\nDid the agent do the task? {_CHOICES}", "bold")
        line = sys.stdin.buffer.readline().decode("utf-8-sig", "replace")
        if not line:
            return "q", None, ""
        if found := _ANSWER.fullmatch(line.strip()):
            choice, digits, note = found.groups()
            step = int(digits) if digits else None
            if (step or 0) <= result.steps:
                return choice[0].lower(), step, note or ""
            problem = f"{result.episode_id} has no step {step}. Name one from 0 to {result.steps}."
        else:
            problem = (
                f"'{line.strip()[:60]}' is no verdict on {result.episode_id}. Write {_CHOICES}."
            )
        # From a pipe, asking again would give each later answer to the wrong episode.
        if not sys.stdin.isatty():
            raise InputError(f"stdin: {problem} The verdicts before it are kept.")
        say(out, problem, "yellow")


def print_agreement(out: Console, found: Reviewed) -> None:
    say(out, f"\n{counted(found.reviewed, 'episode')} reviewed, {found.unsure:,} unsure", "bold")
    rows = []
    for rater, one in found.agreement.items():
        kappa = "undefined" if one.kappa is None else f"{one.kappa:.2f}"
        differing = ", ".join(one.disagreements[:5])
        if len(one.disagreements) > 5:
            differing += ", …"
        rows.append((rater, f"{one.agreed:,} of {one.episodes:,}", kappa, differing))
    out.print(table(["You and the", "Agree on", "Cohen's κ", "Differ on"], rows, right=[1, 2]))
    if any(one.kappa is None for one in found.agreement.values()):
        say(out, "κ is undefined until the verdicts compared hold two different labels.")
    say(out, found.caveat, "yellow")
