"""How often `why` names the step of a planted mistake, and how many real failures it explains."""

import collections
import json
import shutil

import pytest

from tests.support import real_transcripts
from tests.support.cli import orchestrate
from tests.support.planted_mistakes import PACKS, measure


@pytest.mark.parametrize(("pack", "share"), [("telecom", 0.4), ("code-review", 0.08)])
def test_a_sample_of_planted_mistakes(pack, share, tmp_path):
    outcomes = [outcome for _, outcome, *_ in measure(tmp_path, pack, 0, share)]
    assert set(outcomes) == {"right"}


@pytest.mark.slow
@pytest.mark.timeout(7200)
def test_planted_mistakes_in_every_pack(tmp_path):
    rows = [row for pack, each in PACKS.items() for row in measure(tmp_path, pack, 1, each)]
    outcomes = collections.Counter(outcome for _, outcome, *_ in rows)
    assert outcomes["right"] >= 0.9 * len(rows) > 300
    assert outcomes["wrong"] <= 0.02 * len(rows)


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_most_real_failures_are_explained(tmp_path):
    printed = []
    for domain in real_transcripts.DOMAINS:
        for file in real_transcripts.files_of(domain):
            run = shutil.copytree(real_transcripts.played(file), tmp_path / file.stem)
            printed.append(json.loads(orchestrate("why", run, "--json", seconds=3000).stdout))
    assert sum(one["explained"] for one in printed) >= 0.7 * sum(one["failures"] for one in printed)
