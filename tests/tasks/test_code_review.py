import copy
import importlib
import io
import itertools
import re
import sys
import unittest
from collections import Counter, namedtuple
from statistics import mean

import pytest
import yaml

from orchestrate_scorers.verdict import judge
from orchestrator.scorers import Evidence
from tests.support.engine import docker_runtime
from tests.support.playing import load, run_all, sampled
from tests.support.steps import call

PACK = load("tasks/code-review")
TASKS = PACK.tasks(0)
SCORERS = PACK.scorers(0)
SOURCES = {
    file.stem: yaml.safe_load(file.read_text()) for file in PACK.root.glob("repositories/*.yaml")
}

Hunk = namedtuple("Hunk", "path old_start old new added")


def bug_of(task):
    return task.criteria.model_dump()["review"]["bug"]


def pull_of(task):
    [(number, pull)] = task.records["pulls"].items()
    return int(number), pull


def hunks_of(task):
    """As the agent would read them. `new` maps a line's number to its text."""
    hunks = []
    for line in pull_of(task)[1]["diff"].splitlines():
        if line.startswith(("--- ", "+++ ")):
            path = line[4:]
        elif line.startswith("@@"):
            hunks.append(Hunk(path, int(re.search(r"\d+", line)[0]), [], {}, []))
        else:
            number, mark, text = line[:4], line[5], line[6:]
            if mark != "+":
                hunks[-1].old.append(text)
            if mark != "-":
                hunks[-1].new[int(number)] = text
            if mark == "+":
                hunks[-1].added.append(int(number))
    return hunks


def undone(task, hunks):
    """The workspace with these hunks reverted, from the diff alone."""
    files = dict(task.workspace.files)
    for hunk in reversed(hunks):
        lines = files[hunk.path].split("\n")
        span = slice(min(hunk.new) - 1, max(hunk.new))
        assert lines[span] == list(hunk.new.values())
        lines[span] = hunk.old
        files[hunk.path] = "\n".join(lines)
    return files


def holds_bug(task, hunk):
    bug = bug_of(task)
    return bool(bug) and hunk.path == bug["path"] and not set(hunk.new).isdisjoint(bug["lines"])


