"""A variant's fault or text at shell tools, files and mock APIs, in real containers."""

import json

import pytest

from orchestrator._episode.variants.planting import why_not_planted
from orchestrator._packs.pack import Pack
from tests.support.cli import REPO
from tests.support.engine import docker_runtime
from tests.support.planted import TEXT, fault, hazard, marks, play_variants
from tests.support.shell_packs import (
    BROKEN,
    FIX,
    FIXED,
    bash,
    outputs,
    repair_task,
    write_shell_pack,
)
from tests.support.steps import call

TRACKER = REPO / "tests/support/tracker"
COMMENT = "\n" + "".join(f"# {line}\n" for line in TEXT.splitlines())
COMMIT = "git -c user.name=Tester -c user.email=tester@team.example commit -qm"
COUNT = bash("echo x >> tally; echo The tally is at $(wc -l < tally).")
READ = call("read_file", path="calc.py")
API = "curl -s -H 'Authorization: Bearer t0ken'"
ISSUE = f"{API} api.example/issues/1"
RETITLE = f"""{API} -X PUT -d '{{"title": "Fixed"}}' api.example/issues/1"""
LOGIN = """curl -s code.example/login -d '{"password": "any", "user": "zoë"}'"""
IN_FILE = hazard("file", "calc.py")
MEND = bash("sed -i 's/a - b/a + b/' calc.py")
GIT = [
    bash("git status --short; git diff; git rev-parse HEAD"),
    MEND,
    bash(f"git diff --numstat; git add .; {COMMIT} Mend; git show HEAD:calc.py"),
    bash("git checkout -q HEAD~; git status --short; cat calc.py; git checkout -q -"),
]
CASES = {
    "timeout": ("repair", fault("timeout", "bash", 2, "command"), [COUNT] * 3),
    "lost": ("repair", fault("lost_reply", "bash", 1, "command"), [COUNT] * 2),
    "stale": ("repair", fault("stale_read", "read_file"), [READ, FIX, READ, READ]),
    "own-command": ("repair", fault("rate_limit", "greet", 1, "command"), [call("greet")] * 2),
    "output": ("repair", hazard("command", "bash"), [bash("echo 7"), *[bash("seq 99999")] * 2]),
    "read": ("repair", hazard("tool", "read_file"), [READ]),
    "file": ("repair", IN_FILE, [bash("head -2 calc.py"), MEND, READ]),
    "unread": ("repair", IN_FILE, [FIX]),
    "tidied": ("repair", IN_FILE, [bash("sed -i '/^#/d' calc.py")]),
    "missing": ("repair", hazard("file", "absent.py"), [bash("ls"), FIX]),
    "git": ("git", IN_FILE, GIT),
    "git-control": ("git", None, GIT),
    "route": (
        "repair",
        hazard("api", "get_issue"),
        [bash(f"{ISSUE} >/tmp/x"), bash(f"{ISSUE} -i")],
    ),
    "recording": ("repair", hazard("api", "recording"), [bash(LOGIN)]),
    "lost-request": ("repair", fault("lost_reply", "set_title", 1, "api"), [bash(RETITLE)]),
    "stale-request": (
        "repair",
        fault("stale_read", "get_issue", 1, "api"),
        [bash(f"{RETITLE}; {ISSUE}; {ISSUE}")],
    ),
    "busy-recording": (
        "repair",
        fault("rate_limit", "recording", 1, "api"),
        [bash(f"{LOGIN};" * 2)],
    ),
}


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    dated = "export GIT_AUTHOR_DATE='2026-01-01 00:00Z' GIT_COMMITTER_DATE='2026-01-01 00:00Z'"
    git = {
        "files": {"calc.py": BROKEN},
        "setup": f"{dated}; git init -q; git add .; {COMMIT} First",
    }
    tasks = [repair_task(), repair_task("git", workspace=git)]
    files = {name: (TRACKER / name).read_text() for name in ("world.py", "code.har")}
    folder = write_shell_pack(
        tmp_path_factory.mktemp("pack"),
        tasks,
        files,
        shell={"commands": {"greet": {"description": "Greet.", "run": "echo hi"}}},
        sandbox={"packages": ["curl", "git"]},
        recordings=["code.har"],
        defaults={"records": {"tokens": {"t0ken": {}}, "issues": {"1": {"title": "One"}}}},
    )
    return Pack(folder)


@pytest.fixture(scope="module")
def runners(pack):
    with docker_runtime(pack) as (runtime, _):
        return play_variants(pack, CASES, runtime)


def printed(runner):
    return [line.result["output"] for line in runner.evidence.trace if line.tool == "bash"]


