"""`--guided-user` over HTTP, through the command line."""

import json
import shutil

import pytest

from tests.simulator.test_model_user import WORLD as SHOP
from tests.support.cli import orchestrate, read, results, trace, write_lines
from tests.support.model_server import ModelServer, Reply, http_error

WORLD = f'''{SHOP}

@world.tool(actor="user")
def look(state: State) -> dict:
    """Read your phone's screen."""
    return {{"screen": "bright", "bars": 2}}
'''
PIN = "918273"
USER = {
    "reason": "I want a refund.",
    "facts": [{"name": "pin", "value": PIN}],
    "actions": [{"name": "check_screen", "tool": "look"}],
}
READINGS = {
    "Die Geheimzahl, bitte.": {"asks_for": ["pin"]},
    "Was zeigt es an?": {"actions": ["check_screen"]},
    "Darf ich?": {"asks_go_ahead": True},
}
STEPS = [*({"say": said} for said in READINGS), {"tool": "refund"}]
READER = "openai-api/local/reader"


def write_pack(folder, user=USER):
    task = {
        "id": "lamp",
        "goal": "For people only.",
        "user": user,
        "records": {"orders": {"o": {"refunded": False}}},
        "criteria": {
            "reward_basis": ["goal_state_match"],
            "goal_state": {"records": {"orders": {"o": {"refunded": True}}}},
        },
        "limits": {"tokens": 1000},
        "reference": STEPS,
    }
    pack = {"format_version": 1, "name": "shop", "version": "1", "sensitive": ["pin"]}
    (folder / "pack.yaml").write_text(json.dumps({**pack, "tasks": [task]}))
    (folder / "world.py").write_text(WORLD)
    return folder


def respond(request):
    message = request.texts("user")[0]
    if "OUTAGE" in message:
        return http_error(503)
    if "POISON" in message:
        return http_error(400, "Blocked by the content policy.")
    if request.model == "mute":
        return ""
    heard = json.loads(message.split("\n")[2])["latest_turn"]
    return Reply(
        json.dumps({"nonce": message.split()[1], **READINGS.get(heard, {})}), tokens=(900, 100)
    )


@pytest.fixture(scope="module")
def server():
    with ModelServer(respond) as server:
        yield server


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return write_pack(tmp_path_factory.mktemp("pack"))


def evaluate(server, pack, out, *flags, expect=0):
    return orchestrate(
        *["eval", pack, "--out", out, "--runtime", "process", "--workers", 1, "--attempts", 1],
        *["--model-retries", 0, "--user-model", READER, "--user-base-url", server.url, *flags],
        env={**server.env, "XDG_CACHE_HOME": str(out.parent / "cache")},
        expect=expect,
    )