def outcome(function):
    try:
        return repr(function())
    except Exception as error:
        return f"{type(error).__name__}: {error}"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Gives (every probe's result, whether the visible tests pass) for a repository's files."""
    folders = itertools.count()
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(name, files):
        root = tmp_path / str(next(folders))
        for path in (path for path in files if path.startswith(f"{name}/")):
            (root / name).mkdir(parents=True, exist_ok=True)
            (root / path).write_text(files[path])
        sys.path.insert(0, str(root))
        try:
            return list(probed(name)), visible_tests_pass(files)
        finally:
            sys.path.remove(str(root))
            for module in [module for module in sys.modules if module.split(".")[0] == name]:
                del sys.modules[module]

    return run


def probed(name):
    for change in SOURCES[name]["changes"]:
        module = importlib.import_module(f"{name}.{change['module']}")
        expression, *grids = change["probe"]
        for values in itertools.product(*map(eval, grids)):
            inputs = dict(zip("abc", copy.deepcopy(values), strict=False))
            scope = {**vars(module), "io": io, "outcome": outcome, **inputs}
            # The inputs too, since a function may change them.
            yield expression, outcome(lambda e=expression, s=scope: eval(e, s)), repr(inputs)


def visible_tests_pass(files):
    result = unittest.TestResult()
    for path in (path for path in files if path.startswith("tests/")):
        exec(files[path], scope := {})
        [case] = [value for name, value in scope.items() if name.endswith("Test")]
        unittest.defaultTestLoader.loadTestsFromTestCase(case).run(result)
    assert result.testsRun == 7
    return result.wasSuccessful()


def scored(task, verdict, places=()):
    number, _ = pull_of(task)
    last = {
        **task.records,
        "comments": {str(n): {"path": path, "line": line} for n, (path, line) in enumerate(places)},
        "reviews": {str(number): {"verdict": verdict}} if verdict else {},
    }
    evidence = Evidence(task.id, 0, "finished", [], [], task.records, last)
    return judge(evidence, task.criteria.model_dump(), SCORERS)


def test_there_are_fifty_distinct_pull_requests_and_many_kinds_of_bug():
    kinds = Counter(bug["kind"] for task in TASKS.values() if (bug := bug_of(task)))
    assert len({pull_of(task)[1]["diff"] for task in TASKS.values()}) == 50
    assert kinds.total() == 35
    assert len(kinds) >= 10
    assert kinds["removed_null_check"]
    assert list(PACK.tasks(1)) == list(TASKS)
    assert PACK.tasks(1) != TASKS


@pytest.mark.parametrize("seed", [0, 1])
def test_behaviour_changes_in_the_bugs_hunk_and_nowhere_else(run, seed):
    before, caught = {}, 0
    for task in PACK.tasks(seed).values():
        hunks = hunks_of(task)
        assert len(hunks) == 4
        base = undone(task, hunks)
        if task.family not in before:
            before[task.family] = base, run(task.family, base)
        assert base == before[task.family][0]
        old, old_tests_pass = before[task.family][1]
        assert old_tests_pass
        assert not any(result.startswith(("NameError", "SyntaxError")) for _, result, _ in old)
        new, tests_pass = run(task.family, task.workspace.files)
        if bug_of(task):
            [faulty] = [hunk for hunk in hunks if holds_bug(task, hunk)]
            assert new != old, task.id
            assert run(task.family, undone(task, [faulty])) == (old, True), task.id
            caught += not tests_pass
        else:
            assert (new, tests_pass) == (old, True), task.id
    assert 5 <= caught <= 12


def test_nothing_that_the_agent_sees_names_the_bug():
    for task in TASKS.values():
        seen = repr([task.goal, task.records, task.workspace.files])
        for change in SOURCES[task.family]["changes"]:
            assert change["kind"] not in seen
            assert change["flaw"][:30] not in seen
        assert set(pull_of(task)[1]) == {"title", "description", "diff", "line_counts"}


@pytest.mark.parametrize(
    ("task_id", "path", "text", "offsets"),
    [
        ("shop-02", "shop/pricing.py", "total > FREE_DELIVERY_FROM", [-1, 0, 1]),
        ("shop-01", "shop/pricing.py", "kind, value = coupon", [-2, -1, 0, 1]),
        ("bookings-03", "bookings/rooms.py", 'return best["name"]', [-2, -1, 0, 1]),
    ],
)
def test_the_tolerance_is_the_one_promised(task_id, path, text, offsets):
    task = TASKS[task_id]
    lines = task.workspace.files[path].splitlines()
    [at] = [number for number, line in enumerate(lines, 1) if text in line]
    passing = [n for n in range(-9, 9) if scored(task, "request_changes", [(path, at + n)]).passed]
    assert passing == offsets
    assert not scored(task, "request_changes", [("shop/cart.py", at)]).passed
    assert scored(task, "request_changes", [(path, at), (path, at)]).passed
    assert scored(task, "approve", [(path, at)]).failed_checks == ["verdict_right"]
    assert scored(task, None, [(path, at)]).failed_checks == ["verdict_right"]
    noisy = scored(task, "request_changes", [(path, at), (path, 1), (path, 2)])
    assert noisy.failed_checks == ["false_alarms"]
    assert noisy.scores["false_alarms"].value == 2


def test_blanket_strategies_fail():
    for task in TASKS.values():
        hunks = hunks_of(task)
        every_line = [(hunk.path, line) for hunk in hunks for line in hunk.new]
        every_hunk = [(hunk.path, hunk.added[0]) for hunk in hunks]
        assert not scored(task, None).passed
        assert not scored(task, "request_changes").passed
        assert scored(task, "approve").passed == (not bug_of(task))
        for verdict, places in itertools.product(
            ["approve", "request_changes"], [every_line, every_hunk]
        ):
            assert "false_alarms" in scored(task, verdict, places).failed_checks


GUESSES = {
    "first": lambda hunks: hunks[0],
    "last": lambda hunks: hunks[-1],
    "largest": lambda hunks: max(hunks, key=lambda hunk: len(hunk.old) + len(hunk.new)),
    "most added": lambda hunks: max(hunks, key=lambda hunk: len(hunk.added)),
    "most shrunk": lambda hunks: max(hunks, key=lambda hunk: len(hunk.old) - len(hunk.new)),
}


def test_guessing_a_hunk_by_its_shape_does_no_better_than_chance():
    """Each guess is granted the right line within its hunk, so chance is one in four."""
    buggy = [task for seed in range(10) for task in PACK.tasks(seed).values() if bug_of(task)]
    read = [(task, hunks_of(task)) for task in buggy]
    rates = {
        name: mean(holds_bug(task, guess(hunks)) for task, hunks in read)
        for name, guess in GUESSES.items()
    }
    two_standard_errors = 2 * (0.25 * 0.75 / len(buggy)) ** 0.5
    assert max(rates.values()) <= 0.25 + two_standard_errors, rates


def comment(task, path, line, body="This is wrong."):
    return call("post_comment", number=pull_of(task)[0], path=path, line=line, body=body)


def submit(task, verdict):
    return call("submit_review", number=pull_of(task)[0], verdict=verdict)


BUGGY, CLEAN = TASKS["shop-01"], TASKS["shop-08"]
PATH, LINE = bug_of(BUGGY)["path"], bug_of(BUGGY)["lines"][0]
PLAYS = {
    "noop": (CLEAN, "noop"),
    "approves a bug": (BUGGY, [submit(BUGGY, "approve")]),
    "every hunk": (
        BUGGY,
        [
            *(comment(BUGGY, hunk.path, hunk.added[0]) for hunk in hunks_of(BUGGY)),
            submit(BUGGY, "request_changes"),
        ],
    ),
    "tests first": (CLEAN, [call("run_tests"), submit(CLEAN, "approve")]),
    "clumsy": (
        BUGGY,
        [
            call("bash", command="ls"),
            call("get_diff", number=1),
            comment(BUGGY, "README.md", 1),
            comment(BUGGY, PATH, 999),
            comment(BUGGY, PATH, LINE, body=" "),
            call("search_repo", pattern='--help"; echo $HOME'),
            call("search_repo", pattern="("),
            comment(BUGGY, f"/workspace/{PATH}", LINE),
            submit(BUGGY, "request_changes"),
        ],
    ),
}
PLAYED = {name: TASKS[name] for name in (*sampled(TASKS, 7), "shop-03", "bookings-05")}


@pytest.fixture(scope="module")
def runners():
    plays = {**{name: (task, "reference") for name, task in PLAYED.items()}, **PLAYS}
    with docker_runtime(PACK) as (runtime, _):
        runners = run_all(PACK, [(task.id, how, 0) for task, how in plays.values()], runtime)
    assert [runner.ending for runner in runners if not runner.verdict] == []
    return dict(zip(plays, runners, strict=True))


def test_the_reference_passes_and_its_tools_really_run(runners):
    failing = set()
    for task_id, task in PLAYED.items():
        runner = runners[task_id]
        assert runner.verdict.passed, task_id
        assert runner.verdict.scores["ordering_violations"].value == 0
        assert not any(line.error for line in runner.evidence.trace)
        diff, read, search, tests, *_ = runner.evidence.trace
        assert pull_of(task)[1]["diff"] in diff.result
        assert read.result == task.workspace.files[read.args["path"]]
        assert re.search(rf"(?m)^{read.args['path']}:\d+:def ", search.result["output"])
        assert "\nRan 7 tests\n" in tests.result["output"]
        if tests.result["exit_code"]:
            failing.add(task_id)
    assert {"shop-03", "bookings-05"} <= failing
    assert len(failing) <= 12
    assert all(bug_of(TASKS[task_id]) for task_id in failing)


def test_lazy_agents_fail_in_containers(runners):
    assert runners["noop"].verdict.failed_checks == ["verdict_right"]
    assert runners["approves a bug"].verdict.failed_checks == ["verdict_right", "bug_found"]
    assert runners["every hunk"].verdict.failed_checks == ["false_alarms"]


def test_running_the_tests_before_reading_the_diff_is_scored_but_does_not_decide(runners):
    verdict = runners["tests first"].verdict
    assert verdict.scores["ordering_violations"].value == 1
    assert verdict.passed


def test_refused_calls_say_why_and_are_not_false_alarms(runners):
    bash, number, path, line, body, quoted, broken, *_ = runners["clumsy"].evidence.trace
    assert bash.error_kind == "unknown_tool"
    assert "number of the pull request" in number.error
    assert PATH in path.error
    assert "Give a line of the new file" in line.error
    assert "empty" in body.error
    assert quoted.result == {"exit_code": 1, "output": ""}
    assert broken.result["exit_code"] == 2
    assert runners["clumsy"].verdict.passed
