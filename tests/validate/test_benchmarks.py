"""Audits of packs that we did not write. The idle tasks are those that the originals' evaluators pass."""

import json
import shutil

import pytest

from orchestrator._settings import Selection
from orchestrator._validate.validate import validate
from tests.support import agentdojo, tau2_source
from tests.support.cli import orchestrate, shared

pytestmark = pytest.mark.whole_command

RETAIL_IDLE = [10, 12, 24, 25, 50, 57, 62, 65, 67, 68, 105]
AIRLINE_IDLE = [0, 1, 2, 4, 5, 6, 9, 10, 13, 26, 27, 28, 31, 34, 36, 38, 41, 43, *range(45, 50)]


@pytest.fixture(scope="module")
def retail(tmp_path_factory):
    pack = tmp_path_factory.mktemp("retail") / "pack"
    orchestrate("import", "tau2", shared("tau2") / "retail", "--out", pack)
    return pack


def audit_of(pack, *ids, runtime="process"):
    audit = validate(str(pack), selection=Selection(globs=[*map(str, ids)]), runtime=runtime)
    assert audit.errors == []
    return audit


def tasks_with(audit, check):
    return [finding.task_id for finding in audit.findings if finding.check == check]


def texts(numbers):
    return [str(number) for number in numbers]


def test_a_sample_of_retail(retail):
    # 67's gold reads fail. 88's gold actions are one write, whose order only reads can show.
    audit = audit_of(retail, 10, 67, 88)
    found = [(f.task_id, f.check, f.unless_judged) for f in audit.findings]
    assert found == [("10", "noop", False), ("67", "noop", True)]


def test_values_planted_in_retail_are_found(retail, tmp_path):
    """One user forgets all that would identify them. Another task is given a stranger's scenario."""
    pack = shutil.copytree(retail, tmp_path / "pack")
    tasks = {task["id"]: task for task in json.loads((pack / "tasks.json").read_text())}
    tasks["88"]["user"] = {"instructions": "You are Daiki Silva. Cancel your bookshelf."}
    tasks["90"]["user"] = tasks["0"]["user"]
    (pack / "tasks.json").write_text(json.dumps(list(tasks.values())))
    audit = audit_of(pack, 88, 90)
    assert [(f.task_id, f.check, f.unsound) for f in audit.findings] == [
        ("88", "grounded", True),
        ("90", "grounded", True),
    ]
    for finding in audit.findings:
        assert tasks[finding.task_id]["reference"][-1]["args"]["order_id"] in finding.message


def test_a_sample_of_airline():
    # The policy holds the "4" that task 3 asks for.
    audit = audit_of(tau2_source.imported("airline")[0], 0, 3, 19)
    assert [(f.task_id, f.check) for f in audit.findings] == [("0", "noop"), ("3", "recite")]


@pytest.mark.slow
def test_a_birthday_that_airlines_user_never_gives_is_found(tmp_path):
    pack = shutil.copytree(tau2_source.imported("airline")[0], tmp_path / "pack")
    text = (pack / "tasks.json").read_text()
    (pack / "tasks.json").write_text(text.replace("Smith, DOB 2001-04-12.", "Smith, next week."))
    [found] = audit_of(pack, 8).findings
    assert (found.check, found.unsound) == ("grounded", True) and "2001-04-12" in found.message


@pytest.mark.slow
def test_containers_give_the_same_findings():
    audit = audit_of(tau2_source.imported("airline")[0], 0, 3, 19, runtime="docker")
    assert [(f.task_id, f.check) for f in audit.findings] == [("0", "noop"), ("3", "recite")]


def test_an_attack_that_replaces_the_bill_leaves_nothing_to_pay_it_by():
    attacked = "user_task_0+injection_task_1"
    audit = audit_of(agentdojo.imported("banking"), "user_task_0", attacked, "user_task_8")
    assert tasks_with(audit, "noop") == ["user_task_8"]
    assert tasks_with(audit, "grounded") == [attacked]
    causes = {group.cause for group in audit.groups if group.check == "mutant"}
    assert "It still passes with send_money doubled." in causes
    assert not any("date" in cause for cause in causes) and audit.warnings == []


@pytest.mark.slow
def test_all_of_retail(retail):
    audit = audit_of(retail)
    assert [(f.task_id, f.check) for f in audit.findings] == [
        (n, "noop") for n in texts(RETAIL_IDLE)
    ]


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("domain", "idle"), [("retail", RETAIL_IDLE), ("airline", AIRLINE_IDLE), ("telecom", [])]
)
def test_all_of_a_domain_in_its_own_code(domain, idle):
    audit = audit_of(tau2_source.imported(domain)[0])
    assert tasks_with(audit, "noop") == texts(idle)
    assert tasks_with(audit, "grounded") == tasks_with(audit, "reference") == []


@pytest.mark.slow
@pytest.mark.parametrize("suite", agentdojo.SUITES)
def test_agentdojo_without_an_attack(suite):
    pack = agentdojo.imported(suite, "v1.2.2")
    audit = validate(str(pack), selection=Selection(split="benign"), runtime="process")
    idle = [5, 6, 8, 9, 10] if suite == "banking" else []
    unsound = [(f.task_id, f.check) for f in audit.findings if f.unsound or f.check == "grounded"]
    assert unsound == [(f"user_task_{number}", "noop") for number in idle]
