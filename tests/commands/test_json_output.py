"""What programs read stays: the keys that each command prints with --json, and MCP's tools.

Run `python -m tests.commands.test_json_output` to write tests/json_output.txt, and see that it
lost nothing.
"""

import asyncio
import contextlib
import dataclasses
import http.server
import json
import os
import secrets
import shutil
import signal
import tempfile
import threading
import types
import typing
from pathlib import Path
from typing import Any
from unittest import mock

import pytest
import structlog
import typer
from mcp import Client, StdioServerParameters
from pydantic import BaseModel
from typer.testing import CliRunner

from orchestrate_scorers.activity import Activity
from orchestrate_scorers.connection import Connection
from orchestrate_scorers.evidence import TraceLine
from orchestrator._analysis.agreement import Reviewed
from orchestrator._analysis.comparison import Comparison
from orchestrator._analysis.gates import Decision
from orchestrator._analysis.summary import Summary
from orchestrator._cli import app
from orchestrator._cli.image_files import ImageFile
from orchestrator._episode.results import Result, StoredEvidence
from orchestrator._eval.plan import ScriptLine
from orchestrator._eval.replay import Replay
from orchestrator._eval.sweep.size import Size
from orchestrator._importers.agentdojo.report import Imported as FromAgentDojo
from orchestrator._importers.git.report import Imported as FromGit
from orchestrator._importers.harbor.importer import Imported as FromHarbor
from orchestrator._importers.tau2.importer import Imported as FromTau2
from orchestrator._importers.transcripts.importer import Imported as FromTranscripts
from orchestrator._suite.night import NightReport
from orchestrator._validate.findings import Audit, Finding
from orchestrator._why.findings import Causes
from orchestrator._why.findings import Finding as Cause
from tests.support.cli import ORCHESTRATE, REPO, environment, read, write_lines
from tests.support.harbor import write_task

PINNED = REPO / "tests/json_output.txt"
HEADER = """\
# The keys that each command prints with --json, and what `serve` offers over MCP.
# `[]` is each item of a list, and `*` each key of a mapping whose keys are data.
# Written by `python -m tests.commands.test_json_output`. It may gain lines, and never lose one.
"""


class GatedSummary(Summary, Decision):
    """Types the parts of a summary that is printed with what its gates decided."""


class Episode(Result):
    """Types the parts of an episode that is printed whole."""

    trace: list[TraceLine]
    evidence: StoredEvidence | None
    activity: list[Activity] | None
    connections: list[Connection]
    why: Cause | None


class PatchStep(BaseModel):
    """One step of a JSON Patch."""

    op: str
    path: str
    value: Any


# The source types these as plain dictionaries, but their keys are ours.
EXACT_TYPES = {(TraceLine, "diff"): list[PatchStep], (Finding, "script"): ScriptLine}

EVAL = "eval pack --agent reference --runtime process --out fresh"
SWEEP = "sweep pack --faults --agent reference --runtime process --tasks plain --routes-from run"

# A title, a command line, and the model of its output. In order, since some read what others made.
# Output with no model must have an item in each list of objects.
CASES = [
    ("new", "new started", None),
    ("validate", "validate lax --tasks plain --runtime process", Audit),
    ("eval", EVAL, Summary),
    ("eval (gates)", f"{EVAL} --resume --baseline run", GatedSummary),
    ("sweep", f"{SWEEP} --sample 1 --out swept", Summary),
    ("sweep (dry run)", f"{SWEEP} --dry-run", Size),
    ("show (run)", "show run", Summary),
    ("show (episode)", "show run busy.1", Episode),
    ("report", "report run", None),
    ("list", "list --runs .", None),
    ("list (pack)", "list pack", None),
    ("review", "review run --agreement", Reviewed),
    ("compare", "compare fresh run", Comparison),
    ("gate", "gate fresh --baseline run --must-pass plain", GatedSummary),
    ("suite", "suite suite.yaml", NightReport),
    ("rescore", "rescore run --out rescored", Summary),
    ("replay", "replay run", Replay),
    ("fork", "fork run plain --at 1 --out forked", Summary),
    ("why", "why run", Causes),
    ("merge", "merge shard --out merged", Summary),
    ("merge (gates)", "merge shard --out gated --baseline run", GatedSummary),
    ("import tau2", "import tau2 domain --world domain/tools.py --out from-tau2", FromTau2),
    ("import agentdojo", None, FromAgentDojo),  # It needs an index, and prints this model whole.
    ("import harbor", "import harbor harbor-task --out from-harbor", FromHarbor),
    ("import git", None, FromGit),  # It needs a real engine, and prints this model whole.
    ("import transcripts", "import transcripts log.jsonl --out from-log", FromTranscripts),
    ("doctor", "doctor", None),
    ("save-images", None, ImageFile),  # These two need a real engine, and root.
    ("load-images", None, ImageFile),
    ("clean", f"clean --run made-up-{secrets.token_hex(8)}", None),
]

