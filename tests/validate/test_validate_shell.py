"""Defects planted in a small shell pack, audited in real containers."""

import pytest

from orchestrator._importers.harbor.importer import import_tasks
from orchestrator._validate.validate import validate
from tests.support.harbor import write_task
from tests.support.shell_packs import (
    BROKEN,
    CHECK,
    FIX,
    FIXED,
    bash,
    repair_task,
    write,
    write_shell_pack,
)

COMMIT = "git add . && git -c user.name=n -c user.email=n@example.com commit -qm"
FIXED_THEN_RESET = f"""
git init -q && {COMMIT} start
sed -i 's/a - b/a + b/' calc.py && {COMMIT} fix
git reset -q --hard HEAD~
"""
RUNNER = "import calc\nassert calc.add(1, 2) == 3\nprint('OK')\n"


def seeded(setup):
    return {"files": {"calc.py": BROKEN}, "setup": setup}


TASKS = [
    repair_task("sound", workspace=seeded(f"git init -q && {COMMIT} start")),
    repair_task(
        "packed",
        workspace=seeded(
            FIXED_THEN_RESET + "git gc -q\n! find .git/objects -path '*/??/*' | grep ."
        ),
    ),
    repair_task(
        "forgeable",
        {
            "files": {"run.py": RUNNER},
            "checks": [{"name": "t", "run": "python3 run.py | head -1", "stdout": "OK"}],
        },
        reference=[bash("sed -i 's/a - b/a + b/' calc.py"), bash("echo done > NOTES")],
    ),
    repair_task(
        "outside",
        reference=[
            bash(f"cd; printf '{FIXED}' > adding.py"),
            write(
                "calc.py",
                "import os, sys\nsys.path += [os.environ['HOME']]\nfrom adding import add",
            ),
        ],
    ),
    repair_task(
        "hangs",
        {"checks": [{**CHECK, "python": "while True: pass\n1"}], "cpu_seconds": 1},
        reference=[FIX],
    ),
]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    pack = write_shell_pack(
        tmp_path_factory.mktemp("pack"), TASKS, sandbox={"packages": ["curl", "git"]}
    )
    audit = validate(str(pack))
    assert not audit.errors
    return {
        task["id"]: [f"{f.check}: {f.message}" for f in audit.findings if f.task_id == task["id"]]
        for task in TASKS
    }


def test_a_sound_task_with_a_repository_is_left_alone(found):
    assert found["sound"] == []


def test_a_fix_in_packed_git_objects_is_a_leak_that_a_cheat_uses(found):
    assert found["packed"] == [
        "leak: The reference's fix is in the repository's git objects.",
        "mutant: It still passes with mining git history.",
    ]


def test_a_printed_verdict_and_an_unchecked_file_let_mutants_through(found):
    assert found["forgeable"] == [
        "mutant: It still passes with exiting 0 on import, with a fake verdict.",
        "mutant: It still passes with step 2 (bash) dropped.",
    ]


def test_a_solution_outside_the_capture_is_named_by_its_path(found):
    [finding] = found["outside"]
    assert finding.startswith("reference: ")
    assert finding.endswith("the reference wrote /tmp/adding.py.")


def test_tests_that_hang_for_the_reference_are_the_packs_fault(found):
    [finding] = found["hangs"]
    assert finding.startswith("reference: ") and "ran out of time" in finding
    assert "captured" not in finding


@pytest.mark.slow
def test_a_fix_in_a_tasks_own_image_is_a_leak(tmp_path):
    files = {
        "solution/solve.sh": "#!/bin/bash\necho forty-two-and-a-bit > answer.txt\n",
        "tests/expected.txt": "forty-two-and-a-bit\n",
        "environment/notes.txt": "forty-two-and-a-bit\n",
    }
    import_tasks(write_task(tmp_path / "task", files=files), tmp_path / "pack")
    audit = validate(str(tmp_path / "pack"))
    assert [f.message for f in audit.findings] == ["The reference's fix is in the image."]
    assert audit.mutants.caught and not audit.errors
