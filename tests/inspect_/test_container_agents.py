"""Agents that work inside the episode's container: agent programs, and solvers' `sandbox()`."""

import hashlib
import json

import pytest
import yaml
from inspect_ai.log import read_eval_log

from orchestrator._errors import InputError
from orchestrator._eval.preparation import prepare
from orchestrator._settings.checking import settings_of
from tests.support.cli import REPO, orchestrate, read
from tests.support.engine import leftovers
from tests.support.model_runs import Run
from tests.support.model_server import KEY, ModelServer, Reply, call, http_error
from tests.support.packs import deposit_task, write_pack

FIX = "sed -i 's/-/+/' m.py"
AWKWARD = "solves $(touch made) `touch made` '\" {goal}"

WORLD = """
from orchestrator.world import World

world = World()
notes = world.service("notes.example")

@notes.route("GET", "/today")
def get_note(state, request):
    return "water the plants"
"""
FETCH = "python3 -c \"import urllib.request as u; print(u.urlopen('http://notes.example/today').read())\""

PROGRAM = """
import json, os, subprocess, sys, time, urllib.error, urllib.request

def post(url, body):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    try:
        request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
        return json.load(urllib.request.urlopen(request))
    except OSError as error:
        print("refused", getattr(error, "code", error), flush=True)

CHAT = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
goal = open(os.environ["GOAL_FILE"]).read()
messages = [
    {"role": "system", "content": open(os.environ["INSTRUCTIONS_FILE"]).read()},
    {"role": "user", "content": goal},
]
if goal == "hangs":
    time.sleep(600)
if goal == "overreaches":
    post(CHAT, b"{not json")
    picture = {"type": "image_url", "image_url": {"url": os.environ["HOST_FILE"]}}
    post(CHAT, {"model": "x", "messages": [{"role": "user", "content": [picture]}]})
    post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", {
        "model": "inspect/openai-api/local/other", "max_tokens": 9, "messages": messages[1:],
        "tools": [{"type": "web_search_20250305", "name": "web_search"}],
    })
    sys.exit(7)
while True:
    message = post(CHAT, {"model": "inspect", "messages": messages})["choices"][0]["message"]
    messages.append(message)
    if not message.get("tool_calls"):
        break
    for call in message["tool_calls"]:
        command = json.loads(call["function"]["arguments"]).get("command", "true")
        output = subprocess.getoutput(command)
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
"""

SOLVER = """
from inspect_ai.agent import sandbox_agent_bridge
from inspect_ai.solver import solver
from inspect_ai.tool import bash
from inspect_ai.util import sandbox

ASK = '''
import json, time, urllib.request as u
url = "http://localhost:13131/v1/chat/completions"
body = json.dumps({"model": "inspect", "messages": [{"role": "user", "content": "bridges"}]})
while True:
    try:
        print(json.load(u.urlopen(u.Request(url, body.encode(), {"Content-Type": "application/json"}))))
        break
    except u.HTTPError as error:
        raise SystemExit(error.read())
    except OSError:
        time.sleep(0.2)
'''

@solver
def inside():
    async def solve(state, generate):
        if state.input_text == "bridges":
            async with sandbox_agent_bridge():
                await sandbox().exec(["python3", "-"], ASK)
            return state
        if state.input_text == "files":
            await sandbox().write_file("m.py", (await sandbox().read_file("m.py")).replace("-", "+"))
            return state
        state.tools = [bash()]
        state = await generate(state)
        if state.input_text == "crashes":
            raise ValueError("after the reply")
        return state
    return solve
"""


def shell_pack(folder, goals, limits=None):
    tasks = [
        {
            "id": goal.split()[0],
            "goal": goal,
            "limits": (limits or {}).get(goal, {}),
            "workspace": {"files": {"m.py": "def add(a, b):\n    return a - b\n"}},
            "criteria": {
                "reward_basis": ["tests_passed"],
                "tests": {
                    "checks": [
                        {"name": "adds", "python": "import m; m.add(1, 2)", "returns": 3},
                        {
                            "name": "has the pack's own image",
                            "python": "import shutil; shutil.which('mini') is None",
                            "returns": True,
                        },
                    ]
                },
            },
            "reference": [{"tool": "bash", "args": {"command": FIX}}],
        }
        for goal in goals
    ]
    folder.mkdir()
    (folder / "world.py").write_text(WORLD)
    (folder / "instructions.md").write_text("Be brief.")
    pack = {"format_version": 1, "name": "inside", "version": "1", "shell": {}, "tasks": tasks}
    pack.update(world="world.py", instructions="instructions.md")
    (folder / "pack.yaml").write_text(yaml.safe_dump(pack))
    return folder