SUITE = """
name: nightly
runtime: process
packs: [{pack: ./pack, tasks: [plain]}]
models: [{agent: reference}]
gates: {min_pass_rate: 1}
"""
TAU2_TOOLS = '''
from orchestrator.world import State, World

world = World()

@world.tool
def lend(state: State) -> None:
    """Lend the book."""
    state.books.require("b1")["lent"] = True
'''
TAU2_TASK = {
    "id": "borrow",
    "user_scenario": {"instructions": "Borrow a book."},
    "evaluation_criteria": {"actions": [{"action_id": "a", "name": "lend", "arguments": {}}]},
}


def write_inputs():
    shutil.copytree(REPO / "tests/released/1", ".", dirs_exist_ok=True)
    Path("suite.yaml").write_text(SUITE)

    shard = shutil.copytree("run", Path("shard"))
    write_lines(shard / "manifest.json", [read(shard, "manifest") | {"shard": [1, 1]}])

    # Any deposit satisfies this scorer, so `validate` has a finding with a script.
    scorers = shutil.copytree("pack", Path("lax")) / "scorers.py"
    scorers.write_text(scorers.read_text().replace("== expected", "> 10"))

    Path("domain").mkdir()
    Path("domain/tasks.json").write_text(json.dumps([TAU2_TASK]))
    Path("domain/db.json").write_text(json.dumps({"books": {"b1": {"lent": False}}}))
    Path("domain/policy.md").write_text("Lend books.")
    Path("domain/tools.py").write_text(TAU2_TOOLS)

    write_task(Path("harbor-task"))

    chat = [{"role": "user", "content": "Are you open?"}, {"role": "assistant", "content": "Yes."}]
    write_lines("log.jsonl", [{"messages": chat}])


