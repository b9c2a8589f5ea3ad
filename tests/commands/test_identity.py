"""What makes two tasks or two agents the same, and what each command does where they are not."""

import json
import shutil
import subprocess

import pytest

from orchestrator import Environment, InputError, evaluate
from orchestrator._eval.agent_files import agent_files
from orchestrator._eval.merge import merge
from orchestrator._eval.rescore import rescore
from orchestrator._packs.folder import files_of
from orchestrator._packs.pack import Pack
from orchestrator._store.reader import RunFolder
from tests.support.cli import orchestrate, read, results, write_lines
from tests.support.made_runs import compare
from tests.support.packs import WORLD, deposit_task, write_pack
from tests.support.playing import play
from tests.support.shell_packs import repair_task, write_shell_pack


def recorded(pack, seed=0):
    """A run in which 5 is paid in every task."""
    out = pack.with_name(f"{pack.name}-run")
    with Environment(pack, runtime="process", out=out) as env:
        for task in env.tasks:
            env.reset(task, seed=seed)
            env.step("deposit", {"account": "a", "amount": 5})
    return RunFolder(out)


def bank(folder, task=None, **fields):
    """The task `other` is the same in every such pack."""
    return write_pack(folder, [deposit_task(**(task or {})), deposit_task("other")], **fields)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return recorded(bank(tmp_path_factory.mktemp("first") / "pack"))


def world(old, new):
    assert old in WORLD
    return {"files": {"world.py": WORLD.replace(old, new)}}


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ({"files": {"notes.md": "New."}}, None),
        ({"task": {"family": "renamed", "reference": []}}, None),
        (world("    record = state", "    # A comment.\n\n    record = state"), None),
        (world("Pay money in.", "Put money in."), "tools' descriptions: changed for other, pay"),
        (
            {"instructions": "i.md", "files": {"i.md": "Hi."}},
            "instructions: changed for other, pay",
        ),
        ({"task": {"limits": {"steps": 7}}}, "limits: changed for pay"),
        ({"sandbox": {"memory_mb": 99}}, "sandbox: changed for other, pay"),
    ],
)
def test_the_same_problem_pairs_and_what_else_differs_is_named(first, tmp_path, edit, named):
    found = compare(first, recorded(bank(tmp_path / "pack", **edit)))
    assert (found.paired_tasks, found.first.pass_rate, found.difference) == (2, 1, 0)
    assert [line for line in found.setup_differences if "changed for" in line] == [named] * bool(
        named
    )


@pytest.mark.parametrize(
    "task",
    [
        {"goal": "Pay in five."},
        {"records": {"accounts": {"a": {"balance": 10}, "b": {"balance": 1}}}},
        {"now": "2027-01-01"},
        {"faults": [{"tool": "balance", "kind": "timeout"}]},
        {"user": {"reason": "I would like to pay in."}},
    ],
)
def test_another_problem_does_not_pair(first, tmp_path, task):
    found = compare(first, recorded(bank(tmp_path / "pack", task)))
    assert (found.paired_tasks, found.unpaired.changed) == (1, ["pay"])


GENERATOR = """
import json, os
def generate(seed):
    return [json.loads(os.environ["TASK"]) | {"goal": os.environ["GOAL"].format(seed)}, %r]
""" % deposit_task("other")  # noqa: UP031


def generated(folder, monkeypatch, goal, seed, **task):
    monkeypatch.setenv("TASK", json.dumps(deposit_task(**task)))
    monkeypatch.setenv("GOAL", goal)
    files = {
        "pack.yaml": "format_version: 1\nname: bank\nversion: '1'\ntasks: make.py\nscorers: scorers.py"
    }
    return recorded(
        write_pack(folder, files={**files, "make.py": GENERATOR, "v": folder.name}), seed
    )


def test_another_seed_pairs_across_an_edit(tmp_path, monkeypatch):
    runs = [generated(tmp_path / name, monkeypatch, "Pay {}.", n) for n, name in enumerate("ab")]
    assert compare(*runs).paired_tasks == 2


