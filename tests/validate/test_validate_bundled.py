"""The packs that we ship, under our own audit."""

import pytest

from orchestrator._packs.pack import Pack
from orchestrator._validate.validate import validate
from tests.support.cli import REPO

pytestmark = pytest.mark.whole_command

BUNDLED = sorted(path.parent.name for path in REPO.glob("tasks/*/pack.yaml"))
WITH_SHELL = ["code-review", "code-security"]


@pytest.mark.parametrize("name", BUNDLED)
def test_a_sample_of_a_bundled_pack_validates(name):
    """A smaller one where each episode needs containers."""
    if name in WITH_SHELL:
        assert_clean(validate(name, sample=1), tasks=1)
    else:
        assert_clean(validate(name, sample=10, runtime="process"), tasks=10)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in BUNDLED if name not in WITH_SHELL])
def test_a_whole_bundled_pack_validates(name):
    assert_clean(validate(name, runtime="process"), tasks=len(Pack(name).tasks(0)))


def assert_clean(audit, tasks):
    assert [(f.task_id, f.check, f.message) for f in audit.findings + audit.errors] == []
    assert "ignored" not in [warning.check for warning in audit.warnings]
    assert audit.tasks == tasks
    assert audit.mutants.caught > audit.tasks
