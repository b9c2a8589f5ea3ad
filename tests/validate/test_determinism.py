"""`validate` generates a pack's tasks again, in another process."""

import pytest

from orchestrator._packs.pack import Pack
from orchestrator._validate.determinism import nondeterministic_tasks
from orchestrator._validate.validate import validate
from tests.support.packs import deposit_task, write_pack


def generating(folder, fields):
    source = f"""
        import itertools, random
        calls = itertools.count()
        def generate(seed):
            print("Chatter.")
            yield {deposit_task("steady")!r} | {{"goal": f"Pay {{random.Random(seed).random()}}."}}
            yield {deposit_task()!r} | {fields}
    """
    file = write_pack(folder, files={"make.py": source}) / "pack.yaml"
    file.write_text(file.read_text().replace("tasks.yaml", "make.py"))
    return folder


def test_the_order_of_a_set_fails_validation(tmp_path):
    pack = generating(tmp_path, "{'goal': ''.join(set('abcdefghijklmnopqrstuvwxyz'))}")
    audit = validate(str(pack), sample=0, runtime="process")
    [finding] = audit.findings
    assert (audit.exit_code, finding.task_id, finding.check) == (1, "pay", "determinism")
    assert "another goal. Tasks that differ: 1." in finding.message


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("{'id': f'pay-{next(calls)}'}", "another id"),
        ("{'goal': ['Once.'][next(calls)]}", "could not be generated again"),
    ],
)
def test_what_a_generator_keeps_between_calls_is_found(tmp_path, fields, words):
    [finding] = nondeterministic_tasks(Pack(generating(tmp_path, fields)), 0)
    assert words in finding.message
