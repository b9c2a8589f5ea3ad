"""A small sample of each format that users hand us, with the product's own reader for it."""

import json
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field

import yaml

from orchestrator._analysis.review import reviews
from orchestrator._compose import Context, read_compose
from orchestrator._episode.program import SettingsFolder, read_program
from orchestrator._eval.agent_settings import read_set_up
from orchestrator._eval.audit_file import audited
from orchestrator._eval.prices import read_prices
from orchestrator._eval.prompt_files import read_prompts
from orchestrator._eval.sweep.hazard_file import read_hazards
from orchestrator._eval.transcripts.result_file import holds_results, read_results
from orchestrator._files import read_document, read_text
from orchestrator._importers.harbor.importer import import_tasks
from orchestrator._importers.tau2.from_source.checkout import Checkout
from orchestrator._importers.transcripts.importer import import_transcripts
from orchestrator._packs.pack import Pack
from orchestrator._packs.recordings.recording import Recording
from orchestrator._packs.tool_file import read_tools
from orchestrator._sandbox.images.dockerfile_text import DockerfileText
from orchestrator._sandbox.images.ignore_rules import IgnoreRules
from orchestrator._settings.prompts import PromptFiles
from orchestrator._store.reader import RunFolder
from orchestrator._suite.file import read_suite

from .cli import REPO

RELEASED = REPO / "tests/released/2"
_JSON_WILL_DO = (".json", ".yaml", ".har", "talk.jsonl")


@dataclass(frozen=True)
class Format:
    """`read` is given the file, and gives plain data that holds the text `shows`."""

    file: str
    text: str
    read: Callable
    shows: str
    beside: dict = field(default_factory=dict)

    def write(self, folder, data):
        files = {name: text.encode() for name, text in self.beside.items()}
        for name, content in {**files, self.file: data}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder / self.file

    @property
    def value(self):
        """None if the format has no nested values."""
        if self.file.endswith(".toml"):
            return tomllib.loads(self.text)
        return yaml.safe_load(self.text) if self.file.endswith(_JSON_WILL_DO) else None

    def spelt(self, value):
        if self.file.endswith(".toml"):
            return "\n".join(_toml_pairs(value)).encode()
        return json.dumps(value).encode()


