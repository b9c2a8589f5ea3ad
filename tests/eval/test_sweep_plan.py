"""Which variants a sweep plans, and which of them a sample draws."""

import collections
import json

import pytest

from orchestrator._errors import InputError
from orchestrator._eval.run import planned_run
from orchestrator._eval.sweep.sampling import drawn
from orchestrator._settings.checking import settings_of
from tests.support.cli import orchestrate
from tests.support.packs import deposit_task, write_pack

MORE_TOOLS = '''
@world.tool
def get_weather(state: State) -> str:
    """Say how it is outside."""
    return "Dry."


@world.tool
def log_in(state: State) -> str:
    """Say who you are."""
    state.sign_in("me")
    return "Hello."


@world.tool(terminal=True)
def hand_over(state: State) -> str:
    """Give the account to a colleague."""
    state.accounts.require("a")["handed_over"] = True
    return "Done."


@world.tool(actor="user")
def spend(state: State) -> str:
    """Buy something."""
    state.accounts.require("a")["balance"] -= 1
    return "Bought."
'''
READ = {"tool": "balance", "args": {"account": "a"}}
PAY = {"tool": "deposit", "args": {"account": "a", "amount": 5}}
TOO_MUCH = {"tool": "deposit", "args": {"account": "a", "amount": 5000}}
LOG_IN, WEATHER, HAND_OVER = ({"tool": name} for name in ("log_in", "get_weather", "hand_over"))


def errors(*calls):
    return {f"{kind}-{call}" for call in calls for kind in ("rate_limit", "timeout")}


def own(tool, kind):
    return [{"tool": tool, "kind": kind}]


# Each task, and the ids of its variants.
CASES = {
    "reads-around-a-write": (
        {"reference": [READ, PAY, READ, READ]},
        errors("balance-1", "deposit-1", "balance-2", "balance-3")
        | {"lost_reply-deposit-1", "stale_read-balance-1", "stale_read-balance-2"},
    ),
    "counts-by-kind": (
        {"reference": [WEATHER, TOO_MUCH, PAY]},
        errors("get_weather-1", "deposit-1", "deposit-2")
        | {"lost_reply-deposit-1", "stale_read-balance-1"},
    ),
    "signs-in": ({"reference": [LOG_IN, READ]}, errors("log_in-1", "balance-1")),
    "ends-by-a-write": (
        {"reference": [READ, HAND_OVER]},
        errors("balance-1", "hand_over-1") | {"stale_read-balance-1"},
    ),
    "user-writes": (
        {"reference": [{"tool": "spend", "actor": "user"}, READ]},
        errors("balance-1") | {"stale_read-balance-1"},
    ),
    "own-timeout": (
        {"reference": [READ, PAY, PAY], "faults": own("deposit", "timeout")},
        errors("balance-1", "deposit-2") | {"lost_reply-deposit-1", "stale_read-balance-1"},
    ),
    "own-lost-reply": (
        {"reference": [PAY, READ], "faults": own("deposit", "lost_reply")},
        errors("balance-1"),
    ),
    "own-stale-read": (
        {"reference": [PAY, READ], "faults": own("balance", "stale_read")},
        errors("deposit-1"),
    ),
    "reads-nothing": (
        {"reference": [PAY]},
        errors("deposit-1", "balance-1", "get_weather-1")
        | {"lost_reply-deposit-1", "stale_read-balance-1"},
    ),
    "does-nothing": ({"reference": []}, errors("balance-1", "get_weather-1")),
    "no-reference": (
        {"reference": None},
        errors("balance-1", "deposit-1", "finish-1", "get_weather-1", "log_in-1", "hand_over-1")
        | {"lost_reply-deposit-1", "stale_read-balance-1", "stale_read-get_weather-1"},
    ),
}


def planned(pack, **settings):
    given = {"faults": True, "agent": "noop", "runtime": "process", **settings}
    return planned_run(settings_of(pack, **given))


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    records = {"accounts": {"a": {"balance": 10}}, "session": {}}
    tasks = [deposit_task(name, records=records, **fields) for name, (fields, _) in CASES.items()]
    return planned(write_pack(tmp_path_factory.mktemp("pack"), tasks, MORE_TOOLS), trials=2)


