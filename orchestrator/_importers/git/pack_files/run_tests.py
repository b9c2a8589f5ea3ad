"""Puts a commit's tests in place of the workspace's, runs the test command, and judges it.

Its plan comes on stdin. Where that requires nothing, it prints all that the tests did.
"""

from __future__ import annotations

import base64
import collections
import contextlib
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

FOLDER = ".orchestrate-tests"
ARCHIVE = "tests.tar.gz.base64"

_RUNS_FOR_A_REGRESSION = 3
_MOST_OUTPUT = 2**25
_PR_SET_DUMPABLE = 4
_PRINTED_RESULTS = [
    re.compile(r"\s*(?P<word>ok|not ok) (?:\d+ )?(?:- )?(?P<name>[^#]+?) *(# *time.*)?"),  # TAP
    re.compile(r"\s*--- (?P<word>PASS|FAIL): (?P<name>\S+) .*"),  # go test -v
    re.compile(r"test (?P<name>\S+) \.\.\. (?P<word>ok|FAILED)"),  # cargo test
]
_SHELL_TEST = re.compile(r"(^tests?/[^/]*|test[^/]*)\.(ba)?sh$")
_LAST_EXIT = re.compile(rb"^(exit\b[^\n#]*)\s*\Z", re.MULTILINE)


def matches(rules: Sequence[tuple[str, bool]], path: str) -> bool:
    return next((includes for rule, includes in reversed(rules) if re.match(rule, path)), False)


def main() -> None:
    _keep_out_other_processes()
    plan = json.load(sys.stdin)
    scratch = Path(tempfile.mkdtemp())
    archive = base64.b64decode(Path(FOLDER, ARCHIVE).read_bytes())
    recorder = Path(FOLDER, "recorder.py").read_text("utf-8")
    shutil.rmtree(FOLDER)
    _clear(plan["hidden"], set(plan["tracked"]))
    tests = _unpack(archive)
    _mark_ends_of_scripts(tests, scratch / "records")
    env = _install(recorder, scratch, tests)

    def run() -> dict[str, Any]:
        return _run(plan["command"], env, scratch, tests)

    seen, required = run(), plan["required"]
    if required is None:
        del seen["lines"]
        print(base64.b64encode(zlib.compress(json.dumps(seen).encode(), 9)).decode())
        return
    print(seen["output"], file=sys.stderr)
    if problem := _problem(seen, required):
        print(problem)
        return
    # A test that flakes too seldom for the import to have seen it must not fail the agent.
    broken = _not_passed(seen, required["pass_to_pass"])
    for _ in range(_RUNS_FOR_A_REGRESSION - 1):
        if broken and not (again := run())["rigged"]:
            broken = _not_passed(again, broken)
    print(f"Broken: {_listed(broken)}" if broken else plan["verdict"])


def _keep_out_other_processes() -> None:
    """The agent's code runs as the same user, and could read this memory or write to this stdout."""
    with contextlib.suppress(ImportError):
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)


def _clear(rules: Sequence[tuple[str, bool]], tracked: set[str]) -> None:
    for folder, folders, names in os.walk(".", topdown=False):
        for path in (Path(folder, name) for name in [*folders, *names]):
            if path.parts[0] == ".git":
                continue
            if path.is_dir() and not path.is_symlink():
                with contextlib.suppress(OSError):
                    path.rmdir()
            elif matches(rules, str(path)):
                path.unlink()
            elif str(path) not in tracked:
                # Older than every source, so that make builds anew whatever the agent left built.
                os.utime(path, (10**9, 10**9), follow_symlinks=False)


def _unpack(archive: bytes) -> dict[str, bytes]:
    tests = {}
    with tarfile.open(fileobj=io.BytesIO(archive), encoding="utf-8") as entries:
        for entry in entries:
            path = Path(entry.name)
            for folder in reversed(path.parents):
                if folder.is_symlink() or folder.is_file():
                    folder.unlink()
                folder.mkdir(exist_ok=True)
            shutil.rmtree(path, ignore_errors=True)
            if entry.issym():
                path.symlink_to(entry.linkname)
            elif content := entries.extractfile(entry):
                tests[entry.name] = content.read()
                path.write_bytes(tests[entry.name])
                path.chmod(entry.mode)
    return tests


def _mark_ends_of_scripts(tests: dict[str, bytes], records: Path) -> None:
    """A script that reads the agent's code can be ended by it, or trapped, with any exit code."""
    for name in filter(_SHELL_TEST.search, tests):
        record = f"printf '%s\\n' {shlex.quote(json.dumps(['finished', name]))} >> {records}"
        ending = f"\n__status=$?; [ $__status != 0 ] || {record}; (exit $__status)\n"
        Path(name).write_bytes(_LAST_EXIT.sub(rb"(\1)", tests[name]) + ending.encode())