def _toml_pairs(table):
    return [f"{json.dumps(key)} = {_toml(one)}" for key, one in table.items() if one is not None]


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(_toml_pairs(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value)


def _released(name):
    return (RELEASED / name).read_text()


_PACK = """\
format_version: 1
name: rates
version: "1"
check_references: true
shell: {login: true}
splits: {small: {families: [small]}}
figures:
  done: {score: tests_passed, split: small, lower_is_better: false, id_separator: "+"}
audit:
  waivers: [{check: noop, tasks: [f*], containing: idle, reason: A judge grades it.}]
sandbox:
  allow_hosts: [mirror.test]
  aliases: [agent]
  networks: [front]
  shm_mb: 16
  sink: true
  services:
    db:
      dockerfile: db/Dockerfile
      build: {context: db, args: {A: b}, target: last}
      ready: [test, -e, /ready]
      networks: [front]
      volumes: [/data]
    web: {image: "web:1", command: serve --port 80, after: [db], env: {A: b}, networks: [front]}
tasks:
  - id: fetch
    family: small
    goal: Fetch the rate.
    user: {instructions: You need the rate., greeting: Hello., prompt: "{instructions}", stop_words: [STOP]}
    criteria:
      reward_basis: [tests_passed]
      tests:
        allow_hosts: [mirror.test]
        checks: [{name: rate, run: cat rate.txt, stdout: "1.25", fresh_services: true}]
"""
_SHEET = """\
id,goal,records.accounts.a.balance,criteria.reward_basis,criteria.communicate,reference.0.tool,reference.0.args
007,Pay 5 euros into account a.,10.5,communicated,15.5,deposit,"{account: a, amount: 5}"
008,"Pay 2, café",0,communicated,2,,
"""
_SHEETS_PACK = {
    "pack.yaml": 'format_version: 1\nname: sheet\nversion: "1"\ntasks: tasks.csv\n',
    "world.py": _released("pack/world.py"),
}
_TOOLS = """\
{"tools": [{"type": "function", "function": {
  "name": "deposit", "description": "Pay money in.", "parameters": {
    "type": "object", "required": ["to"],
    "properties": {"to": {"$ref": "#/$defs/Id"}, "sums": {"type": "array", "items": {"type": "number"}}},
    "$defs": {"Id": {"anyOf": [{"type": "string", "enum": ["a"]}, {"type": "null"}]}}}}},
  {"name": "look", "description": "Look.", "inputSchema": {"type": "object"}, "actor": "user"}]}
"""
_HAR = """\
{"log": {"version": "1.2", "entries": [
  {"request": {"method": "GET", "url": "https://rates.example/euro?key=1", "headers": []},
   "response": {"status": 200, "headers": [{"name": "ETag", "value": "v1"}],
                "content": {"size": 5, "mimeType": "text/plain", "_file": "euro.txt"}}},
  {"request": {"method": "GET", "url": "https://rates.example/euro?key=1"},
   "response": {"status": 304, "headers": [{"name": "ETag", "value": "v1"}], "content": {}}},
  {"request": {"method": "POST", "url": "https://rates.example/sell",
               "postData": {"mimeType": "application/json", "params": [{"name": "a", "value": "1"}]}},
   "response": {"status": 201, "content": {"text": "b2s=", "encoding": "base64"}}}
]}}
"""
_COMPOSE = """\
include: [more.yaml]
services:
  main:
    build: {context: ., dockerfile: Dockerfile, args: [A=b], target: last}
    command: sleep infinity
    environment: ["HOST=${HOST:-db}", "PRICE=$$5"]
    env_file: [{path: app.env, required: true}]
    depends_on: {db: {condition: service_healthy}}
    working_dir: /app
    mem_limit: 1g
    networks: {inner: {aliases: [agent]}}
  db:
    image: postgres:17
    entrypoint: [serve]
    healthcheck: {test: [CMD, "true"], interval: 1m30s, retries: 3, start_period: 5s}
    deploy: {replicas: 1, resources: {limits: {cpus: "0.5", memory: 256M}}}
    volumes: ["data:/data", {type: volume, target: /more}]
    tmpfs: [/tmp]
    links: ["cache:store"]
    expose: [5432]
    shm_size: 64m
    user: "1000"
    restart: always
    networks: [inner]
networks: {inner: {internal: true}}
volumes: {data: {}}
"""
_DOCKERFILE = """\
# syntax=docker/dockerfile:1
ARG BASE=debian:12
FROM --platform=linux/amd64 ${BASE} AS first
RUN --mount=type=cache,from=tools:1,target=/c make \\
    all
COPY <<EOF /note
FROM nowhere
EOF
FROM first AS last
COPY --from=busybox:1 ["a b", "/c"]
ENTRYPOINT ["serve", "-v"]
"""
_ENV = "MODE=fast\n# A note\nexport GREETING=\"café ${MODE}\"\nRAW='$1'\n"
_BESIDE_COMPOSE = {
    "Dockerfile": _DOCKERFILE,
    "app.env": _ENV,
    "more.yaml": "services:\n  cache: {image: 'redis:7', networks: [inner]}\n",
}
_TASK_TOML = """\
version = "1.0"
artifacts = ["/app/out"]

[agent]
timeout_sec = 120.0

[verifier]
timeout_sec = 60.0
env = { MODE = "strict" }

[environment]
cpus = 1
memory_mb = 2048
allow_internet = false

[environment.healthcheck]
command = "true"
retries = 3
"""
_HARBOR = {
    "task/task.toml": _TASK_TOML,
    "task/instruction.md": "Write the answer.\n",
    "task/environment/Dockerfile": "FROM debian:12\nWORKDIR /app\n",
    "task/environment/seed.sql": "SELECT 1;\n",
    "task/solution/solve.sh": "#!/bin/bash\necho 42\n",
    "task/tests/test.sh": "#!/bin/bash\npip install pytest\n",
}
_HARBORS_COMPOSE = """\
services:
  main:
    environment: {DB: db}
    depends_on: [db]
    volumes: ["${HOST_VERIFIER_LOGS_PATH}:/logs/verifier"]
  db:
    image: postgres:17
    ports: ["5432:5432"]
    volumes: ["./seed.sql:/seed/seed.sql:ro"]
"""
_PROJECT = """\
[project]
name = "tau2"
version = "1.0.1"
dependencies = ["pytz>=2025.1"]

[project.optional-dependencies]
voice = ["numpy"]
"""
_SETTINGS = """\
{"env": {"API_KEY": "made-up-key-123"},
 "hooks": {"Stop": [{"command": "~/.helper/hooks/stop.sh", "timeout": 5}]}}
"""
_TALK = [
    {"role": "system", "content": "Keep accounts."},
    {"role": "user", "content": [{"type": "text", "text": "Pay 5 in. I am ada@example.com."}]},
    {
        "role": "assistant",
        "tool_calls": [{"id": "1", "function": {"name": "pay", "arguments": '{"amount": 5}'}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": '{"balance": 15}'},
    {"role": "assistant", "content": "Paid."},
]


def _tasks(folder):
    pack = Pack(folder)
    return [[task.model_dump(), pack.sandbox(task).model_dump()] for task in pack.tasks(0).values()]


def _composed(folder):
    context = Context({}.get, "Set {name}.", allow_network=True, how_to_allow="", main="main")
    composed = read_compose(read_document(folder / "compose.yaml", decimal=str), folder, context)
    return [composed.sandbox.model_dump(), composed.process.script()]


def _dockerfile(file):
    text = DockerfileText(read_text(file))
    return [
        text.images({}, None),
        text.entrypoint({}, "last"),
        sorted(text.needs_of_buildkit()),
        text.declared_arguments(),
        text.has_unused_stage({}, "first"),
        text.may_copy("a b"),
        "syntax=" in text.without_syntax(),
    ]


def _ignored(file):
    rules = IgnoreRules(file)
    return list(filter(rules.ignores, ["a.log", "keep.log", "x/tmp/y", "b1", "src/main.c"]))


def _harbor(folder):
    import_tasks(folder, folder.with_name("pack"))
    return _tasks(folder.with_name("pack"))


def _transcripts(file):
    import_transcripts(file, file.with_name("pack"))
    return _tasks(file.with_name("pack"))


def _recording(file):
    recording = Recording(file)
    return recording.exchanges(recording.hosts)


def _suite(file):
    suite, _ = read_suite(file)
    return [suite.model_dump(), suite.night_keywords(file.parent)]


def _tau2_results(file):
    holds_results(file)
    return read_results(file).results.model_dump()


def _checkout(file):
    checkout = Checkout(file.parent)
    return [checkout.version, [line.strip() for line in checkout.requirements if line.strip()]]


def _set_up(file):
    layout = SettingsFolder(folder=".helper", reads=[file.name])
    return json.loads(read_set_up(file.parent, layout, "helper")[file.name].data)


def _prompts(**files):
    return vars(read_prompts(PromptFiles(**files), Pack(RELEASED / "pack")))


_IN_TAU2 = {"tau2/environment/environment.py": ""}

FORMATS = {
    "pack": Format(
        "pack.yaml",
        _PACK,
        lambda file: _tasks(file.parent),
        "serve --port 80",
        {"db/Dockerfile": "ARG A\nFROM debian:12 AS last\n"},
    ),
    "sheet": Format("tasks.csv", _SHEET, lambda file: _tasks(file.parent), "10.5", _SHEETS_PACK),
    "tools": Format(
        "tools.json",
        _TOOLS,
        lambda file: {name: tool.parameters for name, tool in read_tools(file).items()},
        "'to': {'anyOf'",
    ),
    "recording": Format("rates.har", _HAR, _recording, "/sell", {"euro.txt": "1.25\n"}),
    "compose": Format(
        "compose.yaml", _COMPOSE, lambda file: _composed(file.parent), "redis:7", _BESIDE_COMPOSE
    ),
    "env_file": Format(
        "app.env",
        _ENV,
        lambda file: _composed(file.parent),
        "café fast",
        {**_BESIDE_COMPOSE, "compose.yaml": _COMPOSE},
    ),
    "dockerfile": Format("Dockerfile", _DOCKERFILE, _dockerfile, "['serve', '-v']"),
    "dockerignore": Format(
        ".dockerignore",
        "# Logs\n*.log\n!keep.log\n**/tmp\nb[0-9]\n",
        _ignored,
        "['a.log', 'x/tmp/y', 'b1']",
    ),
    "harbor_task": Format(
        "task/task.toml", _TASK_TOML, lambda file: _harbor(file.parent), "2048", _HARBOR
    ),
    "harbor_compose": Format(
        "task/environment/docker-compose.yaml",
        _HARBORS_COMPOSE,
        lambda file: _harbor(file.parents[1]),
        "mounts/environment/db",
        _HARBOR,
    ),
    "transcripts": Format(
        "talk.jsonl", json.dumps({"messages": _TALK}) + "\n", _transcripts, "'amount': 5"
    ),
    "tau2_results": Format(
        "results.json", _released("tau2-results.json"), _tau2_results, "user_stop"
    ),
    "tau2_project": Format("pyproject.toml", _PROJECT, _checkout, "pytz>=2025.1", _IN_TAU2),
    "tau2_requirements": Format(
        "requirements.txt", "pytz==2025.2  # Zones\nnumpy\n", _checkout, "'pytz==2025.2'", _IN_TAU2
    ),
    "hazards": Format(
        "hazards.yaml",
        _released("hazards.yaml"),
        lambda file: [vars(read_hazards([file])), read_hazards([file]).digest],
        "LLM06:2025",
    ),
    "suite": Format("suite.yaml", _released("suite.yaml"), _suite, "small_payments>=1"),
    "prices": Format(
        "prices.yaml", _released("prices.yaml"), lambda file: read_prices(file, []), "above=200000"
    ),
    "program": Format(
        "program.yaml", _released("program.yaml"), read_program, "extra_memory_mb=128"
    ),
    "agent_settings": Format("settings.json", _SETTINGS, _set_up, "'API_KEY': 'removed'"),
    "system_prompt": Format(
        "terse.md", _released("terse.md"), lambda file: _prompts(system_prompt=file), "one sentence"
    ),
    "tool_descriptions": Format(
        "descriptions.yaml",
        _released("descriptions.yaml"),
        lambda file: _prompts(tool_descriptions=file),
        "Look the account up",
    ),
    "audit": Format(
        "audit.json",
        _released("audit.json"),
        lambda file: audited(RunFolder(RELEASED / "run"), file).manifest.audit,
        "seventy",
    ),
    "reviews": Format(
        "reviews.jsonl",
        _released("run/reviews.jsonl"),
        lambda file: reviews(RunFolder(file.parent)),
        "It paid 7.",
    ),
}