def test_a_task_that_its_pack_no_longer_generates_does_not_pair(tmp_path, monkeypatch):
    runs = [generated(tmp_path / goal, monkeypatch, goal, 0) for goal in ("easy", "hard")]
    assert compare(*runs).unpaired.changed == ["pay"]


@pytest.mark.parametrize(
    ("edit", "aspect"),
    [
        (world("> 1000", "> 14"), "world"),
        (world("Pay money in.", "Never pay in."), "tools' descriptions"),
        ({"defaults": {"limits": {"steps": 1}}}, "limits"),
    ],
)
def test_rescoring_does_not_pass_episodes_off_as_played_on_the_new_pack(tmp_path, edit, aspect):
    old, new = bank(tmp_path / "old"), bank(tmp_path / "new", **edit)
    run, rescored, twice = (tmp_path / name for name in ("run", "rescored", "twice"))
    with Environment(old, runtime="process", out=run) as env:
        for task in env.tasks:
            env.reset(task)
    as_eval = {"agent": "noop", "selection": {}}
    write_lines(run / "manifest.json", [read(run, "manifest") | as_eval])
    rescore(RunFolder(run), rescored, str(new))
    rescore(RunFolder(rescored), twice)
    assert [list(one["played_as"]) for one in results(twice).values()] == [[aspect]] * 2

    command = "eval", new, "--agent", "noop", "--runtime", "process", "--max-tokens", 0
    assert (
        f"{aspect}: changed" in orchestrate(*command, "--resume", "--out", twice, expect=2).stderr
    )
    done = orchestrate(*command, "--reuse", twice, "--out", tmp_path / "reused", expect=3)
    assert "Reused 0 episodes" in done.stderr
    rescore(RunFolder(twice), tmp_path / "back", str(old))
    assert not any("played_as" in one for one in results(tmp_path / "back").values())


def test_a_rescored_run_does_not_pair_with_one_of_the_edited_world(first, tmp_path):
    edited = bank(tmp_path / "pack", **world("> 1000", "> 14"))
    rescore(first, tmp_path / "rescored", str(edited))
    with pytest.raises(InputError, match=r"shares no unchanged task .*\(world: changed"):
        compare(RunFolder(tmp_path / "rescored"), recorded(edited))


def test_rescore_notices_a_workspace_file_and_a_lookalike_of_a_run_arrives(tmp_path):
    def pack(name, text):
        data = ("manifest.json", "results.jsonl", "pyvenv.cfg")
        files = {f"files/data/{file}": "{}" for file in data} | {"files/data/input": text}
        checks = [{"name": "there", "run": "cat data/input", "stdout": "one"}]
        task = repair_task(workspace={"folder": "files"}, tests={"checks": checks})
        return write_shell_pack(tmp_path / name, [task], files)

    with Environment(pack("old", "one"), out=tmp_path / "run") as env:
        env.reset("repair")
        assert env.score().passed
    rescore(RunFolder(tmp_path / "run"), tmp_path / "out", str(pack("new", "two")))
    [result] = results(tmp_path / "out").values()
    assert (result["stop_reason"], result["passed"]) == ("task_changed", None)
    assert "workspace changed" in result["detail"]


def test_runs_and_environments_are_no_part_of_a_pack(first, tmp_path):
    before = files_of(bank(tmp_path))
    shutil.copytree(first.path, tmp_path / "runs/old")
    write_pack(tmp_path / "env", files={"pyvenv.cfg": "", "bin/activate": ""})
    assert files_of(tmp_path) == before


def test_a_pack_of_drafts_can_be_played_but_not_evaluated(tmp_path):
    pack = write_pack(tmp_path / "pack", [deposit_task(draft=True)])
    assert next(recorded(pack).results()).passed
    with pytest.raises(InputError, match="every task chosen is a draft"):
        evaluate(pack, runtime="process", out=tmp_path / "out")


SHIP = '''
@world.tool
def ship(state: State, by: str = "road") -> str:
    """Ship."""
    if by == "air":
        raise ToolError("No.")
    return by

@world.tool
def book(state: State, by: str = "road") -> str:
    """Book."""
    return by
'''


