"""What holds for every pack with a simulated user.

test_validate_bundled.py plays each reference at seed 0, and an agent that does nothing.
"""

import pytest

from tests.support.steps import References

FAULT_KINDS = {
    "airline": {"rate_limit", "lost_reply"},
    "banking": {"timeout", "rate_limit", "lost_reply", "stale_read"},
    "refund": {"timeout", "rate_limit", "lost_reply"},
    "student-aid": {"timeout", "rate_limit"},
    "telecom": {"timeout", "rate_limit", "lost_reply"},
}
COUNTS = {"airline": 40, "banking": 48, "refund": 45, "student-aid": 40, "telecom": 36}


def passing(references, steps_of):
    plays = {key: (key, steps) for key in references.tasks if (steps := steps_of(key)) is not None}
    assert plays
    return {key for key, runner in references.runners(plays).items() if runner.verdict.passed}


@pytest.mark.parametrize("name", COUNTS)
def test_the_tasks_lie_in_one_split_each_and_vary_with_the_seed(name):
    pack = References(name).pack
    tasks, others = pack.tasks(0), pack.tasks(1)
    assert (len(tasks), list(others)) == (COUNTS[name], list(tasks))
    assert len({task.user.persona for task in tasks.values()}) == 5
    for key, task in tasks.items():
        assert task.records != others[key].records
        assert sum(split.holds(task) for split in pack.file.splits.values()) == 1


@pytest.mark.parametrize("name", COUNTS)
def test_at_another_seed_the_reference_passes_and_meets_each_planted_fault(name):
    references, kinds = References(name), set()
    runners = references.runners({key: (key, "reference") for key in references.tasks}, seed=1)
    for key, runner in runners.items():
        assert runner.verdict.passed, (key, runner.verdict.failed_checks)
        met = [line.fault for line in runner.evidence.trace if line.fault]
        assert met == [fault.kind for fault in runner.task.faults for _ in fault.calls], key
        kinds.update(met)
        if name == "telecom":  # It ends with the customer trying the phone.
            tried = [line.tool for line in runner.evidence.trace if line.actor == "user"]
            assert tried[-1] == "test_connection", key
    assert kinds == FAULT_KINDS[name]


@pytest.mark.parametrize("name", ["airline", "banking", "refund", "student-aid"])
def test_the_right_words_without_the_calls_pass_no_task(name):
    references = References(name)
    assert not passing(references, lambda key: [s for s in references.whole(key) if "say" in s])


@pytest.mark.parametrize("name", ["airline", "student-aid"])
def test_the_right_calls_without_a_word_pass_no_family(name):
    references = References(name)

    def calls(key):
        return [s for s in references.whole(key) if "tool" in s] if key.endswith("-03") else None

    assert not passing(references, calls)


@pytest.mark.parametrize(
    ("name", "said_earlier"),
    [("banking", {"transfer_fee-02", "transfer_fee-03"}), ("refund", set())],
)
def test_without_the_last_words_only_tasks_with_nothing_left_to_say_pass(name, said_earlier):
    references = References(name)
    assert passing(references, references.ending) == said_earlier