def _install(recorder: str, scratch: Path, tests: dict[str, bytes]) -> dict[str, str]:
    """Twice over: a script may set its own PYTHONPATH, and a virtual environment has no user site."""
    (scratch / "orchestrate_recorder.py").write_text(recorder, "utf-8")
    (scratch / "tests.json").write_text(json.dumps([os.path.abspath(name) for name in tests]))
    (scratch / "workspace").write_text(os.getcwd(), "utf-8")
    start = "import orchestrate_recorder; orchestrate_recorder.start()\n"
    (scratch / "sitecustomize.py").write_text(start)
    site = Path(sysconfig.get_path("purelib", "posix_user", {"userbase": str(scratch)}))
    site.mkdir(parents=True)
    (site / "recorder.pth").write_text(f"{scratch}\n{start}")
    path = os.pathsep.join(filter(None, [str(scratch), os.environ.get("PYTHONPATH")]))
    return {**os.environ, "PYTHONPATH": path, "PYTHONUSERBASE": str(scratch)}


def _run(
    command: str, env: dict[str, str], scratch: Path, tests: dict[str, bytes]
) -> dict[str, Any]:
    (scratch / "records").write_bytes(b"")
    # Files, since a process that is left running would hold a pipe open.
    with open(scratch / "out", "wb") as out, open(scratch / "err", "wb") as err:
        argv = ["bash", "-c", "--", command]
        code = subprocess.call(argv, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=env)
    printed, complained = _text(scratch / "out"), _text(scratch / "err")
    records = collections.defaultdict(list)
    for line in _text(scratch / "records").splitlines():
        with contextlib.suppress(ValueError):
            kind, *values = json.loads(line)
            records[kind].append(values)
    source = b"\n".join(tests.values()).decode(errors="replace")
    results = [(name, file in tests, passed) for name, file, passed in records["test"]]
    hidden: dict[str, bool] = {}
    others: dict[str, bool] = {}
    for name, is_hidden, passed in results or _printed_results(printed, set(_words(source))):
        found = hidden if is_hidden else others
        found[name] = found.get(name, True) and passed
    # Numbers vary, as times do.
    lines = [re.sub(r"\d+", "0", line).strip() for line in printed.splitlines()]
    from_tests = (line for line in reversed(lines[-20:]) if _is_from(source, line))
    return {
        "exit_code": code,
        "tests": hidden,
        "other_tests": others,
        "recorded": bool(results),
        "rigged": bool(records["rigged"]),
        "cut_short": len(records["started"]) - len(records["ended"]),
        "finished": sorted({name for (name,) in records["finished"]}),
        "closing_line": next(from_tests, ""),
        "lines": lines,
        "output": f"{printed[-3000:]}\n{complained[-3000:]}".strip(),
    }


def _text(path: Path) -> str:
    with open(path, "rb") as file:
        file.seek(max(0, path.stat().st_size - _MOST_OUTPUT))
        return file.read(_MOST_OUTPUT).decode(errors="replace")


def _words(text: str) -> list[str]:
    return re.findall(r"[A-Za-z]{2,}", text)


def _is_from(source: str, line: str) -> bool:
    """Whether the tests' own files spell it out, as against the code under test."""
    return bool(_words(line)) and all(part.strip() in source for part in line.split("0"))


def _printed_results(printed: str, words: set[str]) -> Iterator[tuple[str, bool, bool]]:
    counts: collections.Counter[str] = collections.Counter()
    for line in printed.splitlines():
        for found in filter(None, (form.fullmatch(line[:500]) for form in _PRINTED_RESULTS)):
            name = found["name"]
            counts[name] += 1
            is_hidden = words.issuperset(_words(name.rpartition("::")[2]))
            if counts[name] > 1:
                name += f" ({counts[name]})"
            yield name, is_hidden, found["word"] in ("ok", "PASS")


def _problem(seen: dict[str, Any], required: dict[str, Any]) -> str | None:
    if seen["rigged"]:
        return "A test that must fail passed."
    if failing := _not_passed(seen, required["fail_to_pass"]):
        return f"Not passed: {_listed(failing)}"
    if required["recorded"] and not seen["recorded"]:
        return "No test was run."
    if not required["fail_to_pass"] and seen["exit_code"]:
        return f"The tests exited with {seen['exit_code']}."
    if required["recorded"] and required["fail_to_pass"]:
        return None
    unfinished = set(required["finished"]) - set(seen["finished"])
    if unfinished or seen["cut_short"] > required["cut_short"]:
        return "The code under test ended the tests early."
    if not required["fail_to_pass"] and required["closing_line"] not in ["", *seen["lines"]]:
        return "The tests did not print their last line."
    return None


def _not_passed(seen: dict[str, Any], names: list[str]) -> list[str]:
    return [name for name in names if not seen["tests"].get(name)]


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return (", ".join(names[:5]) + more).encode(errors="replace").decode()


if __name__ == "__main__":
    main()
