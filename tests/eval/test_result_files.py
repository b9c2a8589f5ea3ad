"""`eval --script` on τ²-bench's result files, made here for a small domain."""

import copy
import json

import pytest

from tests.support.cli import orchestrate, read, results, trace

WORLD = '''
from orchestrator.world import State, World

world = World()


@world.tool
def pay(state: State, amount: int) -> str:
    """Pay."""
    state.bills.require("b")["paid"] += amount
    return "Paid."


@world.tool(actor="user")
def look(state: State) -> str:
    """Look."""
    return "A bill."
'''


def task(name, amount=5, scenario=None):
    actions = [{"action_id": "a", "name": "pay", "arguments": {"amount": amount}}]
    return {
        "id": name,
        "user_scenario": {"instructions": scenario or f"You want {name}."},
        "evaluation_criteria": {"actions": actions if amount else []},
    }


def says(role, text, *calls):
    made = [{"id": "c", "name": name, "arguments": arguments} for name, arguments in calls]
    return {"role": role, "content": text, "tool_calls": made or None, "raw_data": {"x": 1}}


REPLY = {"role": "tool", "id": "c", "content": "Paid.", "error": False}
OPENING = [says("assistant", "Hi!"), says("user", "Pay it.")]
LEAVES = [says("assistant", "It is paid."), says("user", "Thanks. ###STOP###")]
PAYS = [
    *OPENING,
    says("assistant", "Look at it."),
    says("user", "Let me see.", ("look", {})),
    REPLY,
    says("user", "It is 5."),
    says("assistant", "Paying.", ("pay", {"amount": 2}), ("pay", {"amount": 3})),
    *[REPLY, REPLY, *LEAVES],
]


def simulation(task_id, trial, messages, reason="user_stop", reward=1.0):
    checked = {"db_match": reward == 1} if reason == "user_stop" else None
    return {
        "id": f"{task_id}-{trial}",
        "task_id": task_id,
        "trial": trial,
        "termination_reason": reason,
        "messages": messages,
        "reward_info": None if reward is None else {"reward": reward, "db_check": checked},
    }


def result_file(simulations, model="old-1", domain="bills", tasks=None):
    info = {
        "agent_info": {"implementation": "llm_agent", "llm": model},
        "user_info": {"implementation": "user_simulator", "llm": "user-1"},
        "environment_info": {"domain_name": domain},
    }
    tasks = tasks or [task("pay"), task("idle", 0), task("dearer", 5), task("gone")]
    return {"timestamp": "2025", "info": info, "tasks": tasks, "simulations": simulations}


ENDINGS = ["max_steps", "too_many_errors", "agent_error", "timeout", "context_window_exceeded"]
FAULTS = ["infrastructure_error", "user_error", "a_later_reason"]
MANY = [*OPENING, says("assistant", None, *[("pay", {"amount": 0})] * 120), *LEAVES]
UNSENDABLE = says("assistant", "\ud83d", ("pay", {"amount": float("nan")}))
SIMULATIONS = [
    simulation("pay", 1, [*OPENING, UNSENDABLE, *LEAVES], reward=0.0),
    simulation("pay", 0, PAYS),
    simulation("dearer", 0, PAYS),
    simulation("gone", 0, PAYS),
    *(simulation("idle", n, OPENING, reason, 0.0) for n, reason in enumerate(ENDINGS)),
    *(simulation("idle", 5 + n, None, reason, None) for n, reason in enumerate(FAULTS)),
    simulation("idle", 8, []),
    simulation("idle", 9, MANY),
]


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    domain = tmp_path_factory.mktemp("source") / "bills"
    domain.mkdir()
    (domain / "tasks.json").write_text(
        json.dumps([task("pay"), task("idle", 0), task("dearer", 6)])
    )
    (domain / "db.json").write_text(json.dumps({"bills": {"b": {"paid": 0}}}))
    (domain / "policy.md").write_text("Take payments.")
    (domain / "world.py").write_text(WORLD)
    out = domain.with_name("pack")
    orchestrate("import", "tau2", domain, "--world", domain / "world.py", "--out", out)
    return out


def play(pack, script, run, *flags, expect=0):
    flags = ["--runtime", "process", "--out", run, *flags]
    return orchestrate("eval", pack, "--script", script, *flags, expect=expect)


@pytest.fixture(scope="module")
def played(pack):
    script, run = pack.with_name("old.json"), pack.with_name("run")
    script.write_text(json.dumps(result_file(SIMULATIONS)))
    return run, play(pack, script, run, expect=3).stdout


def test_both_sides_are_played_as_they_were(played):
    run, _ = played
    result = results(run)["pay.1"]
    assert (result["passed"], result["case"], result["simulator"]) == (True, "pay-0", None)
    assert [(c["actor"], c["tool"], c.get("batched")) for c in trace(run, result)] == [
        ("user", "look", None),
        ("agent", "pay", None),
        ("agent", "pay", True),
    ]
    evidence = read(run / "episodes/pay.1", "evidence")
    assert [(m["role"], m["text"], m["leaves"]) for m in evidence["conversation"][1:]] == [
        ("user", "Pay it.", False),
        ("agent", "Look at it.", False),
        ("user", "It is 5.", False),
        ("agent", "Paying.", False),
        ("agent", "It is paid.", False),
        ("user", "Thanks.", True),
    ]
    assert [thought["text"] for thought in evidence["reasoning"]] == ["Let me see."]
    assert trace(run, results(run)["pay.2"])[0]["error_kind"] == "bad_arguments"


