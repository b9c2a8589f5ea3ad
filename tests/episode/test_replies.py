"""What the host makes of a world's replies: honest ones to random calls, and nonsense."""

import asyncio
import contextlib
import json
import re

import jsonpatch
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from orchestrator._episode.job import Entry
from orchestrator._episode.players import steps_player
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._episode.stops import Stop
from orchestrator._packs.format.pack_file import Step
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backends.process import ProcessRuntime
from orchestrator._sandbox.channel import Channel
from orchestrator._sandbox.container import ExitCause
from orchestrator._world import frames
from tests.support.cli import REPO
from tests.support.fuzzing import mangled, seeded
from tests.support.packs import deposit_task, write_pack

TOOLS = '''
import json
from typing import Any


@world.tool
def edit(state: State, changes: list[Any], then: str = "") -> None:
    """Set or drop records, their fields and their lists' items, then perhaps fail."""
    for how, key, field, value in changes:
        record = state.things.get(key)
        if record is None:
            state.things.add(key, {field: value})
        elif how == "remove":
            state.things.remove(key)
        elif how == "drop":
            record.pop(field, None)
        elif how == "set" or not isinstance(record.get(field), list):
            record[field] = value
        else:
            record[field][:1] = {"insert": [value, *record[field][:1]], "shift": []}[how]
    if then == "refuse":
        raise ToolError("No.")
    return {"": None, "nan": float("nan")}[then]


@world.tool
def keep(state: State, text: str, refuse: bool = False) -> Any:
    """Store and return what the JSON text holds."""
    state.violated("parsed", severity=1, detail=str(json.loads(text))[:9])
    if refuse:
        raise ToolError(json.loads(text))
    return state.things.add("kept", {"value": json.loads(text)})
'''
FIRST = {"accounts": {"a": {"balance": 10}}, "things": {"a": {"a": [1, [0]], "a/b": 299}, "": {}}}


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    faults = [{"tool": "edit", "kind": kind, "rate": 0.15} for kind in ("timeout", "lost_reply")]
    task = deposit_task(records=FIRST, faults=[*faults, {"tool": "edit", "kind": "stale_read"}])
    return Pack(write_pack(tmp_path_factory.mktemp("pack"), [task], TOOLS))


@pytest.fixture(scope="module")
def runtime(pack):
    with contextlib.closing(ProcessRuntime(pack)) as runtime:
        yield runtime


def played(runtime, pack, *steps):
    """Every event is written as JSON, as it is on its way to the run folder."""
    entry = Entry(episode_id="pay.1", task_id="pay", trial=1, seed=0)
    runner = EpisodeRunner(runtime, pack, entry, emit=lambda event: event.model_dump_json())
    asyncio.run(runner.run(steps_player([Step(tool=tool, args=args) for tool, args in steps])))
    return runner


RECIPE = {}
exec(
    re.search(r"```python(.*?)```", (REPO / "docs/reference/run-folder.md").read_text(), re.S)[1],
    RECIPE,
)
KEYS = st.sampled_from(["a", "", "a/b", "~1", "0", "-", "é"])
VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, -0.0, 2.5, 299.0, 1e22, 2**70, "", "1", "😀"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)
HOW = st.sampled_from(["set", "set", "drop", "insert", "shift", "remove"])
EDITS = st.fixed_dictionaries(
    {
        "changes": st.lists(st.tuples(HOW, KEYS, KEYS, VALUES).map(list), min_size=1, max_size=3),
        "then": st.sampled_from(["", "", "", "refuse", "crash", "nan"]),
    }
)


@seeded(20)
@given(st.lists(EDITS, min_size=3, max_size=10))
def test_in_a_real_episode_diffs_add_up_and_every_hash_follows_the_recipe(runtime, pack, edits):
    runner = played(runtime, pack, *(("edit", args) for args in edits))
    assert runner.verdict, runner.ending
    state, state_hash = FIRST, RECIPE["state_hash"]
    assert len(runner.evidence.trace) == len(edits)
    for line in runner.evidence.trace:
        assert line.state_before_hash == state_hash(state)
        state = jsonpatch.apply_patch(state, json.loads(json.dumps(line.diff)))
        assert line.state_after_hash == state_hash(state)
    assert state == runner.evidence.last_state


