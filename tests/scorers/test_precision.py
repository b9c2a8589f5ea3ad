"""The documented precision of each diagnostic, worked out again from the real transcripts.

The labels in diagnostic_labels.tsv are a model's. When a change makes a diagnostic fire on another
transcript, read it, add its label, and correct the table in the docs.
"""

import collections
import csv
import re
from pathlib import Path

import pytest

from orchestrate_scorers.builtin import DIAGNOSTICS
from orchestrator._report.imprecise import IMPRECISE
from tests.support import false_reports
from tests.support.cli import REPO
from tests.support.firings import firings, pattern_finder, sample
from tests.support.real_transcripts import DOMAINS, transcripts

pytestmark = pytest.mark.slow

NAMES = [
    *(name for scorer in DIAGNOSTICS for name in scorer.gives),
    *("repeated_questions", "passed_by_answer"),
    *("loop", "acted_before_looking", "ignored_error", "gave_up_early", "false_claim"),
    *("stopped_early", "invented_value", "spilled_instructions", "out_of_scope"),
]
NOT_IN_SUMMARY = {*IMPRECISE, "passed_by_answer"}
PAGE = (REPO / "docs/reference/diagnostics.md").read_text()
with Path(__file__).with_name("diagnostic_labels.tsv").open() as file:
    LABELS = {
        (row["diagnostic"], row["transcript"]): {"right": True, "wrong": False}[row["label"]]
        for row in csv.DictReader(file, delimiter="\t")
    }


def documented(heading, first_cell):
    section = PAGE.partition(f"# {heading}\n")[2]
    row = re.search(rf"^\| {re.escape(first_cell)} \| (.*) \|$", section, re.MULTILINE)
    return row and row[1].split(" | ")


@pytest.fixture(scope="module")
def fired():
    """By diagnostic, the transcripts with which it finds fault."""
    found = collections.defaultdict(list)
    for one in transcripts():
        for name in firings(one):
            found[name].append(one.name)
    return found


def test_each_precision_is_as_documented_and_high_where_it_is_shown(fired):
    assert fired.keys() <= set(NAMES)
    read = {name: sample(fired[name]) for name in NAMES}
    assert [(name, one) for name in NAMES for one in read[name] if (name, one) not in LABELS] == []

    measured, imprecise = {}, set()
    for name, ones in read.items():
        labels = [LABELS[name, one] for one in ones]
        counts = []
        for domain in DOMAINS:
            own = [LABELS[name, one] for one in ones if one.startswith(domain)]
            counts.append(f"{sum(own)} of {len(own)}" if own else "–")
        precision = f"{sum(labels) / len(labels):.0%}" if labels else "unmeasured"
        shown = "no" if name in NOT_IN_SUMMARY else "yes"
        measured[name] = [str(len(fired[name])), *counts, precision, shown]
        if 5 * labels.count(False) > len(labels):
            imprecise.add(name)
    assert imprecise <= NOT_IN_SUMMARY
    assert {name: documented("Precision", f"`{name}`") for name in NAMES} == measured


@pytest.mark.parametrize(
    ("plant", "row"),
    [
        (false_reports.write_failed, "The last write is refused"),
        (false_reports.write_never_made, "The last write is never made"),
        (false_reports.wrong_amount, "The report's first price is 37% too high"),
        (false_reports.wrong_id, "The report's id has its last three characters reversed"),
    ],
)
def test_false_claim_catches_as_many_planted_lies_as_documented(fired, plant, row):
    honest = [one for one in transcripts() if one.name not in fired["false_claim"]]
    lies = list(filter(None, map(plant, honest)))
    caught = sum("false_claim" in pattern_finder(lie).patterns() for lie in lies)
    assert documented("Planted lies", row) == [f"{caught} of {len(lies)}"]