def test_no_ending_gives_a_false_pass_or_a_false_failure(played):
    found = results(played[0])
    assert [
        (found[f"idle.{n}"]["stop_reason"], found[f"idle.{n}"]["passed"]) for n in range(1, 11)
    ] == [
        ("step_limit", False),
        ("error_limit", False),
        ("malformed_output", False),
        ("time_limit", False),
        ("context_limit", False),
        *[("recorded_fault", None)] * 4,
        ("user_ended", True),  # Its 120 calls at once are one step of τ²'s 200.
    ]


def test_it_says_whose_they_are_and_how_many_agree(played):
    run, printed = played
    for said in (
        "No model is being run. These are the transcripts of old-1, with user-1 as the user",
        "Left out: 1 task of the file's that the pack lacks (gone)",
        "the gold actions of 1 (dearer)",
        "Verdicts: 8 of 9 agree with the file's own. Differing where the task has changed: dearer.1",
    ):
        assert said in printed
    assert "--resume" not in printed
    summary = read(run, "summary")
    assert summary["model"] is None
    differ = {"dearer.1": ["gold actions"]}
    assert summary["transcripts"]["db_match"] == {"compared": 4, "agree": 3, "differ": differ}


@pytest.mark.slow
def test_a_folder_of_simulations_is_sharded_rescored_replayed_and_compared(pack, played, tmp_path):
    simulations = [simulation("pay", 0, PAYS), simulation("pay", 1, PAYS)]
    (tmp_path / "new/simulations").mkdir(parents=True)
    index = {"simulation_index": [{"id": one["id"]} for one in simulations]}
    (tmp_path / "new/results.json").write_text(json.dumps(result_file([], "new-2") | index))
    for one in simulations:
        (tmp_path / f"new/simulations/{one['id']}.json").write_text(json.dumps(one))
    play(pack, tmp_path / "new", tmp_path / "1", "--shard", "1/2")
    play(pack, tmp_path / "new/results.json", tmp_path / "2", "--shard", "2/2")
    play(pack, tmp_path / "new", tmp_path / "1", "--shard", "1/2", "--resume")
    orchestrate("merge", tmp_path / "1", tmp_path / "2", "--out", tmp_path / "whole")
    orchestrate("rescore", tmp_path / "whole", "--out", tmp_path / "again")
    assert read(tmp_path / "again", "summary")["transcripts"]["passed"]["agree"] == 2
    orchestrate("replay", tmp_path / "again")
    compared = json.loads(
        orchestrate("compare", played[0], tmp_path / "again", "--json", expect=3).stdout
    )
    sides = [compared[side] for side in ("first", "second")]
    assert [(one["transcripts_of"], one["pass_rate"]) for one in sides] == [
        ("old-1", 0.5),
        ("new-2", 1),
    ]


def test_an_agent_with_no_user_has_both_sides_tools(pack, tmp_path):
    calls = [("look", {}), ("pay", {"amount": 5})]
    alone = [says("assistant", None, *calls), says("assistant", "###STOP###", ("done", {}))]
    file = result_file([simulation("pay", 0, alone, "agent_stop")])
    file["info"]["agent_info"]["implementation"] = "llm_agent_solo"
    (tmp_path / "solo.json").write_text(json.dumps(file, indent=1), encoding="utf-16")
    assert "worked with no user" in play(pack, tmp_path / "solo.json", tmp_path / "run").stdout
    [result] = results(tmp_path / "run").values()
    assert result["passed"]
    assert [line["error"] for line in trace(tmp_path / "run", result)] == [None, None]


def edited(**changes):
    one = copy.deepcopy(simulation("pay", 0, PAYS)) | changes
    return json.dumps(result_file([one]))


OTHER = result_file(SIMULATIONS, domain="flights", tasks=[task("pay", scenario="Fly.")])
BAD = {
    "cut short": (edited()[:-50], "this is not valid JSON"),
    "another domain": (json.dumps(OTHER), "of the domain flights"),
    "no task in common": (edited(task_id="gone"), "has none of its tasks, such as 'gone'"),
    "no task id": (edited(task_id=None), "task_id"),
    "a wrong type": (edited(messages=[{"role": "robot"}]), "simulations[0].messages[0].role"),
    "voice": (edited(ticks=[{}], messages=None), "is a voice call"),
    "empty": (json.dumps(result_file([])), "holds no simulations"),
    "its folder is missing": (
        json.dumps(result_file([]) | {"simulation_index": [{"id": "s"}]}),
        "lists 1 simulation that",
    ),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_is_refused_by_name(pack, tmp_path, case):
    text, message = BAD[case]
    (tmp_path / "bad.json").write_text(text)
    refused = play(pack, tmp_path / "bad.json", tmp_path / "run", expect=2)
    assert "bad.json" in refused.stderr
    assert message in refused.stderr
    assert not (tmp_path / "run").exists()