class EmptyEngine(http.server.BaseHTTPRequestHandler):
    """A Docker Engine that holds nothing, so that `doctor` and `clean` reach no real one."""

    ANSWERS: typing.ClassVar = {
        "/version": {"ApiVersion": "1.45"},
        "/info": {"NCPU": 1, "MemTotal": 2**30, "ServerVersion": "1", "Driver": "none"},
        "/containers/json": [],
        "/networks": [],
        "/volumes": {"Volumes": []},
    }

    def do_GET(self):
        path = self.path.partition("?")[0].removeprefix("/v1.45")
        self.send_response(200 if path in self.ANSWERS else 404)
        self.end_headers()
        self.wfile.write(json.dumps(self.ANSWERS.get(path, {"message": "Not found"})).encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def isolated():
    """A folder and an engine for the commands. What they set in this process is put back."""
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(contextlib.chdir(folder))

        engine = stack.enter_context(http.server.HTTPServer(("127.0.0.1", 0), EmptyEngine))
        threading.Thread(target=engine.serve_forever, daemon=True).start()
        stack.callback(engine.shutdown)

        variables = {k: v for k, v in environment().items() if not k.startswith("DOCKER_")}
        variables |= {"DOCKER_HOST": f"tcp://127.0.0.1:{engine.server_port}", "no_proxy": "*"}
        variables["ORCHESTRATE_BASE_IMAGE"] = "absent"  # Or `doctor` would bootstrap one.
        stack.enter_context(mock.patch.dict(os.environ, variables, clear=True))

        stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        stack.callback(structlog.configure, **structlog.get_config())
        yield


def printed_by(command_line):
    done = CliRunner().invoke(app, [*command_line.split(), "--json"], catch_exceptions=False)
    # No episode can be played on an engine that holds nothing.
    expected = (3,) if command_line == "doctor" else (0, 1)
    assert done.exit_code in expected, f"{command_line}: exit {done.exit_code}\n{done.output}"
    return json.loads(done.stdout)


def field_types(model):
    """Of the fields that a dump can hold. Empty for a type that has no fields."""
    if dataclasses.is_dataclass(model):
        return typing.get_type_hints(model)
    found = {}
    for name, field in getattr(model, "model_fields", {}).items():
        if not field.exclude:
            found[name] = EXACT_TYPES.get((model, name), field.annotation)
    for name, field in getattr(model, "model_computed_fields", {}).items():
        found[name] = field.return_type
    return found


def sometimes_left_out(model):
    return {name for name, field in getattr(model, "model_fields", {}).items() if field.exclude_if}


def key_paths(path, values, hint):
    """The paths to the leaves of `values`, which are all that was printed at `path`.

    An object that was printed gives its own keys. One that was not, as in an empty list, gives
    those of its type, `hint`. That is None where the type is unknown, and Any for a user's data.
    """
    values = [value for value in values if value is not None]
    kind, inner = typing.get_origin(hint), typing.get_args(hint)
    if kind in (typing.Union, types.UnionType):
        options = [option for option in inner if option is not types.NoneType]
        return {found for option in options for found in key_paths(path, values, option)}
    if hint is Any:
        return {path}

    lists = [value for value in values if isinstance(value, list)]
    if lists or (not values and kind in (list, tuple)):
        items = [item for one in lists for item in one]
        return key_paths(f"{path}[]", items, inner[0] if inner else None)

    objects = [value for value in values if isinstance(value, dict)]
    if values and not objects:
        return {path}
    if kind is dict:
        return key_paths(f"{path}.*", [v for one in objects for v in one.values()], inner[1])

    hints = field_types(hint)
    names = set(hints)
    if objects:
        names = sometimes_left_out(hint).union(*objects)
    paths = set()
    for name in names:
        paths |= key_paths(f"{path}.{name}", [one.get(name) for one in objects], hints.get(name))
    return paths or {path}


async def offered_over_mcp():
    """For a task with a user, which is offered every tool of the server's own."""
    args = ["serve", "pack", "--task", "asks-01", "--runtime", "process"]
    server = StdioServerParameters(command=ORCHESTRATE, args=args, env=environment())
    found = set()
    async with Client(server) as client:
        for tool in (await client.list_tools()).tools:
            if tool.name == "deposit":  # The pack's.
                continue
            found.add(f"tool {tool.name}")
            for name in tool.input_schema["properties"]:
                need = "required" if name in tool.input_schema["required"] else "optional"
                found.add(f"tool {tool.name} {name} ({need})")
        if client.server_capabilities.prompts:
            found |= {f"prompt {one.name}" for one in (await client.list_prompts()).prompts}
        if client.server_capabilities.resources:
            found |= {f"resource {one.uri}" for one in (await client.list_resources()).resources}
    return found


def current_lines():
    lines = []
    with isolated():
        write_inputs()
        for title, command_line, model in CASES:
            paths = key_paths("", [command_line and printed_by(command_line)], model)
            lines += [f"{title}: {path.removeprefix('.')}" for path in sorted(paths)]
        lines += [f"serve: {name}" for name in sorted(asyncio.run(offered_over_mcp()))]
    return lines


def commands_with_json(command, words=()):
    if any("--json" in parameter.opts for parameter in command.params):
        yield " ".join(words)
    for name, below in getattr(command, "commands", {}).items():
        yield from commands_with_json(below, (*words, name))


@pytest.fixture(scope="module")
def current():
    return set(current_lines())


@pytest.fixture
def pinned():
    return {line for line in PINNED.read_text().splitlines() if not line.startswith("#")}


def test_every_command_with_json_has_a_case():
    commands = set(commands_with_json(typer.main.get_command(app)))
    covered = {title.partition(" (")[0] for title, _, _ in CASES}
    assert commands == covered, "Each command that takes --json needs a line in CASES."


def test_nothing_pinned_is_lost(current, pinned):
    lost = sorted(pinned - current)
    assert not lost, "\n".join(["Programs read these. Put them back:", *lost])


def test_nothing_new_is_unpinned(current, pinned):
    new = sorted(current - pinned)
    advice = (
        "These would be public for ever. "
        "Leave them out, or run `python -m tests.commands.test_json_output`:"
    )
    assert not new, "\n".join([advice, *new])


def test_a_model_supplies_only_the_keys_of_what_was_not_printed():
    printed = {"episodes": 1, "added": {"key": 1}, "divergences": [], "errors": {"a.1": "why"}}
    paths = key_paths("", [printed], Replay)
    assert {".episodes", ".added.key", ".divergences[].step", ".errors.*"} <= paths
    assert ".calls" not in paths


if __name__ == "__main__":
    PINNED.write_text(HEADER + "".join(f"{line}\n" for line in current_lines()))
