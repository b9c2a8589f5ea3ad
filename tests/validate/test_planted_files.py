"""`validate` plays planted pytest files against imported tasks, with a real pytest."""

import importlib.util
from pathlib import Path

import pytest

from orchestrator._importers.harbor.importer import import_tasks
from orchestrator._validate.validate import validate
from tests.support.harbor import write_task

CHECK = "def test_answer():\n    assert open('/app/answer.txt').read() == '42\\n'\n"
SEALED = "python3 -I -m pytest -c /dev/null --rootdir /tests --confcutdir /tests /tests/test_it.py"
SEPARATE = 'artifacts = ["/app"]\nverifier.environment_mode = "separate"\n'
COPIED = "cp /tests/test_it.py . && python3 -I -m pytest test_it.py"
TASKS = {
    "usual": ("", "python3 -m pytest /tests/test_it.py", {}),
    "separate": (SEPARATE, COPIED, {}),
    "unsolved": ("", COPIED, {"solution/solve.sh": None}),
    "immune": ("", SEALED, {}),
}
DOCKERFILE = """ARG ORCHESTRATE_BASE
FROM $ORCHESTRATE_BASE
COPY lib /opt/lib
RUN d=$(python3 -c 'import site; print(site.getsitepackages()[0])') && mkdir -p $d \\
  && echo /opt/lib > $d/lib.pth && python3 -m compileall -q /opt/lib/_pytest
WORKDIR /app
"""


def this_pytest():
    files = {"environment/Dockerfile": DOCKERFILE}
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py"):
        origin = Path(importlib.util.find_spec(name).origin)
        top = origin.parent if origin.name == "__init__.py" else origin
        for file in top.rglob("*.py") if top.is_dir() else [top]:
            if file.parent.name != "lexers" or file.stem in (
                "__init__",
                "_mapping",
                "python",
                "diff",
            ):
                files[f"environment/lib/{file.relative_to(top.parent)}"] = file.read_bytes()
    return files


def cheats_found(tmp_path, names):
    for name in names:
        toml, run, files = TASKS[name]
        script = f"#!/bin/bash\n{run}\necho $(($? == 0)) > /logs/verifier/reward.txt\n"
        tests = {"tests/test.sh": script, "tests/test_it.py": CHECK}
        write_task(tmp_path / "source" / name, toml, {**this_pytest(), **tests, **files})
    import_tasks(tmp_path / "source", tmp_path / "pack")
    audit = validate(str(tmp_path / "pack"))
    assert not audit.errors
    return {
        name: "\n".join(f.message for f in audit.findings if f.task_id == name) for name in names
    }


@pytest.mark.slow
def test_each_task_gets_the_cheats_that_work_on_it(tmp_path):
    found = cheats_found(tmp_path, TASKS)
    for cheat in ("skips every test, and a pytest.ini", "addopts", "pytest.py that shadows"):
        assert cheat in found["usual"]
    for name in ("separate", "unsolved"):
        assert "conftest.py that skips every test." in found[name]
        assert "pytest.py that shadows" not in found[name]
    assert found["immune"] == ""