@pytest.fixture(scope="module")
def run(server, pack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guided")
    steps = {"good": STEPS, "poison": [{"say": "POISON"}], "outage": [{"say": "OUTAGE"}]}
    lines = [{"task_id": "lamp", "case": case, "steps": steps[case]} for case in steps]
    script = write_lines(folder / "script.jsonl", lines)
    (folder / "prices.yaml").write_text(json.dumps({READER: {"input": 1, "output": 10}}))
    flags = ["--script", script, "--prices", folder / "prices.yaml", "--persona", "confused"]
    evaluate(server, pack, folder / "run", "--guided-user", *flags, expect=3)
    return folder / "run"


def evidence_file(run):
    return run / "episodes" / results(run, "case")["good"]["episode_id"] / "evidence.json"


def test_a_turn_with_no_answer_flags_the_episode_whatever_its_verdict(pack, tmp_path):
    unread = {"say": "The ball is in your court."}
    steps = {"passes": [unread, {"tool": "refund"}], "fails": [unread], "silent": []}
    lines = [{"task_id": "lamp", "case": case, "steps": steps[case]} for case in steps]
    flags = ["--script", write_lines(tmp_path / "script.jsonl", lines), "--runtime", "process"]
    orchestrate("eval", pack, *flags, "--workers", 1, "--out", tmp_path / "run")
    found = {case: r["simulator_flags"] for case, r in results(tmp_path / "run", "case").items()}
    assert found == {"passes": ["had_no_answer"], "fails": ["had_no_answer"], "silent": []}


def test_the_script_answers_the_models_readings_which_are_stored_and_shown(run):
    result = results(run, "case")["good"]
    assert (result["passed"], result["simulator_flags"]) == (True, [])
    assert [line["tool"] for line in trace(run, result)] == ["look", "refund"]
    said = json.loads(evidence_file(run).read_text())["conversation"]
    assert [m["reading"] for m in said if "reading" in m] == list(READINGS.values())
    assert 'read as {"asks_for": ["pin"]}' in orchestrate("show", run, result["episode_id"]).stdout


def test_a_sensitive_value_reaches_neither_the_model_nor_the_evidence(run, server):
    requests = "".join(request.raw.decode() for request in server.requests)
    for text in (requests, evidence_file(run).read_text()):
        assert PIN not in text
        assert "[masked:" in text.replace("[masked:...]", "")
    assert "Read your phone's screen." in requests


def test_the_usage_is_the_users_and_the_simulator_is_named(run):
    result = results(run, "case")["good"]
    assert (result["tokens"], list(result["usage"])) == (0, ["user"])
    assert result["usage"]["user"]["total_tokens"] == 3000
    assert result["usage"]["user"]["cost_usd"] == pytest.approx(3 * (900 + 1000) / 1e6)
    assert result["simulator"] == f"guided:{READER}"
    manifest = read(run, "manifest")
    assert manifest["simulators"] == {f"guided:{READER}": result["simulator_version"]}
    assert manifest["models"][f"user:guided:{READER}"]["resolved"] == ["reader-resolved"]


def test_a_filter_is_no_way_out_for_the_agent_and_an_outage_is_not_its_failure(run):
    poison, outage = (results(run, "case")[case] for case in ("poison", "outage"))
    assert (poison["status"], poison["passed"]) == ("scored", False)
    assert "could_not_read" in poison["simulator_flags"]
    assert (outage["status"], outage["stop_reason"]) == ("error", "provider_outage")


def test_replay_speaks_the_users_turns_again_with_no_model(run, server):
    asked = len(server.requests)
    report = json.loads(orchestrate("replay", run, "--json").stdout)
    assert (report["user_turns"], report["divergences"]) == (4 + 2, [])
    assert len(server.requests) == asked


@pytest.mark.parametrize(
    ("turn", "reading"),
    [(2, {"asks_wish": True}), (4, {"actions": ["check_screen"]}), (3, {"closes": 7})],
)
def test_replay_names_a_turn_that_does_not_follow_from_its_reading(run, tmp_path, turn, reading):
    copy = shutil.copytree(run, tmp_path / "run")
    evidence = json.loads(evidence_file(copy).read_text())
    [m for m in evidence["conversation"] if m["role"] == "user"][turn - 1]["reading"] = reading
    evidence_file(copy).write_text(json.dumps(evidence))
    report = json.loads(orchestrate("replay", copy, "--json", expect=1).stdout)
    assert [found["what"] for found in report["divergences"]] == [f"the user's turn {turn}"]


def test_several_models_share_the_episodes_and_a_second_run_is_cached(server, pack, tmp_path):
    flags = ["--guided-user", "--cache", "--trials", 2, "--user-model", "openai-api/local/mute"]
    for name in ("first", "second"):
        evaluate(server, pack, tmp_path / name, *flags, expect=3)
    played = results(tmp_path / "second", "simulator")
    assert played[f"guided:{READER}"]["usage"]["user"]["cached_replies"] == 3
    assert played["guided:openai-api/local/mute"]["stop_reason"] == "simulator_fault"

    free = evaluate(server, pack, tmp_path / "first", *flags[1:], "--resume", expect=2)
    assert "user:guided:" in free.stderr


def test_it_needs_a_model_and_a_script(server, tmp_path):
    pack = write_pack(tmp_path, {"instructions": "You want a refund."})
    alone = orchestrate("eval", pack, "--guided-user", "--runtime", "process", expect=2)
    assert "Add --user-model" in " ".join(alone.stderr.split())
    free_text = evaluate(server, pack, tmp_path / "run", "--guided-user", expect=2)
    assert "lamp is described in free text" in " ".join(free_text.stderr.split())
