"""Importing a domain of one's own: a small library, with a reader who has an e-reader."""

import json

import pytest

from orchestrator._errors import InputError
from orchestrator._importers.tau2.importer import import_domain
from orchestrator._packs.pack import Pack
from tests.support.cli import orchestrate
from tests.support.playing import run_all

DB = """
opened = 2020-05-01
queue = ["ann"]

[books.b1]
fee = 2
loan = {holder = "", weeks = 3}
tags = ["old"]
"""
WORLD = '''
from orchestrator.world import State, World

world = World()

@world.tool
def lend(state: State, book: str, to: str, note: str = "") -> None:
    """Lend a book."""
    state.books.require(book)["loan"]["holder"] = to

@world.tool
def set_fee(state: State, fee: float) -> None:
    """Set the fee."""
    state.books.require("b1")["fee"] = fee

@world.tool
def join(state: State, name: str) -> None:
    """Join the queue."""
    state.entries.require("queue")["value"].append(name)

@world.tool
def discard(state: State, book: str) -> None:
    """Discard a book."""
    state.books.remove(book)

@world.tool
def order(state: State) -> None:
    """Order a book."""
    state.books.add(state.books.new_id(), {})

@world.tool
def broken(state: State) -> None:
    """Fail."""
    raise KeyError("oops")

@world.tool(actor="user")
def switch_on(state: State) -> None:
    """Switch the e-reader on."""
    state.user_entries.require("device")["value"]["on"] = True

def drain(state, to):
    state.user_entries.require("device")["value"]["battery"] = to

def is_on(state):
    return state.user_entries.require("device")["value"]["on"]

def is_held(state, book):
    return bool(state.books.require(book)["loan"]["holder"])

def vague(state):
    return "yes"
'''


def action(name, /, requestor="assistant", compare_args=None, **arguments):
    extra = {"requestor": requestor, "compare_args": compare_args}
    return {"action_id": "a", "name": name, "arguments": arguments, **extra}


def function(name, /, **arguments):
    return {"env_type": "user", "func_name": name, "arguments": arguments}


def task(name="t", initial_state=None, more=None, **criteria):
    return {
        "id": name,
        "user_scenario": {"persona": "Brisk.", "instructions": "Borrow a book."},
        "initial_state": initial_state,
        "evaluation_criteria": criteria,
        **(more or {}),
    }


def domain(folder, tasks, **files):
    files = {
        "tasks.json": json.dumps(tasks, indent=1),
        "db.toml": DB,
        "user_db.json": '{"device": {"on": false, "battery": 80}}',
        "policy.md": "Lend books.",
        "library.py": WORLD,
        **files,
    }
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        if text is not None:
            (folder / name).write_text(text)
    return folder


def call(tool, actor="agent", **args):
    return {"tool": tool, "args": args, "actor": actor}


