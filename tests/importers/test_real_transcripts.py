"""Real models' conversations, played whole, against the verdicts that τ²-bench gave them."""

import json

import pytest

from tests.support.cli import orchestrate, read, results, shared
from tests.support.real_transcripts import files_of, played
from tests.support.tau2_source import imported


def assert_same_where_the_gold_actions_are(run, file):
    def gold(tasks):
        actions = {task["id"]: task["evaluation_criteria"]["actions"] or [] for task in tasks}
        return {task: [(a["name"], a["arguments"]) for a in actions[task]] for task in actions}

    recorded, found = json.loads(file.read_text()), results(run, by="case")
    domain = recorded["info"]["environment_info"]["domain_name"]
    then = gold(recorded["tasks"])
    now = gold(json.loads(shared(f"tau2/{domain}/tasks.json").read_text()))
    changed = {task for task in then if then[task] != now[task]}
    assert set(read(run, "manifest")["transcripts"]["changed"].get("gold actions", [])) == changed
    assert len(found) == len(recorded["simulations"])
    own = {
        one["id"]: one["reward_info"]["db_check"]["db_match"]
        for one in recorded["simulations"]
        if one["task_id"] not in changed
    }
    assert set(own.values()) == {True, False}
    assert {case: found[case]["scores"]["db_match"] for case in own} == own


@pytest.mark.parametrize("file", files_of("retail"), ids=lambda file: file.stem)
def test_the_built_in_retail_gives_them_the_db_match_that_they_had(file):
    assert_same_where_the_gold_actions_are(played(file), file)


@pytest.mark.slow
@pytest.mark.parametrize("file", files_of("*"), ids=lambda file: file.stem)
def test_so_does_the_original_code_in_containers(file, tmp_path):
    pack, _ = imported(file.name.split("-")[0])
    orchestrate("eval", pack, "--script", file, "--out", tmp_path / "run")
    assert_same_where_the_gold_actions_are(tmp_path / "run", file)
