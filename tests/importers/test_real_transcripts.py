"""Real models' conversations, played whole, against the verdicts that τ²-bench gave them."""

import json

from tests.support.cli import orchestrate, results, shared, trace, write_lines
from tests.support.real_transcripts import script_line, transcripts

RETAIL = shared("tau2/retail")
CHANGED_SINCE = ("12", "18")
"""Tasks whose gold actions are no longer those that the conversations were scored by."""


def test_real_conversations_get_the_verdicts_that_they_had(tmp_path):
    unchanged = [one for one in transcripts("retail") if one.evidence.task_id not in CHANGED_SINCE]
    played = [one for one in unchanged if not one.db_match] + unchanged[::8]
    played = {script_line(one)["case"]: one for one in played}
    assert {one.db_match for one in played.values()} == {True, False}
    pack, run = tmp_path / "pack", tmp_path / "run"
    script = write_lines(tmp_path / "script.jsonl", map(script_line, played.values()))
    orchestrate("import", "tau2", RETAIL, "--out", pack)
    orchestrate("eval", pack, "--script", script, "--runtime", "process", "--out", run)

    found = results(run, by="case")
    assert found.keys() == played.keys()
    for case, one in played.items():
        assert found[case]["scores"]["db_match"] is one.db_match, case
        # So what other tests measure in-process is what a user's run would hold.
        assert [line["diff"] for line in trace(run, found[case])] == [
            line.diff for line in one.evidence.trace
        ]
        stored = json.loads(
            (run / f"episodes/{found[case]['episode_id']}/evidence.json").read_text()
        )
        assert [(said["role"], said["text"]) for said in stored["conversation"][1:]] == [
            (said.role, said.text) for said in one.evidence.conversation[1:] if said.text
        ]
