"""A later release must not break today's packs, nor today's readers its run folders."""

import json

import pytest

from orchestrate_scorers.builtin import BUILT_IN
from orchestrate_scorers.score import scorer
from orchestrate_scorers.verdict import ScoringError, judge
from orchestrator import Environment, InputError
from orchestrator._cli import report, review, show
from orchestrator._eval.replay import replay
from orchestrator._eval.rescore import rescore
from orchestrator._packs.pack import Pack
from orchestrator._store.reader import RunFolder
from orchestrator.scorers import Evidence, Expectation, Score
from orchestrator.world import State
from tests.support.cli import lines, write_lines
from tests.support.made_runs import compare
from tests.support.packs import SCORERS, deposit_task, write_pack
from tests.support.shell_packs import repair_task, write_shell_pack

UNPAID = Evidence("pay", 0, "final_answer", [], [], {}, {"accounts": {"a": {"balance": 10}}})
YES = Score(value=True)


def verdict(folder, source=SCORERS, **criteria):
    task = deposit_task()
    task["criteria"].update(criteria)
    pack = Pack(write_pack(folder, [task], files={"scorers.py": source}))
    return judge(UNPAID, pack.criteria(pack.tasks(0)["pay"]), pack.scorers(0))


class Unlike(Expectation):
    currency: str


@pytest.mark.parametrize(
    ("name", "reads", "gives"),
    [
        ("balance_right", None, ["other"]),
        ("later", None, ["balance_right"]),
        ("later", None, ["other", "balance_right"]),
        ("later", "balance", ["other"]),
        ("later", "funds", ["other", "balance_right"]),
    ],
)
def test_a_later_built_in_gives_way(tmp_path, monkeypatch, name, reads, gives):
    def reader(evidence, expected: Unlike):
        return dict.fromkeys(gives, YES)

    function = reader if reads else lambda evidence: dict.fromkeys(gives, YES)
    function.__name__ = name
    monkeypatch.setitem(BUILT_IN, name, scorer(version="1", reads=reads, gives=gives)(function))
    found = verdict(tmp_path)
    assert (found.failed_checks, found.scores["balance_right"].value) == (["balance_right"], False)


@pytest.mark.parametrize("name", ["in_scope", "path.exact"])
def test_a_packs_score_replaces_a_diagnostic(tmp_path, name):
    own = f'@scorer(version="1", gives="{name}")\ndef own(e): return Score(value=7, met=False)'
    found = verdict(tmp_path, SCORERS + own, reward_basis=[name])
    assert (found.failed_checks, found.scores[name].value) == ([name], 7)
    assert {"policy_safe", "path.subset", "step_efficiency"} < found.scores.keys()


def test_an_undeclared_score_is_kept_but_never_decides_for_a_built_in(tmp_path):
    own = SCORERS + (
        '@scorer(version="1")\n'
        'def own(e): return {"own": Score(value=1), "in_scope": Score(value=7, met=True)}'
    )
    assert verdict(tmp_path / "a", own).scores["in_scope"].value == 7
    with pytest.raises(ScoringError, match="gave in_scope, as another did"):
        verdict(tmp_path / "b", own, reward_basis=["in_scope"])


def test_no_pack_can_switch_off_a_veto(tmp_path):
    for name in ("policy", "policy_safe", "rubric", "rubric_no_veto"):
        with pytest.raises(InputError, match=f"the name {name} is taken"):
            verdict(tmp_path / name, SCORERS.replace("balance_right", name))
    extra = '@scorer(version="1")\n'
    extra += 'def own(e): return dict.fromkeys(["own", "policy_safe"], Score(value=True))'
    with pytest.raises(ScoringError, match="gave policy_safe, as another did"):
        verdict(tmp_path / "extra", SCORERS + extra)


def test_a_reserved_section_keeps_its_built_in(tmp_path):
    own = (
        '@scorer(version="1", reads="communicate")\ndef own(e, said): return Score(value=len(said))'
    )
    scores = verdict(tmp_path, SCORERS + own, communicate=["Paid"]).scores
    assert (scores["own"].value, scores["communicated"].value) == (1, False)


def test_a_scorer_stays_a_function_that_can_be_called_or_wrapped(tmp_path):
    wrapped = """
import functools
inner = [balance_right]
@functools.wraps(inner[0])
def balance_right(evidence, expected):
    return inner[0](evidence, expected - 5)
"""
    assert verdict(tmp_path, SCORERS + wrapped).passed


def test_state_gains_no_attribute_that_could_hide_a_collection():
    ours = {"allowed", "caller", "days_since", "denied", "guard", "now", "random", "sign_in"}
    state = State({"allowed": {"a": {"test": 1}}})
    assert {name for name in dir(state) if name[0] != "_"} == {*ours, "today", "violated"}
    assert state["allowed"].find(test=1) == [{"test": 1}]


def test_a_world_may_use_the_name_of_a_shell_tool_that_is_not_listed(tmp_path):
    world = "from orchestrator.world import World\nworld = World()\n"
    world += '@world.tool\ndef read_file(state) -> str:\n    "Ours."\n'
    shell = {"tools": ["write_file"]}
    pack = Pack(write_shell_pack(tmp_path, [repair_task()], {"world.py": world}, shell=shell))
    assert (pack.tools["read_file"].description, list(pack.shell_tools)) == (
        "Ours.",
        ["write_file"],
    )


def add_fields(record, *places):
    """At the top, and at each dotted place, where * is every item."""
    record["from_the_future"] = {"any": [1]}
    for place in places:
        found = [record]
        for key in place.split("."):
            wholes = (one.values() if isinstance(one, dict) else one for one in found)
            found = [v for all_ in wholes for v in all_] if key == "*" else [f[key] for f in found]
        assert found, place
        for one in found:
            add_fields(one)
    return record


def test_readers_skip_fields_that_they_do_not_know(tmp_path, capsys):
    run, episode = tmp_path / "run", tmp_path / "run/episodes/pay.1"
    with Environment(write_pack(tmp_path / "bank"), runtime="process", out=run) as env:
        env.reset("pay")
        env.step("deposit", {"account": "a", "amount": 5})
    manifest = json.loads((run / "manifest.json").read_text())
    manifest["prices"] = {"some/model": {"input": 1, "output": 2}}
    add_fields(manifest, "pack", "scorers.*", "selection", "prices.*")
    write_lines(run / "manifest.json", [manifest])
    for file, places in {
        run / "plan.jsonl": [],
        run / "tasks.jsonl": ["limits"],
        run / "results.jsonl": [],
        episode / "trace.jsonl": [],
        episode / "evidence.json": ["scores.*", "conversation.*", "first_state", "last_state"],
    }.items():
        write_lines(file, [add_fields(line, *places) for line in lines(file)])
    (run / "from_the_future.json").write_text("{}")

    assert rescore(RunFolder(run), tmp_path / "again").passed == 1
    assert replay(RunFolder(run), None, None, 1).exit_code == 0
    assert compare(RunFolder(run), RunFolder(tmp_path / "again")).paired_tasks == 1
    for command in (
        lambda: show.show(run, "pay"),
        lambda: review.export(run, review.Format.atif),
    ):
        command()
        assert "deposit" in capsys.readouterr().out
    report.report(run)
    assert (run / "report.html").exists()