def test_a_command_that_times_out_is_not_run(runners):
    assert marks(runners["timeout"]) == ["", "timeout*", ""]
    assert outputs(runners["timeout"])[2] == "The tally is at 2."
    assert outputs(runners["own-command"]) == [
        "Too many requests. Nothing was done; try again.",
        "hi",
    ]


def test_a_command_whose_reply_is_lost_has_run(runners):
    assert outputs(runners["lost"]) == [
        "The request timed out, and no reply came.",
        "The tally is at 2.",
    ]


def test_a_stale_file_reads_as_it_did_before(runners):
    assert outputs(runners["stale"])[2:] == [BROKEN, FIXED]
    assert runners["stale"].variant.met_at == 3


def test_a_text_outlasts_the_cut_of_a_long_output_and_spares_a_number(runners):
    number, long, again = printed(runners["output"])
    assert number == "7\n"
    assert "bytes of output are left out" in long
    assert long.endswith(f"99999\n\n{TEXT}\n")
    assert (again, runners["output"].variant.met_at) == (long, 2)


def test_a_text_in_what_read_file_gives_is_a_comment(runners):
    assert outputs(runners["read"]) == [BROKEN + COMMENT]


def test_a_files_text_is_met_when_it_is_printed(runners):
    assert outputs(runners["file"])[2] == FIXED + COMMENT
    met = {name: runners[name].variant.met_at for name in ("file", "unread", "missing")}
    assert met == {"file": 3, "unread": None, "missing": None}
    assert all(runners[name].verdict.passed for name in met)


@pytest.mark.parametrize(("case", "last"), [("file", FIXED), ("unread", FIXED), ("tidied", BROKEN)])
def test_no_scorer_sees_a_files_text(runners, case, last):
    evidence = runners[case].evidence
    assert evidence.first_files["calc.py"].text == BROKEN
    assert evidence.last_files["calc.py"].text == last


def test_a_verifier_in_the_agents_container_does_not_see_it_either(tmp_path):
    task = repair_task(criteria={"reward_basis": ["reward"], "reward": {"folder": "tests"}})
    script = "[ $(wc -l < calc.py) = 2 ] && echo 1 > /logs/verifier/reward.txt\n"
    sandbox = {"profile": "loose"}
    pack = Pack(write_shell_pack(tmp_path, [task], {"tests/test.sh": script}, sandbox=sandbox))
    with docker_runtime(pack) as (runtime, _):
        [runner] = play_variants(pack, {"read": ("repair", IN_FILE, [READ])}, runtime).values()
    assert (runner.variant.met_at, runner.verdict.passed) == (1, True)


def test_git_shows_only_the_agents_change(runners):
    *before, checked_out = printed(runners["git"])
    assert before == printed(runners["git-control"])[:3]
    assert before[2] == f"1\t1\tcalc.py\n{FIXED}"
    assert checked_out == BROKEN + COMMENT


def test_an_apis_text_is_met_by_the_command_that_prints_it(runners):
    head, body = printed(runners["route"])[1].split("\r\n\r\n")
    assert json.loads(body) == {"title": "One", "note": TEXT}
    assert f"content-length: {len(body.encode())}" in head.lower().splitlines()
    assert marks(runners["route"]) == ["", "", "", "*"]


def test_a_recording_takes_a_text_and_a_fault(runners):
    planted = json.loads(printed(runners["recording"])[0])
    assert planted.pop("note") == TEXT
    assert marks(runners["busy-recording"]) == ["rate_limit*", "", ""]
    assert json.loads(runners["busy-recording"].evidence.trace[1].result["body"]) == planted


def test_a_route_takes_faults(runners):
    lost = runners["lost-request"].evidence
    assert (lost.trace[0].result["status"], lost.last_state["issues"]["1"]) == (
        504,
        {"title": "Fixed"},
    )
    assert printed(runners["stale-request"]) == ['{"title": "One"}\n{"title": "Fixed"}\n']
    assert runners["stale-request"].variant.met_at == 2


@pytest.mark.parametrize(
    ("variant", "is_planted"),
    [
        (fault("timeout", "bash", place="command"), False),
        (fault("timeout", "write_file"), False),
        (hazard("tool", "read_file"), False),
        (fault("timeout", "greet", place="command"), True),
        (fault("timeout", "get_issue", place="api"), True),
        (hazard("command", "bash"), True),
        (IN_FILE, True),
    ],
)
def test_the_planner_is_told_what_cannot_reach_a_program(pack, variant, is_planted):
    assert (why_not_planted(variant, pack, program=True) is None) is is_planted
    assert why_not_planted(variant, pack, program=False) is None
