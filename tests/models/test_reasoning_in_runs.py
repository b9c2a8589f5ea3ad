"""Nobody hears the agent's, the user's or the judge's reasoning, and all of it is kept."""

import json
import re

import pytest

from tests.support.cli import orchestrate, results
from tests.support.model_server import KEY, ModelServer, Reply, http_error
from tests.support.packs import write_pack
from tests.support.words_judge import NO, answers, form_in

RUBRIC = {"dimensions": {"care": {"levels": ["Bad.", "Good."]}}}
QUOTING = "It wrote </think>, and then <think>."
AGENT = {
    "says-it": f"<think>Perhaps 381, with the key {KEY}.</think>It is 391.",
    "unopened": "Perhaps 391? No.\n</think>\n\nIt is 381.",
    "unclosed": Reply("<think>It is 391, so I", finish_reason="length"),
    "overflows": http_error(400, "391 tokens too many.", "context_length_exceeded"),
    "filtered": Reply("It is 391.", finish_reason="content_filter"),
    "own-field": Reply(
        "It is 381.", edit=lambda body: body["choices"][0]["message"].update(reasoning="Or 391.")
    ),
}


def respond(request):
    if request.model == "user":
        name = re.search(r"case <(.+?)>", json.dumps(request.messages))[1]
        if request.turn:
            return "I could leave.\n</think>\nBye. ###STOP###"
        return f"<think>My PIN is 7391. ###STOP###</think>{name}"
    if request.model == "judge" and form_in(system_prompt := request.texts("system")[0]):
        # It would find the number in any reasoning that it was shown.
        given = {} if "391" in request.goal else {"told_1": NO}
        return answers(system_prompt, request.goal, **given)
    if request.model == "judge":
        nonce = re.search(r'"nonce": "(\w+)"', request.texts("system")[0])[1]

        if "unclosed" in request.goal and "Keep exactly" not in request.texts("system")[0]:
            draft = {"nonce": nonce, "care": {"reason": "So.", "steps": [0], "level": 1}}
            return Reply(f"A draft: {json.dumps(draft)} No, it", finish_reason="length")

        def verdict(level):
            return json.dumps(
                {"nonce": nonce, "care": {"reason": QUOTING, "steps": [0], "level": level}}
            )

        return f"A draft: {verdict(1)}\n</think>\nIt wrote: <think>\n{verdict('2')}"
    return AGENT[request.goal]


@pytest.fixture(scope="module", params=["model", "generate"])
def played(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reasoning")
    criteria = {"reward_basis": ["communicated", "rubric_passed"], "communicate": [391]}
    tasks = [
        {
            "id": name,
            "goal": "Give the sum.",
            "user": {"instructions": f"You are case <{name}>."},
            "criteria": {**criteria, "rubric": RUBRIC},
            "reference": [{"say": "391"}],
        }
        for name in AGENT
    ]
    with ModelServer(respond) as server:
        orchestrate(
            *("eval", write_pack(folder / "pack", tasks, scorers=[]), "--out", folder / "run"),
            *(*server.flags(), "--runtime", "process", "--agent", request.param),
            *("--user-model", "openai-api/local/user", "--judge-model", "openai-api/local/judge"),
            env=server.env,
        )
    return folder / "run", server.requests


def evidence(run, name):
    return json.loads((run / "episodes" / f"{name}.1" / "evidence.json").read_text())


def test_only_what_was_said_is_scored(played):
    found = results(played[0], by="task_id")
    assert [name for name in AGENT if found[name]["passed"]] == ["says-it"]
    assert {result["scores"]["rubric.care"] for result in found.values()} == {2}


def test_no_model_reads_anothers_reasoning(played):
    _, requests = played
    for model, others in (
        ("tiny", "7391|could leave"),
        ("user", "Perhaps"),
        ("judge", "7391|Perhaps"),
    ):
        sent = [json.dumps(request.messages) for request in requests if request.model == model]
        assert sent and not re.search(rf"\b({others})\b", " ".join(sent))


def test_each_ones_reasoning_is_in_the_evidence_marked_and_masked(played):
    stored = evidence(played[0], "says-it")
    user, agent, *_ = stored["reasoning"]
    assert (user["role"], user["text"]) == ("user", "My PIN is 7391. ###STOP###")
    assert agent["role"] == "agent" and agent["text"].startswith("Perhaps 381")
    assert "A draft" in stored["judgements"][0]["reasoning"][0]
    assert "Perhaps" not in json.dumps(stored["conversation"])
    assert KEY not in json.dumps(stored)


def test_readers_see_it_marked_and_a_rescore_keeps_it(played, tmp_path):
    run, again = played[0], tmp_path / "again"
    orchestrate("rescore", run, "--out", again)
    assert evidence(again, "unopened")["reasoning"] == evidence(run, "unopened")["reasoning"]
    assert results(again)["unopened.1"]["passed"] is False
    shown = " ".join(orchestrate("show", again, "unopened.1").stdout.split())
    assert re.search(r"agent's reasoning, not said\W+Perhaps 391\? No\..*It is 381", shown)
    orchestrate("export", again, "--format", "atif", "--out", tmp_path / "atif")
    steps = json.loads(next((tmp_path / "atif").rglob("unopened*")).read_text())["steps"]
    said = next(step for step in steps if step["source"] == "agent")
    assert (said["reasoning_content"], said["message"]) == ("Perhaps 391? No.", "It is 381.")
