"""A change as a task: its workspace, its hidden tests and its reference."""

import base64
import gzip
import hashlib
import json
import shlex
from pathlib import Path
from typing import Any

from orchestrate_scorers.workspace import Files
from orchestrator._sandbox.archives import pack_files

from .change import Change
from .pack_files.run_tests import ARCHIVE, FOLDER

# An archive, since a pack's folder keeps no links, nor some names, and may hold only so many files.
_TREE = ".orchestrate-tree.tar.gz"
_SETUP = f"""\
tar -xzmf {_TREE}
rm {_TREE}
if command -v git >/dev/null; then
  git init -q
  git config user.name Agent
  git config user.email agent@example.com
  git config gc.auto 0
  git add -Af
  git commit -q --allow-empty -m Start
fi
"""
_LONGEST_COMMAND = 100_000
_LONGEST_WRITE = 500_000


def task_id(change: Change) -> str:
    return change.commit.name[:12]


def home(change: Change) -> str:
    return f"tasks/{task_id(change)}"


def write_workspace(pack: Path, change: Change) -> None:
    folder = pack / home(change) / "workspace"
    folder.mkdir(parents=True)
    (folder / _TREE).write_bytes(_archive(change.before))


def task_without_criteria(change: Change) -> dict[str, Any]:
    return {
        "id": task_id(change),
        "goal": change.goal(),
        "workspace": {"folder": f"{home(change)}/workspace", "setup": _SETUP},
        "reference": _reference(change),
    }


def hidden_files(change: Change) -> dict[str, str]:
    programs = Path(__file__).with_name("pack_files")
    files = {name: (programs / name).read_text("utf-8") for name in ("run_tests.py", "recorder.py")}
    files[ARCHIVE] = base64.b64encode(_archive(change.tests)).decode()
    return {f"{FOLDER}/{name}": text for name, text in files.items()}


def criteria(
    change: Change,
    files: dict[str, str],
    command: str,
    seconds: int,
    required: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """With nothing `required`, the check prints what the tests did in place of a verdict."""
    # The agent's code never sees the check's input, so it cannot print this for itself.
    proof = hashlib.sha256(f"proof of {change.commit.name}".encode()).hexdigest()[:16]
    verdict = f"The tests pass ({proof})."
    plan = {
        "command": command,
        "required": required,
        "verdict": verdict,
        "hidden": change.rules,
        "tracked": sorted(change.before),
    }
    check = {
        "name": "tests",
        "run": f"exec python3 -IB {FOLDER}/run_tests.py",
        "stdin": json.dumps(plan),
        "stdout": verdict,
    }
    tests = {"checks": [check], "seconds": seconds, "cpu_seconds": seconds, "files": files}
    return {"reward_basis": ["tests_passed"], "tests": tests}


def _reference(change: Change) -> list[dict[str, Any]]:
    """All or nothing: a step for each file would leave some, as for a changelog, that no test needs."""
    paths = change.fix_paths
    new = {path: change.fixed[path] for path in paths if path in change.fixed}
    removals = "".join(f"rm -rf -- {_quoted(path)}\n" for path in paths)
    encoded = base64.encodebytes(_archive(new)).decode()
    script = f"{removals}base64 -d <<'END' | tar -xzmf -\n{encoded}END\n"
    if len(script) <= _LONGEST_COMMAND:
        return [{"tool": "bash", "args": {"command": script}}]
    parts = {
        f"/tmp/fix-{number}": script[start : start + _LONGEST_WRITE]
        for number, start in enumerate(range(0, len(script), _LONGEST_WRITE))
    }
    writes = [{"tool": "write_file", "args": {"path": p, "content": c}} for p, c in parts.items()]
    command = f"cat {' '.join(parts)} > /tmp/fix && bash /tmp/fix"
    return [*writes, {"tool": "bash", "args": {"command": command}}]


def _quoted(path: str) -> str:
    if path.isascii() and path.isprintable():
        return shlex.quote(path)
    escapes = "".join(f"\\x{byte:02x}" for byte in path.encode(errors="surrogateescape"))
    return f"$'{escapes}'"


def _archive(files: Files) -> bytes:
    return gzip.compress(pack_files(files), compresslevel=6, mtime=0)
