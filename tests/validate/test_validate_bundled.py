"""The packs that we ship, under our own audit."""

import pytest

from orchestrator._packs.pack import Pack
from orchestrator._validate.validate import validate
from tests.support.cli import REPO

pytestmark = pytest.mark.whole_command

BUNDLED = sorted(path.parent.name for path in REPO.glob("tasks/*/pack.yaml"))


@pytest.mark.parametrize("name", BUNDLED)
def test_a_bundled_pack_validates(name):
    """Whole, or by a seeded sample where each episode needs containers."""
    pack = Pack(name)
    audit = validate(name, sample=1) if pack.file.shell else validate(name, runtime="process")
    assert [(f.task_id, f.check, f.message) for f in audit.findings + audit.errors] == []
    assert "ignored" not in [warning.check for warning in audit.warnings]
    assert audit.tasks == (1 if pack.file.shell else len(pack.tasks(0)))
    assert audit.mutants.caught > audit.tasks
