"""The rules by which a commit becomes a goal, hidden files, and the tests that decide."""

import pytest

from orchestrate_scorers.workspace import File
from orchestrator._importers.git.environment import Environment
from orchestrator._importers.git.goal import goal_of
from orchestrator._importers.git.hidden_paths import hidden, hidden_rules
from orchestrator._importers.git.outcomes import Outcomes, Run
from orchestrator._importers.git.report import Reason, Skip

ADDED = ["def area(width, height):", "return width * height", "Fix the area of a shape"]


@pytest.mark.parametrize(
    ("message", "goal"),
    [
        ("Fix the area of a shape\r\n\r\nCo-authored-by: A <a@b>\r\n", "Fix the area of a shape"),
        ("Fix\n\nNote: it was a sum.\nFixes: #12\nChange-Id: I12", "Fix\n\nNote: it was a sum."),
        ("Fixes: area\n\nFixes: the sum was wrong", "Fixes: area\n\nFixes: the sum was wrong"),
        ("Fix\n\n```diff\n-a\n+b\n```\nAs above.", "Fix\n\nAs above."),
        ("Fix\n\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n\nThat is all.", "Fix\n\nThat is all."),
        ("Fix\n\n- one\n- two", "Fix\n\n- one\n- two"),
        ("Fix\n\n```py\n    return width * height\n```", "Fix"),
        ("Use `return width * height`", "Use `[…]`"),
        ("Add\n\ndef area(width, height):", "Add\n\ndef area(width, height):"),
    ],
)
def test_a_goal_lacks_the_trailers_and_the_patch(message, goal):
    assert goal_of(message, ADDED) == goal


def test_tests_and_what_runs_them_are_hidden_but_not_the_program_that_they_run():
    tests = ["ci/all", "ci/verify.py", "a/tests/x.json", "a/x_test.go", "a/conftest.py", "Makefile"]
    tests += ["golden/1.txt"]
    source = ["tool.py", "a/testing/x.py", "a/contest.py", "a/test/client.py", "package.json"]
    files = dict.fromkeys([*tests, *source], File(b""))
    files["ci/all"] = File(b"make\npython3 tool.py | python3 -u ci/verify.py\n")
    rules = hidden_rules("X=1 ./ci/all", {}, files, ["golden/", "!a/test/"])
    assert list(hidden(files, rules)) == tests


@pytest.mark.parametrize(
    ("command", "tests"),
    [
        ("python3 -m check_sums", ["check_sums.py"]),
        ("pytest --cov=checker checks/ inspect.py", ["checks/a.py"]),
        ("cat inspect.py | diff - ./expected.txt", ["expected.txt"]),
        ("npm test", ["package.json", "verify.js"]),
    ],
)
def test_tests_that_only_the_command_tells_of_are_hidden(command, tests):
    names = "check_sums.py checks/a.py checker/a.py inspect.py expected.txt package.json verify.js"
    files = dict.fromkeys(names.split(), File(b'"test": "node verify.js",'))
    assert list(hidden(files, hidden_rules(command, {}, files, []))) == tests


@pytest.mark.parametrize(
    ("environment", "command", "added"),
    [
        (Environment(), "python3 -m pytest -q", ["pytest"]),
        (Environment(), "sh go.sh", ["python-is-python3", "pytest", "pytest-cov"]),
        (Environment(python_packages=["PyTest<8"]), "pytest", []),
        (Environment(image="mine"), "pytest", []),
        (Environment(), "python3 -m unittest", []),
    ],
)
def test_the_commands_own_tools_are_added(environment, command, added):
    files = {"go.sh": File(b"# make sure\npython -m pytest --cov\n")}
    assert [name.split("==")[0] for name in environment.sandbox(command, files)[1]] == added


def runs(**tests):
    """Each test's letters say whether it passed or failed in each run."""
    count = len(next(iter(tests.values())))
    results = [{name: marks[n] == "p" for name, marks in tests.items()} for n in range(count)]
    return [Run(exit_code=int(not all(one.values())), tests=one) for one in results]


def test_a_test_that_flakes_here_or_on_another_commit_decides_nothing():
    outcomes = Outcomes(
        runs(mended="ff", kept="pp", never="ff", early="pf", late="ff", known="pp", broken="pp"),
        runs(mended="pp", kept="pp", never="ff", early="pp", late="pf", known="pp", broken="ff"),
    )
    assert outcomes.flaky() == {"early", "late"}
    required = outcomes.required({"known"})
    assert (required["fail_to_pass"], required["pass_to_pass"]) == (["mended"], ["kept"])


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (runs(coin="ff"), runs(coin="pp"), Reason.FLAKY),
        ([Run(exit_code=1), Run(exit_code=0)], [Run(exit_code=0)] * 2, Reason.FLAKY),
        ([Run(exit_code=1)], [Run(exit_code=0), Run(exit_code=1)], Reason.FLAKY),
        (
            [Run(exit_code=1, other_tests={"doctest": False})],
            [Run(exit_code=0, other_tests={"doctest": True})],
            Reason.NO_FAILING_TEST,
        ),
    ],
)
def test_an_exit_code_does_not_stand_in_for_a_flaky_or_editable_test(before, after, reason):
    with pytest.raises(Skip) as skip:
        Outcomes(before, after).required({"coin"})
    assert skip.value.reason == reason