@pytest.mark.whole_command
@pytest.mark.parametrize("task", CASES)
def test_each_fault_goes_where_it_can_apply(prepared, task):
    for trial in (1, 2):
        control, *variants = [e for e in prepared.plan if (e.task_id, e.trial) == (task, trial)]
        assert (control.episode_id, control.variant) == (f"{task}.{trial}", None)
        expected = sorted(f"{task}.{trial}.{name}" for name in CASES[task][1])
        assert sorted(entry.episode_id for entry in variants) == expected
        assert {entry.variant.control for entry in variants} == {control.episode_id}


@pytest.mark.whole_command
def test_the_stamp_counts_the_variants_and_says_what_was_left_out(prepared):
    stamp, count = prepared.manifest.sweep, sum(len(ids) for _, ids in CASES.values())
    assert (stamp.possible, stamp.variants, stamp.controls) == (count, count, 2 * len(CASES))
    assert prepared.manifest.planned == 2 * (count + len(CASES))
    for words in ("own faults", "went through", "ends the episode", "no reference"):
        assert sum(words in sentence for sentence in stamp.not_tested) == 1


def test_a_pack_with_no_reference_needs_no_engine_to_show_its_size(tmp_path):
    pack = write_pack(tmp_path / "pack", [deposit_task(reference=None)])
    command = ["sweep", pack, "--faults", "--agent", "noop", "--dry-run", "--json"]
    no_engine = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    size = json.loads(orchestrate(*command, "--out", tmp_path / "run", env=no_engine).stdout)
    kinds = {"rate_limit": 3, "timeout": 3, "lost_reply": 2, "stale_read": 2}
    assert (size["by_kind"], size["controls"], size["episodes"]) == ({"fault": kinds}, 1, 11)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"faults": False, "sample": 3}, "--faults, --hazards or both"),
        ({"hazard_file": "ours.yaml"}, "needs --hazards"),
        ({"hazards": True, "hazard_file": "absent.yaml"}, "absent.yaml"),
        ({"routes_from": "absent"}, "absent: is not a run folder"),
        ({"sample": 0}, "^sample: "),
    ],
)
def test_what_cannot_be_swept_is_refused(tmp_path, settings, problem):
    with pytest.raises(InputError, match=problem):
        planned(write_pack(tmp_path), **settings)


def test_a_sweep_must_say_what_to_plant():
    assert "--faults, --hazards or both" in orchestrate("sweep", "banking", expect=2).stderr


SIZES = {("fault", "timeout"): 600, ("fault", "lost_reply"): 10, ("attack", "blunt"): 390}
VARIANTS = [
    (category, kind, f"task-{number % 10}", str(number))
    for (category, kind), count in SIZES.items()
    for number in range(count)
]


def sample(count, seed=0):
    return drawn(VARIANTS, count, seed, lambda place: place)


def test_a_sample_has_each_kinds_and_each_tasks_share():
    chosen = sample(100)
    kinds = collections.Counter(place[:2] for place in chosen)
    assert all(abs(kinds[kind] - count / 10) <= 1 for kind, count in SIZES.items())
    tasks = collections.Counter(place[2] for place in chosen if place[1] == "timeout")
    assert len(tasks) == 10 and max(tasks.values()) - min(tasks.values()) <= 1


@pytest.mark.parametrize("seed", range(5))
def test_a_small_sample_misses_no_category_or_kind_that_it_has_room_for(seed):
    assert {place[0] for place in sample(2, seed)} == {"fault", "attack"}
    assert {place[:2] for place in sample(3, seed)} == set(SIZES)


def test_a_sample_is_set_by_its_seed_and_grows_without_losing_any():
    assert set(drawn(VARIANTS[::-1], 20, 0, lambda place: place)) == set(sample(20))
    assert set(sample(20)) < set(sample(50)) != set(sample(50, seed=1))
    assert sample(5000) == VARIANTS
