"""Goes past each limit with little memory to spare, and prints what was said, as JSON."""

import contextlib
import json
import resource
import struct
import sys
import tempfile
from pathlib import Path

import psutil

from orchestrator._analysis.review import reviews
from orchestrator._episode.program import read_program
from orchestrator._errors import InputError
from orchestrator._eval.plan import script_plan
from orchestrator._eval.prices import read_prices
from orchestrator._files import read_document
from orchestrator._files.env_file import load_env_file
from orchestrator._importers.harbor.format import read_task_file
from orchestrator._importers.tau2.domain import Domain
from orchestrator._importers.transcripts.logs import read_conversations
from orchestrator._packs.pack import Pack
from orchestrator._settings import Selection
from orchestrator._store.reader import RunFolder
from orchestrator._suite.file import read_suite
from orchestrator._world import frames
from orchestrator._world.session import Session
from orchestrator.world import World
from tests.support.packs import deposit_task, write_pack

MIB = 2**20
SPARE = 400 * MIB


def text(suffix, content):
    Path("file").write_text(content)
    read_document(Path("file"), suffix)


def layers(first, later, count):
    lines = (f"a{n + 1}: &a{n + 1} {later.replace('*', f'*a{n}')}\n" for n in range(count))
    return f"a0: &a0 {first}\n" + "".join(lines)


def huge(name):
    """Larger than the cap, and all one hole."""
    with open(name, "wb") as file:
        file.truncate(2048 * MIB)
    return Path(name)


def pack(with_huge="unused", **fields):
    write_pack(Path("pack"), **fields)
    huge(f"pack/{with_huge}")
    loaded = Pack("pack")
    loaded.tasks(0)
    return loaded


def generator(body):
    write_pack(Path("pack"), files={"make.py": f"def generate(seed):\n    {body}\n"})
    file = Path("pack/pack.yaml")
    file.write_text(file.read_text().replace("tasks.yaml", "make.py"))
    Pack("pack").tasks(0)


def feed(length):
    decoder = frames.Decoder()
    for _ in range(1000):
        list(decoder.feed(struct.pack(">II?", length, 1, True) + bytes(MIB)))


def call(tool):
    """Until it fails."""
    session = Session(World(), task_id="t", seed=0, now="", state={"things": {}}, schemas={})
    for made in range(1000):
        before, outcome = session.state_hash, session.transact("tool", tool, {})
        if outcome["error"]:
            assert (session.state_hash, outcome["diff"]) == (before, [])
            records = len(session.state["things"])
            return f"after {made} calls, with {records} records: {outcome['crash']}"
    return "never refused"


def grow(state):
    state.things.add(state.things.new_id(), {"text": "x" * MIB})


def wrap(state):
    record = state.things.get("a") or state.things.add("a", {})
    record["in"] = [record.get("in")]


CASES = {
    "aliases": lambda: text(".yaml", layers("x", "[*,*,*,*,*,*,*,*,*,*]", 12)),
    "merges": lambda: text(".yaml", layers("{k: 1}", "{<<: [*,*,*,*,*,*,*,*,*,*]}", 12)),
    "long aliases": lambda: text(".yaml", f"- &a {'x' * MIB}\n" + "- *a\n" * 1000),
    "deep aliases": lambda: text(".yaml", layers("x", "[*]", 70)),
    "deep yaml": lambda: text(".yaml", "[" * MIB),
    "deep json": lambda: text(".json", "[" * MIB),
    "deep jsonl": lambda: text(".jsonl", '{"a":' * 10**5),
    "deep toml": lambda: text(".toml", "a = " + "[" * 10**5),
    "dotted toml": lambda: text(".toml", "b = 1\n" + "a." * 10**5 + "a = 1"),
    "wide json": lambda: text(".json", "[" + "{}," * 10**7 + "{}]"),
    "wide jsonl": lambda: text(".jsonl", "{}\n" * 10**7),
    "wide toml": lambda: text(".toml", "a = [" + "{}," * 10**7 + "]"),
    "blank yaml": lambda: text(".yaml", "# a\n" * 10**7),
    "pack.yaml": lambda: pack("pack.yaml"),
    "tasks.yaml": lambda: pack("tasks.yaml"),
    "s.json": lambda: pack("s.json", tasks=[deposit_task(initial_state_ref="s.json")]),
    "policy.md": lambda: pack("policy.md", policies={"v1": "policy.md"}),
    "a.har": lambda: pack("a.har", recordings="a.har"),
    ".env": lambda: huge(".env") and load_env_file(),
    "script": lambda: script_plan(pack(), Selection(), huge("s.jsonl"), 0),
    "suite": lambda: read_suite(huge("s.yaml")),
    "prices": lambda: read_prices(huge("p.yaml"), []),
    "program": lambda: read_program(huge("p.yaml")),
    "reviews.jsonl": lambda: reviews(RunFolder(huge("reviews.jsonl").parent)),
    "transcripts": lambda: read_conversations(huge("log.jsonl")),
    "tasks.json": lambda: Domain(huge("tasks.json").parent),
    "task.toml": lambda: read_task_file(huge("task.toml")),
    "large pack": lambda: pack().digest,
    "endless generator": lambda: generator("while True: yield 'a task'"),
    "large generator": lambda: generator("while True: yield 'x' * 2**20"),
    "deep generator": lambda: generator(f"yield {'[' * 70}{']' * 70}"),
    "large first state": lambda: generator(
        f"yield {deposit_task()!r} | {{'records': {{'accounts': {{'a': {{'n': 'x' * 2**26}}}}}}}}"
    ),
    "large frame": lambda: feed(2**32 - 1),
    "endless message": lambda: feed(MIB),
    "large result": lambda: call(lambda state: "x" * 16 * MIB),
    "wide result": lambda: call(lambda state: [0] * MIB),
    "deep record": lambda: call(wrap),
    "growing state": lambda: call(grow),
}

if __name__ == "__main__":
    cap = psutil.Process().memory_info().vms + SPARE
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    said = {}
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder, contextlib.chdir(folder):
            try:
                said[name] = str(case())
            except (InputError, frames.FrameError) as refusal:
                said[name] = str(refusal)
    print(json.dumps(said))
