"""The shell tools, the workspace and a pack's own image."""

import hashlib

import docker
import pytest

from orchestrate_scorers.workspace import File, unified_diff
from orchestrator._errors import EngineError
from orchestrator._packs.pack import Pack
from tests.support.cli import orchestrate, read, results, write_lines
from tests.support.engine import docker_runtime
from tests.support.playing import run_all
from tests.support.shell_packs import (
    BROKEN,
    CHECK,
    FIX,
    FIXED,
    bash,
    outcome,
    outputs,
    repair_task,
    runners_of,
    write,
    write_shell_pack,
)
from tests.support.steps import call

SLEEPERS = "cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -o 'sleep 30[0-9] '"
# The watcher belongs to an earlier command, so the time-out leaves it alone.
WATCH = f"(until [ $({SLEEPERS} | wc -l) = 2 ]; do sleep 0.1; done; echo both >/tmp/seen) &"
GREET = {"description": "Greet.", "run": 'echo "hi $name"', "args": {"name": "Whom."}}


@pytest.fixture(scope="module")
def runners(tmp_path_factory):
    seeded = {
        "folder": "seed",
        "files": {"run": "#!/bin/sh\necho ran"},
        "setup": "cp .hidden made",
    }
    tasks = [
        repair_task(),
        repair_task("seeded", workspace=seeded),
        repair_task("hurried", limits={"seconds": 3}),
        repair_task("bad-setup", workspace={"setup": "echo oops; false; true"}),
        repair_task("huge-seed", workspace={"setup": "truncate -s 1G hole"}),
    ]
    folder = write_shell_pack(
        tmp_path_factory.mktemp("pack"),
        tasks,
        {"seed/.hidden": "dot", "seed/calc.py": BROKEN},
        shell={"command_seconds": 5, "commands": {"greet": GREET}},
    )
    cases = {
        "time-out": [
            bash(WATCH),
            bash("n=300; echo begun; setsid sleep $n & sleep $n"),
            bash(f"cat /tmp/seen; {SLEEPERS}"),
        ],
        "fifo": [bash("mkfifo pipe"), call("read_file", path="pipe")],
        "hurried": ("hurried", [FIX, bash("sleep 100"), bash("true")]),
        "commands": [
            bash("pwd; echo err >&2; printf '\\xff'; exit 3"),
            bash("n=301; sleep $n & echo left"),
            bash(f"until {SLEEPERS}; do :; done"),
            bash("cat"),
            bash("a\0b"),
            call("greet", name="$(echo no); 'x'"),
            call("nope"),
        ],
        "files": [
            write("a/b/-c d.txt", "één één"),
            call("read_file", path="/workspace/a/b/-c d.txt"),
            call("edit_file", path="a/b/-c d.txt", old="één", new="1"),
            call("edit_file", path="calc.py", old="-", new="+"),
            call("read_file", path="absent"),
            call("read_file", path="/dev/zero"),
            write("/etc/mine", "x"),
        ],
        "seeded": ("seeded", [bash("./run; cat made")]),
        "bad setup": ("bad-setup", []),
        "huge seed": ("huge-seed", []),
    }
    return runners_of(folder, cases)


def test_a_time_out_ends_the_whole_tree(runners):
    _, timed_out, afterwards = outputs(runners["time-out"])
    assert timed_out.startswith("begun\n\n[Timed out after 5 s.")
    assert afterwards == "both"


def test_a_file_tool_times_out_too(runners):
    assert outputs(runners["fifo"])[1] == "pipe: Timed out."


def test_work_done_before_a_time_limit_in_mid_command_counts(runners):
    assert outcome(runners["hurried"]) == ("time_limit", True)
    assert [line.error_kind for line in runners["hurried"].evidence.trace] == [None, "interrupted"]


def test_commands(runners):
    assert runners["commands"].evidence.trace[0].result["exit_code"] == 3
    assert outputs(runners["commands"]) == [
        "/workspace\nerr\n\ufffd",
        "left",
        "sleep 301",
        "",
        "command holds a NUL character. Remove it.",
        "hi $(echo no); 'x'",
        "There is no tool 'nope'. The tools are: bash, read_file, write_file, edit_file, greet.",
    ]


def test_file_tools(runners):
    assert outputs(runners["files"]) == [
        "Wrote a/b/-c d.txt.",
        "één één",
        "old occurs 2 times in a/b/-c d.txt. Give exact text that occurs once.",
        "Edited calc.py.",
        "absent: No such file or directory.",
        "\0" * 16_384 + "\n[Only the first 16,384 bytes are shown]",
        "/etc/mine: Permission denied.",
    ]
    assert outcome(runners["files"]) == ("final_answer", True)