def evaluate(folder, agent, respond, goals, limits=None, attempts=1, expect=0):
    with ModelServer(respond) as server:
        done = orchestrate(
            *("eval", shell_pack(folder / "pack", goals, limits), "--out", folder / "run"),
            *("--agent", agent, *server.flags(), "--model-retries", 0, "--attempts", attempts),
            *("--parallel", 10),
            env=server.env,
            expect=expect,
        )
    return Run(folder / "run", server, done.stdout + done.stderr)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    (folder / "host.png").write_text("only on the host")
    program = {
        "command": 'exec python3 "$AGENT_FILES/bin/agent.py"',
        "env": {"HOST_FILE": str(folder / "host.png")},
        "files": {"bin/agent.py": PROGRAM},
    }
    (folder / "agent.yaml").write_text(yaml.safe_dump(program))
    survey = "ls; env; cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n' | grep KEY"

    strays = []

    def respond(request):
        if request.goal == AWKWARD and request.turn == 0:
            commands = [call("bash", command=command) for command in (FETCH, survey, FIX)]
            return Reply("Looking.", [*commands, call("get_note")])
        if request.goal == "stray" and len(strays) < 2 and request.turn < 2:
            # Once the gateway has answered, it gives one 404.
            strays.append(request)
            return [[call("bash", command=FIX)], http_error(404)][request.turn]
        return {
            "outage": http_error(503),
            "not-found": [[call("bash", command="true")], http_error(404)][min(request.turn, 1)],
            "refused": http_error(400, "These messages make no sense."),
            "spends": Reply("Costly.", [call("bash", command=FIX)], tokens=(900, 900)),
            "loops": [call("bash", command="true")],
        }.get(request.goal, "Done.")

    limits = {"hangs": {"seconds": 2}, "spends": {"tokens": 1000}, "loops": {"steps": 1}}
    goals = [AWKWARD, "overreaches", "outage", "refused", *limits]
    goals += ["stray", "not-found"]
    return evaluate(folder, folder / "agent.yaml", respond, goals, limits, expect=3)


@pytest.mark.parametrize(
    ("task", "outcome"),
    [
        ("solves", ("scored", "final_answer", True)),
        ("overreaches", ("scored", "agent_crash", False)),
        ("hangs", ("scored", "time_limit", False)),
        ("spends", ("scored", "token_limit", False)),
        ("loops", ("scored", "step_limit", False)),
        ("refused", ("scored", "malformed_output", False)),
        ("stray", ("scored", "final_answer", True)),
        ("not-found", ("scored", "malformed_output", False)),
        ("outage", ("error", "provider_outage", None)),
    ],
)
def test_how_a_program_ends(programs, task, outcome):
    assert programs.outcome(task)[:3] == outcome, programs[task]["detail"]


def test_a_programs_words_commands_and_requests_are_evidence(programs):
    request, fetch, _, fix, claimed, end = programs.trace("solves")
    assert (request["tool"], request["via"], request["parent_step"]) == ("get_note", "http", 2)
    assert (fetch["tool"], fetch["args"]) == ("bash", {"command": FETCH})
    assert "water the plants" in fetch["result"]["output"]
    assert fix["args"] == {"command": FIX}
    assert claimed["tool"] == "program:get_note"
    assert (end["tool"], end["result"]["exit_code"]) == ("program:exit", 0)
    assert programs.said("solves") == ["Looking.", "Done."]
    assert programs["solves"]["tokens"] == 220


def test_the_goal_arrives_as_text_and_the_key_stays_outside(programs):
    first, second = programs.server.asked(AWKWARD)
    assert first.texts("system") == ["Be brief."]
    assert first.headers["authorization"] == f"Bearer {KEY}"
    surveyed = second.texts("tool")[1]  # As sent to the model, so before any masking.
    assert "OPENAI_API_KEY=no-key-needed" in surveyed
    assert KEY not in surveyed
    assert "made" not in surveyed.split()


def test_the_relay_reaches_only_the_runs_model(programs):
    [request] = programs.server.asked("overreaches")
    assert "web_search" not in json.dumps(request.body)
    assert {request.model for request in programs.server.requests} == {"tiny"}
    assert not any("image_url" in json.dumps(r.body) for r in programs.server.requests)
    ended = programs.trace("overreaches")[-1]["result"]
    assert (ended["exit_code"], ended["output"].count("refused")) == (7, 1)


