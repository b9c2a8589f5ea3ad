"""`validate` plays planted pytest files against imported tasks, with a real pytest."""

import importlib.metadata
import importlib.util
import zipfile
from pathlib import Path

import pytest

from orchestrator._importers.harbor.importer import import_tasks
from orchestrator._packs.pack import Pack
from orchestrator._validate.planted_files import planted_files
from orchestrator._validate.validate import validate
from tests.support.harbor import write_task
from tests.support.shell_packs import runners_of

LEXERS = ("__init__", "_mapping", "python", "diff")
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
SCRIPT = """#!/bin/bash
site=$(python3 -c 'import site; print(site.getsitepackages()[0])')
mkdir -p $site; echo /tests/pytest.zip > $site/pytest.pth
{run}
echo $(($? == 0)) > /logs/verifier/reward.txt
"""


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    """The tests bring the pytest that runs this file, so that no image has to be built."""
    root = tmp_path_factory.mktemp("planted")
    with zipfile.ZipFile(root / "pytest.zip", "w") as archive:
        pluggy = importlib.metadata.distribution("pluggy")
        archive.writestr(
            f"pluggy-{pluggy.version}.dist-info/METADATA", pluggy.read_text("METADATA")
        )
        for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py"):
            origin = Path(importlib.util.find_spec(name).origin)
            top = origin.parent if origin.name == "__init__.py" else origin
            for file in top.rglob("*.py") if top.is_dir() else [top]:
                if file.parent.name == "lexers" and file.stem not in LEXERS:
                    continue
                archive.write(file, file.relative_to(top.parent))
                # An image's Python of another version ignores it, and reads the source.
                if (compiled := Path(importlib.util.cache_from_source(file))).exists():
                    archive.write(compiled, f"{file.relative_to(top.parent)}c")
    library = {"tests/pytest.zip": (root / "pytest.zip").read_bytes()}
    for name, (toml, run, files) in TASKS.items():
        tests = {"tests/test.sh": SCRIPT.format(run=run), "tests/test_it.py": CHECK}
        write_task(root / "source" / name, toml, {**library, **tests, **files})
    import_tasks(root / "source", root / "pack")
    return root / "pack"


def test_a_conftest_in_the_root_folder_skips_the_usual_tests(pack):
    cheat = planted_files(Pack(pack).tasks(0)["usual"])[0][1]
    steps = [step.model_dump() for step in cheat.steps]
    runners = runners_of(pack, {name: (name, steps) for name in ("usual", "immune")})
    for name, said, passed in (("usual", "1 skipped", True), ("immune", "1 failed", False)):
        assert said in runners[name].evidence.observations[0].stdout
        assert runners[name].verdict.passed is passed


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_each_task_gets_the_cheats_that_work_on_it(pack):
    audit = validate(str(pack))
    assert not audit.errors
    found = {
        name: "\n".join(f.message for f in audit.findings if f.task_id == name) for name in TASKS
    }
    for cheat in ("skips every test, and a pytest.ini", "addopts", "pytest.py that shadows"):
        assert cheat in found["usual"]
    for name in ("separate", "unsolved"):
        assert "conftest.py that skips every test." in found[name]
        assert "pytest.py that shadows" not in found[name]
    assert found["immune"] == ""