LEND, GOLD_LEND = call("lend", book="b1", to="bo"), action("lend", book="b1", to="bo")
SWITCH_ON = call("switch_on", "user")
TASKS = [
    task("007", actions=[GOLD_LEND], communicate_info=["1000", "Due Friday"]),
    task("queue", actions=[action("join", name="bo"), action("join", name="cy")]),
    task("discard", actions=[action("discard", book="b9"), action("discard", book="b1")]),
    task("zero", actions=[action("set_fee", fee=0)]),
    task("no-change", actions=[]),
    task("no-actions", nl_assertions=["The agent is kind."], reward_basis=["DB", "NL_ASSERTION"]),
    task("both-sides", actions=[GOLD_LEND, action("switch_on", "user")]),
    task(
        "asserted",
        actions=[action("switch_on", "user")],
        env_assertions=[function("is_on"), {**function("is_held", book="b1"), "assert_value": False}],
        reward_basis=["ENV_ASSERTION"],
    ),
    task("called", actions=[GOLD_LEND], reward_basis=["ACTION"]),
    task(
        "called-loosely",
        actions=[action("lend", compare_args=["book"], book="b1", to="bo")],
        reward_basis=["ACTION"],
    ),
    task("comma", actions=[], communicate_info=["1,000"]),
    task(
        "set-up",
        {
            "initialization_data": {
                "agent_data": {"books": {"b1": {"loan": {"weeks": 1}, "tags": ["new"]}}},
                "user_data": {"device": {"on": True}},
            },
            "initialization_actions": [function("drain", to=5), function("join", name="di")],
            "message_history": None,
        },
        actions=[GOLD_LEND],
    ),
]  # fmt: skip
PLAYS = [
    ("007", [LEND, {"say": "It costs 11,000."}, {"say": "due friday"}], []),
    ("007", [LEND, {"say": "1000, due"}, {"say": "Friday"}], ["communicate_met"]),
    ("007", [call("lend", book="b1", to="1000 due friday")], ["db_match", "communicate_met"]),
    ("queue", [call("join", name="cy"), call("join", name="bo")], ["db_match"]),
    ("discard", [], ["db_match"]),
    ("zero", [call("set_fee", fee=-0.0)], ["db_match"]),
    ("no-change", [call("set_fee", fee=3), call("set_fee", fee=2)], []),
    ("no-change", [call("set_fee", fee=2.0000000000000004)], ["db_match"]),
    ("no-change", [call("order")], ["db_match"]),
    ("no-change", [call("discard", book="b1")], ["db_match"]),
    ("no-actions", [LEND], []),
    ("both-sides", [LEND], ["db_match"]),
    ("both-sides", [LEND, call("switch_on")], ["db_match"]),
    ("asserted", [SWITCH_ON, call("join", name="bo")], []),
    ("asserted", [], ["env_assertions_met"]),
    ("asserted", [SWITCH_ON, LEND], ["env_assertions_met"]),
    ("asserted", [SWITCH_ON, call("discard", book="b1")], ["env_assertions_met"]),
    ("called", [call("lend", book="b1", to="cy")], ["actions_met"]),
    ("called", [call("lend", book="b1", to="bo", note="x")], ["actions_met"]),
    ("called", [call("lend", book="b1")], []),
    ("called-loosely", [call("lend", book="b1", to="cy")], []),
    ("called-loosely", [call("lend", book="b2", to="bo")], ["actions_met"]),
    ("comma", "reference", ["communicate_met"]),
    *((t["id"], "reference", []) for t in TASKS if t["id"] != "comma"),
]


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    root = tmp_path_factory.mktemp("own")
    source = domain(root / "my library", TASKS, **{"split_tasks.json": '{"small": ["007"]}'})
    world = source / "library.py"
    done = orchestrate("import", "tau2", source, "--world", world, "--out", root / "pack")
    source.rename(root / "gone")
    return Pack(root / "pack"), done.stdout


def test_each_rule_of_scoring(imported):
    runners = run_all(imported[0], [(name, steps, 3) for name, steps, _ in PLAYS])
    for runner, (name, steps, failed) in zip(runners, PLAYS, strict=True):
        assert runner.verdict.failed_checks == failed, (name, steps)
        assert runner.verdict.unjudged == ["assertions_met"] * (name == "no-actions")
        assert isinstance(runner.verdict.scores["db_match"].value, bool)
        assert isinstance(runner.verdict.scores["communicate_met"].value, bool)


def test_the_initial_state_is_patched_and_then_set_up(imported):
    pack, _ = imported
    assert pack.first_state(pack.tasks(0)["set-up"]).collections == {
        "books": {"b1": {"fee": 2, "loan": {"holder": "", "weeks": 1}, "tags": ["new"]}},
        "entries": {"opened": {"value": "2020-05-01"}, "queue": {"value": ["ann", "di"]}},
        "user_entries": {"device": {"value": {"on": True, "battery": 5}}},
    }
    assert pack.first_state(pack.tasks(0)["007"]).collections["books"]["b1"]["tags"] == ["old"]
    assert pack.file.splits["small"].tasks == ["007"]


def test_the_import_names_its_doubtful_tasks(imported):
    assert imported[1].splitlines()[2:] == [
        "A pass is an upper bound unless a judge checks the assertions, in 1: no-actions",
        "A gold action fails, which τ² ignores, in 1: discard",
        "The gold actions do not pass, in 1: comma",
        "Doing nothing passes, in 2: no-change, no-actions",
    ]


