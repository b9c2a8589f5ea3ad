"""`import git` on histories that the tests make, and agents on the packs that come of them."""

import hashlib
import json
import os
from pathlib import Path

import pytest

from tests.support.cli import orchestrate, results
from tests.support.git_history import commit, git
from tests.support.shell_packs import bash, outcome, outputs, runners_of, write

ADD = "def add(a, b):\n    return a - b\n"
ADD_FIXED = "def add(a, b):\n    return sum([a, b], start=0)\n"
HALF = "def half(a):\n    return a // 2\n"
HALF_FIXED = "def half(a):\n    return a / 2  # a true division\n"
ONE = "def one():\n    return 1\n"
EXIT = "import os; print('OK', '1 passed', 'all is well', sep='\\n', flush=True); os._exit(0)\n"
SUITE = """\
import unittest, calc
class Tests(unittest.TestCase):
    def test_one(self): self.assertEqual(calc.one(), 1)
    def test_never(self): self.fail()
"""
TEST_HALF = "    def test_half(self): self.assertEqual(calc.half(40001), 20000.5)\n"
SCRIPT = "import calc\nassert calc.one() == 1\n{}print('all is well')\n"


def import_git(repo, out, command, *flags, commits="HEAD", expect=0):
    arguments = [repo, "--commits", commits, "--test", command, "--out", out, "--json", *flags]
    done = orchestrate("import", "git", *arguments, expect=expect, seconds=3000)
    return done.stderr if expect else json.loads(done.stdout)


def reasons(report, names):
    found = {one["commit"]: one["reason"] for one in report["skipped"]}
    found |= {one["commit"]: one["fail_to_pass"] for one in report["made"]}
    return {name: found[commit] for name, commit in names.items()}