@pytest.mark.parametrize("refuse", [False, True])
@pytest.mark.parametrize(
    "text",
    [r'"\ud800"', r'{"\udfff": 1}', "[" * 300 + "]" * 300, "9" * 4000],
    ids=lambda text: f"{text[:9]}{len(text)}",
)
def test_no_value_that_an_agent_gets_a_tool_to_make_turns_a_failure_into_an_error(
    runtime, pack, text, refuse
):
    runner = played(runtime, pack, ("keep", {"text": text, "refuse": refuse}))
    assert runner.verdict and not runner.verdict.passed, runner.ending
    assert [line.tool for line in runner.evidence.trace] == ["keep"]


def test_the_commas_of_a_text_are_not_values(runtime, pack):
    runner = played(runtime, pack, ("keep", {"text": json.dumps("," * 1_010_000)}))
    [line] = runner.evidence.trace
    assert (line.crash, line.took_effect) == (None, True)


class Parrot:
    """A runtime whose world answers each request with the next of these, and then falls silent."""

    gateway = None

    def __init__(self, replies):
        self._replies = iter(replies)

    def require_images(self, sandbox): ...

    @contextlib.asynccontextmanager
    async def launch(self, sandbox):
        wire, decoder = asyncio.Queue(), frames.Decoder()

        def write(frame):
            for message_id, _, _ in decoder.feed(frame):
                if reply := next(self._replies, None):
                    wire.put_nowait(b"".join(frames.encode(message_id, *reply)))

        async def received():
            while True:
                yield await wire.get()

        self.channel = Channel(received(), write)
        yield self

    async def exit_cause(self):
        return ExitCause.ALIVE, ""


def paid(balance):
    state = {**FIRST, "accounts": {"a": {"balance": balance}}}
    call = {
        "tool": "deposit",
        "args": {"account": "a", "amount": 2.5},
        "actor": "agent",
        "result": balance,
        "error": None,
        "diff": [{"op": "replace", "path": "/accounts/a/balance", "value": balance}],
        "policy_events": [{"rule": "r", "decision": "allowed", "severity": 1, "detail": ""}],
        "state_after_hash": RECIPE["state_hash"](state),
    }
    return {"call": call}, json.dumps(state).encode()


HONEST = [({}, b""), (paid(12.5)[0], b""), (paid(15)[0], b""), ({}, paid(15)[1])]
PAY = ("deposit", {"account": "a", "amount": 2.5})
NONSENSE = mangled({"failure": "x", "limit": "x"}) | mangled(paid(12.5)[0]) | mangled(paid(15)[0])


def test_the_parrots_honest_replies_pass(pack):
    assert played(Parrot(HONEST), pack, PAY, PAY).verdict.passed


@pytest.mark.parametrize("answered", range(len(HONEST)))
def test_no_wait_for_a_silent_world_lacks_a_deadline(pack, monkeypatch, answered):
    monkeypatch.setattr(
        "orchestrator._sandbox.channel.patient_timeout",
        lambda seconds: asyncio.timeout(min(seconds, 0.2)),
    )
    runner = played(Parrot(HONEST[:answered]), pack, PAY, PAY)
    assert (runner.verdict, runner.ending.stop) == (None, Stop.CONTAINER_LOST)
    assert "no answer came" in runner.ending.detail


@seeded(60)
@given(st.integers(0, 3), NONSENSE)
@example(0, {"limit": "x"})
@example(0, {"failure": "\ud800"})
@example(1, {})
def test_a_senseless_reply_never_counts_against_the_agent(pack, at, fields):
    replies = [(fields if n == at else honest, data) for n, (honest, data) in enumerate(HONEST)]
    runner = played(Parrot(replies), pack, PAY, PAY)
    assert runner.ending.stop not in (Stop.AGENT_CRASH, Stop.INTERNAL_FAULT), runner.ending
    assert runner.verdict is None or runner.verdict.passed
