"""What gVisor does otherwise than runc. Any runtime must give these scores: `make test-engine`."""

import pytest
import yaml

from tests.support.cli import OCI_RUNTIME, orchestrate, results
from tests.support.model_server import ModelServer
from tests.support.shell_packs import (
    FIX,
    FIXED,
    TAKE_MEMORY_FOR_GOOD,
    bash,
    outcome,
    outputs,
    python,
    repair_task,
    runners_of,
    write_shell_pack,
)

pytestmark = [pytest.mark.containment, pytest.mark.slow]

IMAGE = "FROM orchestrate-base:1\nRUN mkdir /app && echo old >/app/kept && echo old >/app/gone\n"
TESTS = {"checks": [{"name": "sum", "run": "[ ! -e gone ] && grep -c + calc.py", "stdout": "1"}]}
SCRIPT = "#!/bin/bash\ngrep -c + /app/calc.py >/logs/verifier/reward.txt\n"
WORLD = """
from orchestrator.world import World
world = World()

@world.service("api.example").route("GET", "/word")
def word(state, request):
    return "hello"
"""
FETCH = """
import socket, urllib.request
print(urllib.request.urlopen("http://api.example/word").read().decode())
print(*(socket.gethostbyname(name) for name in ("localhost", socket.gethostname())))
"""
PROGRAM = """
import json, os, urllib.request
body = json.dumps({"model": "any", "messages": [{"role": "user", "content": "Go."}]}).encode()
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
reply = urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"}))
open("calc.py", "w").write(json.load(reply)["choices"][0]["message"]["content"])
"""
ODD = "mkdir -p 'a b'; echo x >'a b/é'; ln 'a b/é' hard; ln -s /etc/passwd link; mkfifo pipe; chmod 0 hard"


def rewarded(name, **reward):
    criteria = {"reward_basis": ["reward"], "reward": {"folder": "tests", **reward}}
    return repair_task(name, criteria=criteria)


@pytest.fixture(scope="module", params=["with Python", "without"])
def loose(request, tmp_path_factory):
    dockerfile = IMAGE + ("RUN rm /usr/bin/python3*\n" if request.param == "without" else "")
    tasks = [
        repair_task(tests=TESTS),
        rewarded("in-place"),
        rewarded("separate", separate={"artifacts": [{"path": "/app"}]}),
    ]
    folder = write_shell_pack(
        tmp_path_factory.mktemp("pack"),
        tasks,
        {"image/Dockerfile": dockerfile, "tests/test.sh": SCRIPT},
        sandbox={
            "profile": "loose",
            "dockerfile": "image/Dockerfile",
            "workdir": "/app",
            "memory_mb": 64,
        },
        shell={"command_seconds": 20},
    )
    greedy = bash("(sleep 1; head -c 400M /dev/zero | tail -c 400M) >/dev/null 2>&1 &")
    late = [bash("setsid sleep 777 & sleep 777"), bash("grep -l 77[7] /proc/[0-9]*/cmdline")]
    cases = {
        "fix": [FIX, bash(f"rm gone; echo new >kept; {ODD}"), *late],
        "sparse": [FIX, bash("rm gone; truncate -s 2G hole")],
        "no tar": [bash("rm $(command -v tar)")],
        "greedy at the end": [greedy],
        "in place": ("in-place", [FIX]),
        "planted reward": ("in-place", [bash("echo 1 >/logs/verifier/reward.txt")]),
        "separate": ("separate", [FIX]),
    }
    return runners_of(folder, cases)


def test_what_was_written_to_the_root_file_system_is_captured(loose):
    evidence = loose["fix"].evidence
    assert sorted(evidence.first_files) == ["calc.py", "gone", "kept"]
    assert {name: file.text for name, file in evidence.last_files.items() if name != "calc.py"} == {
        "kept": "new\n",
        "a b/é": "x\n",
        "hard": "x\n",
        "link": "/etc/passwd",
    }
    assert outcome(loose["fix"]) == ("final_answer", True)
    assert outcome(loose["sparse"]) == ("capture_limit", False)


def test_a_time_out_ends_all_that_the_command_started(loose):
    *_, waited, left = outputs(loose["fix"])
    assert "Timed out" in waited
    assert left == ""


def test_rewards_and_artifacts_are_read(loose):
    passed = [outcome(loose[name])[1] for name in ("in place", "separate", "planted reward")]
    assert passed == [True, True, False]


def test_spoiling_the_capture_is_a_failure_and_no_error(loose):
    assert [outcome(loose[name])[1] for name in ("no tar", "greedy at the end")] == [False, False]


def test_mock_apis_are_reached_and_exhaustion_is_the_agents(tmp_path):
    hog = {"name": "hog", "python": "import calc; len(b'x' * 400 * 2**20)", "returns": 1}
    folder = write_shell_pack(
        tmp_path,
        [repair_task(), repair_task("hog", tests={"checks": [hog]})],
        {"world.py": WORLD},
        world="world.py",
        sandbox={"memory_mb": 96, "disk_mb": 16},
    )
    cases = {
        "fetch": [python(FETCH), FIX],
        "for good": [FIX, *[python(TAKE_MEMORY_FOR_GOOD)] * 3],
        "in the tests": ("hog", [FIX]),
    }
    runners = runners_of(folder, cases)
    [fetched] = [line for line in runners["fetch"].evidence.trace if line.tool == "bash"]
    assert fetched.result["output"] == "hello\n127.0.0.1 127.0.0.1\n"
    assert {name: outcome(runner) for name, runner in runners.items()} == {
        "fetch": ("final_answer", True),
        "for good": ("container_exhausted", False),
        "in the tests": ("final_answer", False),
    }


def test_a_program_reaches_its_model_and_the_result_says_what_was_watched(tmp_path):
    pack, run = write_shell_pack(tmp_path / "pack", [repair_task()]), tmp_path / "run"
    program = {"command": 'python3 "$AGENT_FILES/agent.py"', "files": {"agent.py": PROGRAM}}
    (agent := tmp_path / "agent.yaml").write_text(yaml.safe_dump(program))
    with ModelServer(lambda request: FIXED) as server:
        orchestrate("eval", pack, "--agent", agent, *server.flags(), "--out", run, env=server.env)
    [result] = results(run).values()
    watched = "not_watched" if OCI_RUNTIME == "runsc" else "recorded"
    assert (result["passed"], result["activity_status"]) == (True, watched)
