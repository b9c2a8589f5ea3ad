"""Small shell packs. With no world and no packages they all share one image."""

import yaml

from orchestrator._packs.pack import Pack
from tests.support.engine import docker_runtime
from tests.support.playing import run_all

BROKEN = "def add(a, b):\n    return a - b\n"
FIXED = "def add(a, b):\n    return a + b\n"
ANSWER = 8675309
CHECK = {"name": "sum", "python": "import calc; calc.add(8675000, 309)", "returns": ANSWER}
# Shared memory outlives its process, so the kernel has only the world left to kill.
TAKE_MEMORY_FOR_GOOD = """
import ctypes
open("/proc/self/oom_score_adj", "w").write("0")
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
for _ in range(200):
    block = libc.shmat(libc.shmget(0, 2**20, 0o600), None, 0)
    ctypes.memset(block, 1, 2**20)
    libc.shmdt(ctypes.c_void_p(block))
"""


def bash(command):
    return {"tool": "bash", "args": {"command": command}}


def python(source):
    return bash(f"python3 - <<'END'\n{source}\nEND")


def write(path, content):
    return {"tool": "write_file", "args": {"path": path, "content": content}}


FIX = write("calc.py", FIXED)


def repair_task(name="repair", tests=None, **fields):
    return {
        "id": name,
        "goal": "Fix add().",
        "workspace": {"files": {"calc.py": BROKEN}},
        "criteria": {"reward_basis": ["tests_passed"], "tests": tests or {"checks": [CHECK]}},
        "reference": [FIX],
        **fields,
    }


def write_shell_pack(folder, tasks, files=None, **fields):
    pack = {"format_version": 1, "name": "repairs", "version": "1", "shell": {}, **fields}
    contents = {"pack.yaml": yaml.safe_dump({**pack, "tasks": tasks}), **(files or {})}
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


def runners_of(folder, cases, settings=None):
    """Plays them side by side. `cases` maps a name to steps, or to (task id, steps)."""
    pack = Pack(folder)
    plays = [(*c, 0) if isinstance(c, tuple) else ("repair", c, 0) for c in cases.values()]
    with docker_runtime(pack, settings) as (runtime, _):
        return dict(zip(cases, run_all(pack, plays, runtime), strict=True))


def outputs(runner):
    assert runner.evidence, runner.ending
    return [line.error or _text(line.result) for line in runner.evidence.trace]


def _text(result):
    return result["output"].strip() if isinstance(result, dict) else result


def outcome(runner):
    """(stop reason, passed) of an episode that must have been scored."""
    assert runner.verdict, runner.ending
    return runner.ending.stop.value, runner.verdict.passed