def test_the_workspace_is_the_folder_then_the_files_then_the_setup(runners):
    assert outputs(runners["seeded"]) == ["ran\ndot"]
    assert sorted(runners["seeded"].evidence.first_files) == [".hidden", "calc.py", "made", "run"]


@pytest.mark.parametrize(("case", "said"), [("bad setup", "oops"), ("huge seed", "be captured")])
def test_a_workspace_that_cannot_be_set_up_is_the_packs_fault(runners, case, said):
    assert (runners[case].verdict, runners[case].ending.stop) == (None, "world_fault")
    assert said in runners[case].ending.detail


def test_one_large_file_does_not_hide_the_rest_of_the_diff():
    first = {"a": File(b"1\n" * 9000), "b": File(b"old\n")}
    last = {"a": File(b"2\n" * 9000), "b": File(b"new\n")}
    assert unified_diff(first, last) == (
        "--- a/a\n+++ b/a\n(too large to compare)\n--- a/b\n+++ b/b\n@@ -1 +1 @@\n-old\n+new\n"
    )


def test_a_run_keeps_the_diff_and_every_file_under_its_digest(tmp_path):
    pack, run = write_shell_pack(tmp_path / "pack", [repair_task()]), tmp_path / "run"
    steps = [FIX, bash("head -c 60M /dev/zero >big; ln -s ../.. up")]
    script = write_lines(tmp_path / "script.jsonl", [{"task_id": "repair", "steps": steps}])
    orchestrate("eval", pack, "--script", script, "--out", run)
    [result] = results(run).values()
    assert result["scores"]["tests_passed"] is True
    episode = run / "episodes" / result["episode_id"]
    assert "-    return a - b\n+    return a + b\n" in (episode / "workspace.diff").read_text()
    digest = hashlib.sha256(FIXED.encode()).hexdigest()
    assert read(episode, "evidence")["last_files"]["calc.py"]["sha256"] == digest
    assert (run / "files" / digest).read_text() == FIXED
    assert not any(path.is_symlink() for path in run.rglob("*"))


def test_the_process_runtime_refuses_a_shell_pack(tmp_path):
    pack = write_shell_pack(tmp_path / "pack", [repair_task()])
    refused = orchestrate("eval", pack, "--runtime", "process", "--out", tmp_path / "run", expect=2)
    assert "Use --runtime docker" in " ".join(refused.stderr.split())


def test_an_unknown_oci_runtime_is_an_error(tmp_path):
    folder = write_shell_pack(tmp_path, [repair_task()], sandbox={"oci_runtime": "absent"})
    with pytest.raises(EngineError, match="no OCI runtime 'absent'"):
        runners_of(folder, {"any": []})


@pytest.mark.slow
def test_a_packs_own_dockerfile_and_python_packages(tmp_path):
    dockerfile = (
        "ARG ORCHESTRATE_BASE\nFROM $ORCHESTRATE_BASE\n"
        "ENV MOOD=calm PYTHONSAFEPATH=1\nCOPY old /app/old\n"
    )
    own = {"dockerfile": "image/Dockerfile", "python_packages": ["six"]}
    loose = {**own, "profile": "loose"}
    gone = {"name": "gone", "run": "ls", "stdout": "calc.py"}
    tasks = [
        repair_task(sandbox=own),
        repair_task("loose", {"checks": [CHECK, gone]}, sandbox={**loose, "workdir": "/app"}),
        repair_task("new-folder", sandbox={**loose, "workdir": "/not/there"}),
        repair_task("no-folder", sandbox=loose),
    ]
    folder = write_shell_pack(tmp_path, tasks, {"image/Dockerfile": dockerfile, "image/old": "hi"})
    cases = {
        "strict": [bash("id -u; echo $MOOD; cat /app/old; python3 -c 'import six'"), FIX],
        "loose": ("loose", [bash("id -u; touch /etc/mine; rm old"), FIX]),
        "new-folder": ("new-folder", [FIX]),
        "no-folder": ("no-folder", [FIX]),
    }
    runners = runners_of(folder, cases)
    assert outputs(runners["strict"])[0] == "10001\ncalm\nhi"
    assert outputs(runners["loose"])[0] == "0"
    for name in ("strict", "loose", "new-folder"):
        assert outcome(runners[name]) == ("final_answer", True)
    assert runners["no-folder"].ending.stop == "world_fault"


def test_a_container_that_will_not_freeze_is_still_captured_and_scored(tmp_path):
    pack = Pack(write_shell_pack(tmp_path, [repair_task()]))

    def refuse(name):
        raise docker.errors.APIError("", explanation="OCI runtime pause failed: unable to freeze")

    with docker_runtime(pack) as (runtime, _):
        runtime.engine.api.pause = refuse
        [runner] = run_all(pack, [("repair", [FIX], 0)], runtime)
    assert runner.verdict.passed
