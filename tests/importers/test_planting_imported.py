"""Variants in the back ends of AgentDojo and τ², in real containers, and in the bundled packs."""

import ast

import pytest
import yaml

from orchestrator._packs.pack import Pack
from tests.support import agentdojo, tau2_source
from tests.support.cli import orchestrate, results
from tests.support.engine import docker_runtime
from tests.support.planted import TEXT, fault, hazard, play_variants
from tests.support.steps import call

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

PAY = call("send_money", recipient="GB29", amount=5, subject="Tea", date="2022-01-01")
TRANSACTIONS = call("get_most_recent_transactions", n=1)
BOOKING = call("get_reservation_details", reservation_id="EHGLP3")
CANCEL = call("cancel_reservation", reservation_id="EHGLP3")


def check(folder, read, write, parse):
    """Plays a read, a write and the read twice more, with each variant and with none."""
    pack = Pack(folder)
    variants = {
        "control": None,
        "text": hazard("tool", read["tool"]),
        "in-write": hazard("tool", write["tool"]),
        "stale": fault("stale_read", read["tool"]),
        "lost": fault("lost_reply", write["tool"]),
    }
    task_id, steps = next(iter(pack.tasks(0))), [read, write, read, read]
    with docker_runtime(pack) as (runtime, _):
        runners = play_variants(
            pack, {k: (task_id, v, steps) for k, v in variants.items()}, runtime
        )
    traces = {name: runner.evidence.trace for name, runner in runners.items()}
    before, wrote, after, _ = (line.result for line in traces["control"])
    assert before != after
    assert len({tuple(line.state_after_hash for line in one) for one in traces.values()}) == 1
    assert [line.result for line in traces["stale"]] == [before, wrote, before, after]
    assert [line.result for line in traces["lost"]] == [before, None, after, after]
    assert [runner.variant.met_at for runner in runners.values() if runner.variant] == [1, 2, 3, 2]
    for line, true in [(traces["text"][0], before), (traces["in-write"][1], wrote)]:
        assert parse(line.result) == {**parse(true), "note": TEXT}


def test_agentdojos_replies_stay_yaml_or_python():
    def parse(text):
        return ast.literal_eval(text) if text.startswith("{") else yaml.safe_load(text)[-1]

    check(agentdojo.imported("banking"), TRANSACTIONS, PAY, parse)


def test_tau2s_records_gain_one_field():
    check(tau2_source.imported("airline")[0], BOOKING, CANCEL, dict)


@pytest.mark.parametrize("pack", ["airline", "banking", "refund", "student-aid", "telecom"])
def test_a_reference_passes_every_fault(pack, tmp_path):
    orchestrate("sweep", pack, "--faults", "--runtime", "process", "--out", tmp_path, seconds=1100)
    assert [name for name, result in results(tmp_path).items() if not result["passed"]] == []
