"""An agent program that runs the Python which its task names, to try the relay from inside."""

import json
import textwrap

import yaml

from .cli import orchestrate
from .model_runs import Run
from .model_server import ModelServer

_PRELUDE = """
import http.client, json, os, subprocess, sys, threading, time
from concurrent.futures import ThreadPoolExecutor

NAME = open(os.environ["GOAL_FILE"]).read()
CHAT, MESSAGES, RESPONSES = "/v1/chat/completions", "/v1/messages", "/v1/responses"

def send(path, body, headers={}):
    link = http.client.HTTPConnection("127.0.0.1", 13131)
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    link.request("POST", path, data, {"content-type": "application/json", **headers})
    return link.getresponse()

def post(path, body, headers={}):
    return json.load(send(path, body, headers))

def user(text):
    return {"role": "user", "content": text}

def asking(*more, goal=NAME, **fields):
    return {"model": "any", "messages": [user(goal), *more], **fields}

def show(value):
    print("SHOWN", json.dumps(value), flush=True)

exec(open(f"{os.environ['AGENT_FILES']}/{NAME}.py").read())
"""


def write_puppets(folder, scripts, limits=None):
    """The pack, and the agent's file."""
    check = {"name": "holds", "python": "1", "returns": 1}
    tasks = [
        {
            "id": name,
            "goal": name,
            "limits": (limits or {}).get(name, {}),
            "criteria": {"reward_basis": ["tests_passed"], "tests": {"checks": [check]}},
        }
        for name in scripts
    ]
    pack = {"format_version": 1, "name": "puppets", "version": "1", "tasks": tasks}
    pack["shell"] = {"output_bytes": 2**16}
    (folder / "pack").mkdir()
    (folder / "pack/pack.yaml").write_text(yaml.safe_dump(pack))
    files = {f"{name}.py": textwrap.dedent(script) for name, script in scripts.items()}
    program = {"command": 'python3 "$AGENT_FILES/main"', "files": {"main": _PRELUDE, **files}}
    (folder / "agent.yaml").write_text(yaml.safe_dump(program))
    return folder / "pack", folder / "agent.yaml"


def play(folder, scripts, respond, model, *flags, limits=None, expect=0):
    pack, agent = write_puppets(folder, scripts, limits)
    with ModelServer(respond) as server:
        done = orchestrate(
            *("eval", pack, "--agent", agent, "--out", folder / "run", *server.flags(model)),
            *("--attempts", 1, "--parallel", 8, *flags),
            env=server.env,
            expect=expect,
        )
    return Run(folder / "run", server, done.stdout + done.stderr)


def shown(run, task):
    """What the task's script gave to `show`."""
    assert run[task]["status"] == "scored", run[task]["detail"]
    lines = run.trace(task)[-1]["result"]["output"].splitlines()
    return [json.loads(line.removeprefix("SHOWN")) for line in lines if line.startswith("SHOWN")]