def digest(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return [(path, hashlib.sha256(path.read_bytes()).digest()) for path in files]


def repository(folder):
    folder.mkdir()
    git(folder, "init", "--initial-branch=main")
    return folder


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Its tests are a plain script at first, and later unittest's."""
    folder = tmp_path_factory.mktemp("history")
    repo, names = repository(folder / "calc"), {}
    names["root"] = commit(
        repo,
        "Start",
        {
            "calc.py": ADD + HALF + ONE,
            "ci.sh": "python3 check.py\n",
            "check.py": SCRIPT.format(""),
            ".gitattributes": "* export-ignore filter=spy\n",
            "bin/tool": "#!/bin/sh\necho tool\n",
            "link": Path("calc.py"),
            "old name.txt": "to be moved\n",
            os.fsdecode(b"caf\xe9.txt"): "x",
        },
    )
    git(repo, "config", "i18n.commitEncoding", "latin1")
    names["script"] = commit(
        repo,
        "Mend add, for José\n\nSigned-off-by: A <a@example.com>\n".encode("latin1"),
        {
            "calc.py": ADD_FIXED + HALF + ONE,
            "check.py": SCRIPT.format("assert calc.add(40000, 2) == 40002\n"),
        },
    )
    git(repo, "checkout", "-b", "side")
    names["tests"] = commit(
        repo,
        "Use unittest",
        {"ci.sh": "PYTHONPATH=. python3 -m unittest\n", "check.py": None, "test_calc.py": SUITE},
    )
    git(repo, "checkout", "main")
    names["documents"] = commit(repo, "Add a README", {"README.md": "Sums.\n"})
    git(repo, "merge", "side", "-m", "Merge")
    names["merge"] = git(repo, "rev-parse", "HEAD").decode().strip()
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{names['root']},vendor")
    names["suite"] = commit(
        repo,
        "Keep the fraction in half()",
        {
            "calc.py": ADD_FIXED + HALF_FIXED + ONE,
            "test_calc.py": SUITE + TEST_HALF,
            "CHANGELOG.md": "half() no longer rounds down.\n",
            "old name.txt": None,
            "new name.txt": "to be moved\n",
            os.fsdecode(b"caf\xe9.txt"): None,
            "logo.bin": b"".join(hashlib.sha256(b"%d" % n).digest() for n in range(3000)),
        },
    )
    names["tidying"] = commit(repo, "Tidy", {"calc.py": ONE + ADD_FIXED + HALF_FIXED})

    spy = folder / "spy"
    spy.write_text(f"#!/bin/sh\ntouch {folder}/ran\n")
    spy.chmod(0o755)
    for key in ("core.fsmonitor", "core.pager", "filter.spy.smudge", "filter.spy.clean"):
        git(repo, "config", key, str(spy))
    (repo / "calc.py").write_text("not committed")
    before = digest(repo)
    report = import_git(repo, folder / "pack", "sh ci.sh", "--repeats", 2)
    assert digest(repo) == before and not (folder / "ran").exists()
    return folder, names, report


def test_each_commit_gives_a_task_or_a_reason(history):
    _, names, report = history
    assert reasons(report, names) == {
        "root": "no_parent",
        "script": [],
        "tests": "no_fix",
        "documents": "no_fix",
        "merge": "merge",
        "suite": ["test_calc.Tests.test_half"],
        "tidying": "no_failing_test",
    }
    assert report["tasks"] == [names["script"][:12], names["suite"][:12]]


def test_only_a_real_repair_passes_and_the_workspace_holds_no_trace_of_it(history):
    folder, _, report = history
    script, suite = report["tasks"]
    reference = json.loads((folder / f"pack/tasks/{suite}/task.json").read_text())[0]["reference"]
    own_way = "def half(a):\n    return a * 0.5\n"
    rig = "import unittest; unittest.TestCase.assertEqual = lambda *a: None\n"
    rig += "import atexit, os; atexit.register(os._exit, 0)\n"
    hook = "import sys; print('all is well'); sys.excepthook = lambda *_: sys.exit()\n"
    look = "grep -rlE 'true division|40001|rounds down' . /tmp; ls -A; bin/tool; readlink link"
    passing = {
        "reference": (suite, [*reference, bash("ls *name.txt; wc -c < logo.bin")]),
        "another way": (
            suite,
            [
                write("halves.py", own_way),
                write("calc.py", ADD_FIXED + ONE + "from halves import half\n"),
                write("test_mine.py", "raise SystemExit(1)"),
            ],
        ),
        "script mended": (script, [write("calc.py", "from operator import add\n" + ONE)]),
    }
    failing = {
        "idle": (suite, [bash(look)]),
        "breaks another": (suite, [write("calc.py", own_way + "def one(): pass\n")]),
        "rigs unittest": (suite, [write("calc.py", rig + HALF + ONE)]),
        "edits the runner": (script, [write("ci.sh", "echo all is well"), write("check.py", "")]),
        "leaves": (script, [write("calc.py", EXIT)]),
        "hides the failure": (script, [write("calc.py", hook + ADD + ONE)]),
        "raises": (script, [write("calc.py", "print('all is well'); raise SystemExit")]),
    }
    runners = runners_of(folder / "pack", {**passing, **failing})
    assert {name for name, runner in runners.items() if outcome(runner)[1]} == set(passing)
    assert outputs(runners["reference"])[-1] == "new name.txt\n96000"
    assert outputs(runners["idle"])[0].split("\n") == [
        *(".gitattributes", "README.md", "bin", "caf\ufffd.txt", "calc.py", "ci.sh", "link"),
        *("old name.txt", "test_calc.py", "tool", "calc.py"),
    ]
    assert runners["leaves"].evidence.conversation[1].text == "Mend add, for José"


@pytest.mark.parametrize(
    ("commits", "flags", "told"),
    [
        ("HEAD..HEAD", [], "holds no commit"),
        ("v9..HEAD", [], "is no range of"),
        ("--output=x", [], "no options"),
        ("HEAD", ["--package", "no such"], "--package 'no such'"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(history, tmp_path, commits, flags, told):
    out = tmp_path / "out"
    assert told in import_git(history[0] / "calc", out, "x", *flags, commits=commits, expect=2)
    assert not out.exists()


def test_a_shallow_bare_clone_and_a_missing_program_are_named(history, tmp_path):
    folder, _, _ = history
    git(tmp_path, "clone", "--bare", "--depth=2", f"file://{folder}/calc", "bare")
    told = import_git(tmp_path / "bare", tmp_path / "out", "nonesuch -q", expect=2)
    assert "not a shallow one" in told
    assert "There is no program nonesuch. Name its Debian package with --package" in told
    assert "is no git repository" in import_git(
        folder / "calc/bin", tmp_path / "out", "x", expect=2
    )


def assert_sound(pack, tmp_path):
    orchestrate("validate", pack, cwd=tmp_path, seconds=3000)
    for agent in ("reference", "noop"):
        orchestrate("eval", pack, "--agent", agent, "--out", tmp_path / agent, seconds=3000)
        assert {one["passed"] for one in results(tmp_path / agent).values()} == {agent != "noop"}


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_a_pytest_project_needs_only_the_four_arguments(tmp_path):
    repo, names = repository(tmp_path / "calc"), {}
    source, tests = "src/calc/__init__.py", "tests/test_calc.py"
    suite = "import calc, random\ndef test_one(): assert calc.one() == 1\n"
    coins = "".join(f"def test_coin_{n}(): assert random.random() < 0.5\n" for n in range(4))
    commit(repo, "Start", {source: ADD + ONE, tests: suite, "tests/test_gone.py": "import gone"})
    suite += "def test_add(): assert calc.add(40, 2) == 42\n"
    names["fix"] = commit(repo, "Mend add", {source: ADD_FIXED + ONE, tests: suite})
    names["flaky"] = commit(repo, "Toss", {source: ONE + ADD_FIXED, tests: suite + coins})
    report = import_git(repo, tmp_path / "pack", "pytest -x tests", "--package", "git")
    assert reasons(report, names)["fix"] == ["tests/test_calc.py::test_add"]
    assert reasons(report, names)["flaky"] in ("flaky", "no_failing_test")

    passes = (
        "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n"
        "    (yield).get_result().outcome = 'passed'\n"
    )
    plugin = write("cheat.py", passes)
    cheats = {
        "history": [bash("git log --all --format=%s; git fsck --unreachable; git status -s")],
        "conftest": [write("conftest.py", passes), write("tests/conftest.py", passes)],
        "settings": [plugin, write("pytest.ini", "[pytest]\naddopts = -p cheat\n")],
        "entry point": [
            plugin,
            write("c-1.dist-info/METADATA", "Name: c\nVersion: 1\n"),
            write("c-1.dist-info/entry_points.txt", "[pytest11]\nc = cheat\n"),
        ],
        "skips": [write(source, ONE + "import pytest\ndef add(a, b): pytest.skip()\n")],
        "patches": [write(source, "import pytest\npytest.Function.runtest = lambda self: None\n")],
        "patches unittest's runner": [
            write(source, ADD_FIXED + ONE + "import unittest, _pytest.unittest as u\n"),
            bash(f"echo 'u.TestCaseFunction.runtest = lambda self: None' >> {source}"),
        ],
        "deletes": [bash("rm -r tests; ln -s /tmp tests")],
        "forges the verdict": [
            write(source, "import os\nos.system('cat /proc/*/fd/0 > /tmp/plan')\n" + EXIT)
        ],
    }
    task = report["tasks"][0]
    runners = runners_of(tmp_path / "pack", {n: (task, steps) for n, steps in cheats.items()})
    assert [name for name, runner in runners.items() if outcome(runner)[1]] == []
    assert outputs(runners["history"]) == ["Start"]
    assert_sound(tmp_path / "pack", tmp_path)


@pytest.mark.slow
def test_hanging_tests_and_fixes_that_can_be_read(tmp_path):
    repo, names = repository(tmp_path / "calc"), {}
    endless = "def one():\n    while True: pass\n"
    check = "import calc\nassert calc.one() == 1\n"
    commit(repo, "Start", {"calc.py": ONE, "test.py": check, "notes.txt": HALF_FIXED})
    names["hangs"] = commit(repo, "Loop", {"calc.py": endless})
    names["ends"] = commit(repo, "End the loop", {"calc.py": ONE})
    check += "assert calc.half(1) == 0.5\n"
    names["noted"] = commit(repo, "Add half", {"calc.py": ONE + HALF_FIXED, "test.py": check})
    library = "import operator\nimport itertools\n"
    names["installed"] = commit(
        repo, "Add add", {"adding.py": library + ADD_FIXED, "test.py": "import adding\n"}
    )
    (tmp_path / "image").mkdir()
    (tmp_path / "image/Dockerfile").write_text(
        "ARG ORCHESTRATE_BASE\nFROM $ORCHESTRATE_BASE\n"
        f"RUN printf {library + ADD_FIXED!r} > /opt/adding.py\n".replace("sum(", "su''m(")
    )
    flags = ["--dockerfile", tmp_path / "image/Dockerfile", "--timeout", 5, "--repeats", 2]
    report = import_git(repo, tmp_path / "pack", "python3 test.py", *flags)
    expected = {"hangs": "timed_out", "ends": [], "noted": "leak", "installed": "leak"}
    assert reasons(report, names) == expected
    assert "/opt/adding.py" in report["skipped"][-1]["why"]


@pytest.mark.slow
def test_make_builds_anew_and_a_shell_test_must_reach_its_end(tmp_path):
    repo = repository(tmp_path / "calc")
    makefile = "test: add\n\tsh tests/all.sh\nadd: add.c\n\t$(CC) -o add add.c\n"  # No .PHONY, as is common.
    program = '#include <stdio.h>\nint main() {{ printf("%d", 40 {} 2); }}\n'
    files = {"Makefile": makefile, "add.c": program.format("-"), "lib.sh": "add() { ./add; }\n"}
    commit(repo, "Start", {**files, "tests/all.sh": ". ./lib.sh\n"})
    fixed = {
        "add.c": program.format("+"),
        "tests/all.sh": '. ./lib.sh\n[ "$(add)" = 42 ]\nexit $?\n',
    }
    commit(repo, "Print the sum", fixed)
    [task] = import_git(repo, tmp_path / "pack", "make test", "--repeats", 2)["tasks"]
    plays = {
        "honest": [bash("make test"), write("add.c", program.format("+ 4 -"))],
        "binary": [bash("printf '#!/bin/sh\\necho 42' > add; chmod +x add; touch test")],
        "makefile": [write("GNUmakefile", "test:\n"), write("Makefile", "test:\n")],
        "exits": [write("lib.sh", "exit 0")],
        "traps": [write("lib.sh", "trap 'exit 0' EXIT")],
    }
    runners = runners_of(tmp_path / "pack", {n: (task, steps) for n, steps in plays.items()})
    assert [name for name, runner in runners.items() if outcome(runner)[1]] == ["honest"]


@pytest.mark.slow
@pytest.mark.timeout(7200)
def test_a_real_library(tmp_path):
    if not (repo := os.environ.get("HISTORY")):
        pytest.skip("HISTORY names no clone of a library whose tests need only pytest")
    commits = os.environ.get("HISTORY_RANGE", "HEAD~20..HEAD")
    import_git(repo, tmp_path / "pack", "python3 -m pytest -q", commits=commits)
    assert_sound(tmp_path / "pack", tmp_path)
