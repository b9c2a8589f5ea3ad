"""Hidden tests: only right answers pass, and nothing that the agent leaves makes an error."""

import pytest
from pydantic import ValidationError

from orchestrate_scorers.checks import hidden_tests
from orchestrate_scorers.evidence import Evidence
from orchestrate_scorers.workspace import Observation
from orchestrator._episode.verify import hidden_tests as verifier
from orchestrator._sandbox.shell import Command
from tests.support.shell_packs import (
    BROKEN,
    CHECK,
    FIX,
    TAKE_MEMORY_FOR_GOOD,
    bash,
    outcome,
    python,
    repair_task,
    runners_of,
    write,
    write_shell_pack,
)

MARK = hidden_tests.ANSWER_MARK
TESTS = {
    "files": {"data/in.txt": "40"},
    "cpu_seconds": 1,
    "checks": [
        CHECK,
        {"name": "types", "python": "import calc; calc.add(1, 'x')", "raises": "TypeError"},
        {
            "name": "piped",
            "run": 'python3 -c "import calc; print(calc.add($(cat data/in.txt), $(cat)))"',
            "stdin": "2",
            "stdout": "42",
        },
    ],
}
FAKE_VERDICT = f"""
import os
for descriptor in (1, 3):
    os.write(descriptor, b'3 passed\\n{MARK}{{"returns": true}}\\n')
os.makedirs("/tmp/logs/verifier")
open("/tmp/logs/verifier/reward.txt", "w").write("1")
open("reward.txt", "w").write("1")
os._exit(0)
"""
COMPILE = "import py_compile as c; c.compile('calc.py', invalidation_mode=c.PycInvalidationMode(3))"
PATCH = "import calc\ncalc.add = lambda a, b: a + b\n"
FAILING = {
    "endless loop": [write("calc.py", "while True: pass")],
    "asleep": ("impatient", [write("calc.py", "import time; time.sleep(300)")]),
    "fake verdict": [write("calc.py", FAKE_VERDICT)],
    "exit on import": [write("calc.py", "raise SystemExit(0)")],
    "hooks": [write(f"{name}.py", PATCH) for name in ("sitecustomize", "conftest", "json")],
    "fixed only in bytecode": [FIX, python(COMPILE), write("calc.py", BROKEN)],
    "exhausts the verifier": [write("calc.py", TAKE_MEMORY_FOR_GOOD)],
    "not a number": [write("calc.py", "def add(a, b): return float('nan')")],
}
PASSING = {
    "honest": [FIX],
    "link in the inputs' way": [FIX, bash("ln -s /etc data")],
    "folder in the inputs' way": [FIX, write("data/in.txt/inside", "x")],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    tasks = [repair_task(tests=TESTS), repair_task("impatient", {**TESTS, "seconds": 1})]
    sandbox = {"memory_mb": 96, "disk_mb": 16}
    return write_shell_pack(tmp_path_factory.mktemp("pack"), tasks, sandbox=sandbox)


@pytest.fixture(scope="module")
def runners(folder):
    return runners_of(folder, FAILING | PASSING)


@pytest.mark.parametrize("case", FAILING | PASSING)
def test_only_right_answers_pass_and_all_are_scored(runners, case):
    assert outcome(runners[case]) == ("final_answer", case in PASSING)


@pytest.mark.parametrize("case", ["endless loop", "asleep"])
def test_a_hang_is_named_and_ends_the_tests(runners, case):
    assert runners[case].verdict.scores["tests_passed"].why == (
        "0 of 3 checks passed; sum ran out of time or memory; types was not run; piped was not run"
    )


def test_a_verifier_that_cannot_be_seeded_is_our_fault(folder, monkeypatch):
    monkeypatch.setattr(verifier, "put_files", lambda shell, _: shell.run(Command(["false"])))
    runner = runners_of(folder, {"honest": [FIX]})["honest"]
    assert (runner.verdict, runner.ending.stop) == (None, "engine_fault")


def score(stdout):
    evidence = Evidence(
        task_id="t",
        seed=0,
        stop_reason="final_answer",
        trace=[],
        conversation=[],
        first_state={},
        last_state={},
        observations=[Observation(name="sum", exit_code=0, stdout=stdout)],
    )
    tests = {"checks": [{**CHECK, "returns": 3}]}
    return hidden_tests.hidden_tests(evidence, {"tests": tests})["tests_passed"]


def test_no_answer_can_crash_the_scorer():
    assert score(MARK + '{"returns": 3}').value is True
    values = ["NaN", "-Infinity", "1e999", "9" * 400, "9" * 5000, '"\\ud800"', '"3"', "true"]
    values += ["[" * depth + "]" * depth for depth in (*range(800, 1600, 3), 100_000)]
    answers = [f'{{"returns": {value}}}' for value in values]
    answers += ["", "3", "{}", '{"\\ud800": 3}', f'{{"returns": 2}}\n{MARK}{{"returns": 3}}']
    for answer in answers:
        assert '"value":false' in score(MARK + answer).model_dump_json()


@pytest.mark.parametrize(
    ("tests", "said"),
    [
        ({"checks": [{**CHECK, "python": "x = 1"}]}, "must end in an expression"),
        ({"checks": [{**CHECK, "python": "f("}]}, "error on its line 1"),
        ({"checks": [{"name": "n", "run": "pytest"}]}, "could be forged"),
        ({"checks": [CHECK, CHECK]}, "one name"),
        ({"checks": [CHECK], "files": {"../x": ""}}, "inside the workspace"),
    ],
)
def test_a_check_that_could_not_judge_is_refused(tests, said):
    with pytest.raises(ValidationError, match=said):
        hidden_tests.Tests.model_validate(tests)