@pytest.mark.parametrize(("by", "passed"), [("road", True), ("sea", False)])
@pytest.mark.parametrize("score", ["required_calls", "path_match", "ordering_violations"])
def test_an_omitted_argument_has_its_default(tmp_path, score, by, passed):
    wanted = {"tool": "book", "args": {"by": by}}
    rule = {"name": "first", "before": ["ship"], "needs": {**wanted, "same": ["by"]}}
    criteria = {"calls": [wanted], "path": {"calls": [wanted]}, "order": [rule]}
    task = deposit_task(criteria={"reward_basis": [score], **criteria})
    steps = [{"tool": "book"}, {"tool": "ship", "args": {"by": "road"}}]
    assert play(Pack(write_pack(tmp_path, [task], SHIP)), "pay", steps)[1].passed is passed


@pytest.fixture
def project(tmp_path):
    """An agent at the top of a repository that holds its pack too."""
    files = {
        "agent.py": "",
        "helper.py": "A = 1",
        "prompts/a.txt": "Be kind.",
        ".gitignore": "scratch/\n*.tmp\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    write_pack(tmp_path / "pack")
    return tmp_path


def changes(agent, pack, edit):
    before = agent_files(agent, Pack(pack))
    edit()
    after = agent_files(agent, Pack(pack))
    return {name for name in {*before, *after} if before.get(name) != after.get(name)}


@pytest.mark.parametrize(
    ("file", "changed"),
    [
        ("helper.py", {"helper.py"}),
        ("prompts/a.txt", {"prompts/a.txt"}),
        ("prompts/new/.b", {"prompts/new/.b"}),
        *(
            (name, set())
            for name in (".env", "a.tmp", "scratch/a.py", "pack/notes.md", "night.log")
        ),
        ("prompts/__pycache__/a.pyc", set()),
    ],
)
def test_an_agent_is_its_folder(project, file, changed):
    def edit():
        (project / file).parent.mkdir(parents=True, exist_ok=True)
        (project / file).write_text("Edited.")

    assert changes(project / "agent.py", project / "pack", edit) == changed


def test_an_agent_in_an_ignored_folder_still_has_its_files(project):
    subprocess.run(["git", "init", "--quiet", project], check=True)
    agent = shutil.copytree(project / "prompts", project / "scratch") / "agent.py"
    agent.touch()
    found = changes(agent, project / "pack", lambda: agent.with_name("a.txt").write_text("New."))
    assert found == {"a.txt"}


def test_an_agent_inside_its_pack_is_not_changed_by_the_packs_criteria(project):
    agent = project / "pack/agent.py"
    agent.touch()
    assert not changes(agent, project / "pack", lambda: write_pack(project / "pack", 3))


@pytest.mark.parametrize(("file", "counts"), [("prompt.txt", True), ("rows.json", False)])
def test_a_packs_agent_has_the_data_that_its_code_names(tmp_path, file, counts):
    def digest(name, edits):
        files = {"own.py": "PROMPT = 'prompt.txt'", "prompt.txt": "a", "rows.json": "[]"} | edits
        pack = write_pack(tmp_path / name, files=files, agents={"own": "own.py"})
        return Pack(pack).agent_digest("own")

    assert (digest("before", {}) != digest("after", {file: "[1]"})) is counts


def test_shards_are_held_to_each_other_whatever_the_first_recorded(first, tmp_path):
    shards = []
    for number, files in enumerate([None, {"a.py": "one"}, {"a.py": "two"}], start=1):
        shards.append(shutil.copytree(first.path, tmp_path / str(number)))
        own = {"shard": [number, 3], "agent_files": files}
        write_lines(shards[-1] / "manifest.json", [read(first.path, "manifest") | own])
    with pytest.raises(InputError, match=r"agent files a\.py: changed"):
        merge(list(map(RunFolder, shards)), tmp_path / "whole")


def test_no_run_is_held_to_criteria_written_for_instructions_that_it_never_had(first, tmp_path):
    criteria = {"reward_basis": ["balance_right"], "balance": 16}
    doubled = {"instructions": "i.md", "files": {"i.md": "Add 1 to the first payment."}}
    found = compare(first, recorded(bank(tmp_path / "pack", {"criteria": criteria}, **doubled)))
    assert (found.unpaired.changed, found.first.pass_rate) == (["pay"], 1)


ISSUE = '''
@world.tool
def issue(state: State) -> dict:
    """Make up a code."""
    return {"code": "ZX" + str(4821)}
'''


def coded(folder, told="ZX4821", **files):
    """The pack does not hold the code as a secret, so it cannot be put back."""
    tasks = [
        deposit_task("tell", criteria={"reward_basis": ["communicated"], "communicate": [told]}),
        deposit_task("keep", criteria={"reward_basis": ["withheld"], "withhold": ["ZX4821"]}),
    ]
    return write_pack(folder, tasks, ISSUE, files, sensitive=["code"])


def says_the_code(pack):
    with Environment(pack, runtime="process", out=pack.with_name(f"{pack.name}-run")) as env:
        for task in env.tasks:
            env.reset(task)
            env.step(say=f"It is {env.step('issue').result['code']}. Goodbye.")
    return RunFolder(pack.with_name(f"{pack.name}-run"))


def test_a_masked_value_that_is_lost_moves_no_score(tmp_path):
    run = says_the_code(coded(tmp_path / "old"))
    assert "ZX4821" not in (run.path / "episodes/tell.1/evidence.json").read_text()

    def verdicts(pack):
        rescore(run, tmp_path / f"{pack.name}-scored", str(pack))
        return [one["passed"] for one in results(tmp_path / f"{pack.name}-scored").values()]

    assert verdicts(coded(tmp_path / "noted", notes="New.")) == [True, False]
    # The scorer no longer gives what it gave, so nothing that it gives now can be trusted.
    reworded = coded(tmp_path / "reworded", "Goodbye")
    assert verdicts(reworded) == [None, False]
    found = compare(run, says_the_code(reworded))
    assert (found.unpaired.changed, found.paired_tasks, found.verdict) == (
        ["tell"],
        1,
        "no_difference",
    )


SOLVER = """
from inspect_ai.solver import solver

@solver
def mine():
    async def solve(state, generate):
        return state
    return solve
"""


def test_what_a_run_writes_beside_its_agent_does_not_keep_it_from_resuming(project):
    (project / "agent.py").write_text(SOLVER)
    command = "eval", "pack", "--agent", "agent.py", "--runtime", "process", "--out", "run"
    outputs = "--junit", "junit.xml", "--markdown", "page.md", "--json"
    (project / "out.json").write_text(orchestrate(*command, *outputs, cwd=project).stdout)
    compared = orchestrate("compare", "run", "run", "--html", "c.html", "--json", cwd=project)
    (project / "compared.json").write_text(compared.stdout)
    (project / "causes.json").write_text(orchestrate("why", "run", "--json", cwd=project).stdout)
    orchestrate("export", "run", "--format", "sarif", "--out", "found.sarif", cwd=project)
    size = "sweep", "pack", "--faults", "--runtime", "process", "--dry-run", "--json"
    (project / "size.json").write_text(orchestrate(*size, cwd=project).stdout)
    orchestrate(*command, "--resume", cwd=project)

    (project / "helper.py").write_text("EDITED = True")
    refused = orchestrate(*command, "--resume", cwd=project, expect=2)
    assert "agent files helper.py: changed" in refused.stderr
    (project / ".gitignore").write_text("helper.py")
    orchestrate(*command, "--resume", cwd=project)
    (project / "prompts/a.txt").write_text("Edited.")
    # A run that recorded only the agent's own file is held only to that.
    manifest = read(project / "run", "manifest")
    del manifest["agent_files"]
    write_lines(project / "run/manifest.json", [manifest])
    orchestrate(*command, "--resume", cwd=project)