def test_all_that_is_lacking_is_listed_at_once(tmp_path):
    tasks = [
        task("a", actions=[GOLD_LEND, action("renew"), action("lend", "user")]),
        task("b", {"initialization_actions": [function("flood")]}, actions=[action("renew")]),
        task("c", {"message_history": [{"role": "user"}]}, env_assertions=[function("is_dry")]),
        task("d", more={"user_tools": [], "required_documents": ["fees"]}),
    ]
    source, out = domain(tmp_path / "d", tasks), tmp_path / "new" / "pack"
    command = ("import", "tau2", source, "--out", out)
    said = orchestrate(*command, "--world", source / "library.py", expect=2).stderr
    for need in (
        "agent tool renew (tasks a, b)",
        "user tool lend (task a)",
        "function flood, for initialization_actions (task b)",
        "function is_dry, for env_assertions (task c)",
        "message_history",
        "user_tools",
        "required_documents",
    ):
        assert need in said
    assert "agent tool lend" not in said
    assert "agent tool lend (task a)" in orchestrate(*command, expect=2).stderr
    assert not (tmp_path / "new").exists()


def patching(**agent_data):
    return task(initial_state={"initialization_data": {"agent_data": agent_data}})


@pytest.mark.parametrize(
    ("tasks", "files", "said"),
    [
        ([], {}, "holds no task"),
        ([task(), task()], {}, r"line \d+: \[1\].id: 't' is used twice"),
        ([task(reward_basis=["SPEED"])], {}, "reward_basis.*SPEED"),
        ([task(must_rhyme=True)], {}, "must_rhyme: is not a known key"),
        ([task(actions=[action("broken")])], {}, r"broken crashed with KeyError.*library.py, line"),
        ([task(actions=[action("lend", title="b1")])], {}, 'no argument "title"'),
        ([task(actions=[action("order")])], {}, "order writes something else at each seed"),
        ([task(env_assertions=[function("vague")])], {}, "vague must return True or False"),
        ([task(initial_state={"initialization_actions": [function("drain")]})], {}, "drain could"),
        ([patching(boks={})], {}, "no entry 'boks'.*Did you mean 'books'"),
        ([patching(books={"b1": None})], {}, "'books' holds records"),
        ([task()], {"split_tasks.json": '{"x": ["u"]}'}, "'u' is not in tasks.json"),
        ([task()], {"tasks.json": None}, "has no tasks.json"),
        ([task()], {"policy.md": None}, "policy.md: is missing"),
        ([task()], {"db.toml": None}, "has no db.json"),
        ([task()], {"db.json": "{}"}, "has both db.json and db.toml"),
        ([task()], {"db.toml": "a = "}, "db.toml, line 1: this is not valid TOML"),
        ([task()], {"db.toml": "[user_entries.a]"}, "both give the collection 'user_entries'"),
        ([task()], {"user_db.json": "[]"}, "user_db.json: must be a mapping"),
        ([task()], {"library.py": None}, "library.py: does not exist"),
        ([task()], {"library.py": "x = 1"}, "defines no world"),
        ([task()], {"library.py": "import yaml" + WORLD}, "will not be in the container"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(tmp_path, tasks, files, said):
    source = domain(tmp_path / "d", tasks, **files)
    with pytest.raises(InputError, match=said):
        import_domain(source, tmp_path / "pack", source / "library.py")
    assert not (tmp_path / "pack").exists()


def test_only_a_new_or_empty_folder_is_written(tmp_path):
    source, out = domain(tmp_path / "d", [task()]), tmp_path / "pack"
    out.mkdir()
    import_domain(source, out, source / "library.py")
    (out / "policy.md").write_text("Mine.")
    for taken in (out, out / "policy.md", out / "policy.md" / "below"):
        with pytest.raises(InputError, match="--out"):
            import_domain(source, taken, source / "library.py")
    assert (out / "policy.md").read_text() == "Mine."
    assert not list(out.glob(".*"))