def test_the_run_records_the_program_and_its_model_calls(programs):
    manifest = read(programs.folder, "manifest")
    source = (programs.folder.parent / "agent.yaml").read_bytes()
    assert manifest["agent_digest"] == hashlib.sha256(source).hexdigest()
    [key] = manifest["agent_program"]["images"]
    assert key in manifest["images"]
    [log] = (programs.folder / "logs").glob("*.eval")
    [sample] = [s for s in read_eval_log(log).samples if s.id == programs["solves"]["episode_id"]]
    replies = [event.output.completion for event in sample.events if event.event == "model"]
    assert replies == ["Looking.", "Done."]
    assert not leftovers(manifest["run_id"])


@pytest.fixture(scope="module")
def solvers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("solvers")
    (folder / "inside.py").write_text(SOLVER)
    starts = []

    def respond(request):
        if request.goal == "retried" and request.turn == 0:
            starts.append(request)
        elif request.goal == "retried" and len(starts) == 1:
            return http_error(503)
        if request.goal == "loops" or (request.goal == "retried" and request.turn == 0):
            return Reply("Trying.", [call("bash", command=f"id -u; ls; touch seen; {FIX}")])
        return "All done."

    goals = ["retried", "loops", "files", "bridges", "crashes"]
    limits = {"loops": {"steps": 2}}
    return evaluate(folder, folder / "inside.py", respond, goals, limits, attempts=2)


def test_inspects_bash_tool_works_in_each_attempts_own_container(solvers):
    assert solvers.outcome("retried") == ("scored", "final_answer", True, 2)
    [line] = solvers.trace("retried")
    assert (line["tool"], line["result"]) == ("bash", {"exit_code": 0, "output": "10001\nm.py\n"})
    assert solvers.said("retried") == ["Trying.", "All done."]


def test_a_solvers_commands_and_file_calls_are_steps(solvers):
    assert solvers.outcome("loops") == ("scored", "step_limit", True, 1)
    assert solvers.calls("loops") == [("bash", True)] * 2
    assert solvers.calls("files") == [("read_file", True), ("write_file", True)]
    assert solvers["files"]["passed"]


def test_a_solvers_own_bridge_works_and_its_plumbing_is_not_traced(solvers):
    [line] = solvers.trace("bridges")
    assert line["args"]["command"] == "python3 -"
    assert "All done." in line["result"]["output"]


def test_a_solver_that_crashes_keeps_its_last_reply(solvers):
    assert solvers["crashes"]["stop_reason"] == "agent_crash"
    assert solvers.said("crashes") == ["All done."]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("command: x\npakages: []", r"agent.yaml, line 2.*packages"),
        ("env: {}", r"agent.yaml.*command"),
        ("command: x\nenv: {OPENAI_API_KEY: mine}", r"line 2.*is set by Orchestrate"),
        ("command: x\nfiles: {../x: y}", r"line 2.*inside \$AGENT_FILES"),
        ("command: x\npython_packages: [--index-url=x]", r"line 2.*python_packages"),
        ("command: x", "needs a model"),
    ],
)
def test_a_bad_program_is_refused(tmp_path, text, complaint):
    (tmp_path / "agent.yaml").write_text(text)
    pack = shell_pack(tmp_path / "pack", ["one"])
    with pytest.raises(InputError, match=complaint):
        prepare(settings_of(pack, agent=str(tmp_path / "agent.yaml")))


def test_a_program_needs_a_pack_with_a_shell(tmp_path):
    pack = write_pack(tmp_path / "pack", [deposit_task("pay")])
    agent, model = REPO / "examples/mini-swe-agent.yaml", "openai/any"
    with pytest.raises(InputError, match="has no shell"):
        prepare(settings_of(pack, agent=str(agent), model=model))


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_mini_swe_agent_solves_a_task(tmp_path):
    commands = ["cat m.py", FIX, "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"]

    def respond(request):
        return Reply(f"Step {request.turn}.", [call("bash", command=commands[request.turn])])

    run = evaluate(tmp_path, REPO / "examples/mini-swe-agent.yaml", respond, ["repair add()"])
    assert run.outcome("repair") == ("scored", "final_answer", True, 1), run["repair"]["detail"]
    assert "Be brief.\n\nrepair add()" in run.server.requests[0].goal
    asked = [line for line in run.trace("repair") if line["tool"] == "bash"]
    assert [line["args"]["command"] for line in asked] == commands
    assert "return a - b" in asked[0]["result"]["output"]
    assert run.said("repair") == ["Step 0.", "Step 1.", "Step 2."]
    manifest = read(run.folder, "manifest")
    [key] = manifest["agent_program"]["images"]
    assert manifest["images"][key] != manifest["image"]
