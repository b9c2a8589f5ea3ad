import copy
import hashlib
import json
from typing import Annotated, Any, Literal

import jsonpatch
import jsonschema
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from orchestrator._packs.toolspec import describe
from orchestrator._world import patch
from orchestrator._world.session import Session
from orchestrator.world import Above, AtLeast, AtMost, Below, Length, Matches, ToolError, World
from tests.support.fuzzing import seeded

KEYS = st.sampled_from(["a", "b", "", "a/b", "~1", "0", "é"])
LEAVES = [None, True, False, 0, 1, 1.0, -0.0, 2.5, 3, 299, 299.0, "", "a", "1", "abc", "é"]
VALUES = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)
RECORDS = st.dictionaries(KEYS, VALUES, max_size=3)


def session(function, records=None, seed=0):
    world = World()
    world.tool(function)
    schemas = {name: describe(name, tool).parameters for name, tool in world._tools.items()}
    state = {"things": copy.deepcopy(records or {})}
    played = Session(
        world, task_id="t", seed=seed, now="2026-04-10T09:00", state=state, schemas=schemas
    )
    return played, schemas[function.__name__]


def text_of(value):
    plain = json.loads(
        json.dumps(value), parse_float=lambda t: int(f) if (f := float(t)) % 1 == 0 else f
    )
    return json.dumps(plain, sort_keys=True, separators=(",", ":"))


def hash_from_scratch(state):
    terms = [[name] for name in state]
    terms += [[name, key, record] for name in state for key, record in state[name].items()]
    total = sum(int(hashlib.sha256(text_of(term).encode()).hexdigest(), 16) for term in terms)
    return hashlib.sha256((total % 2**256).to_bytes(32, "big")).hexdigest()


def put(state, key: str, record: dict[str, Any] | None, then: str = ""):
    """Replace or remove a record, then perhaps fail."""
    if key in state.things:
        state.things.remove(key)
    if record is not None:
        state.things.add(key, record)
    if then == "refuse":
        state.violated("rule", severity=2)
        raise ToolError("No.")
    return {"": None, "nan": float("nan")}[then]


ENDINGS = st.sampled_from(["", "", "", "refuse", "crash", "nan"])


@seeded(100)
@given(
    st.dictionaries(KEYS, RECORDS, max_size=3),
    st.lists(st.tuples(KEYS, st.none() | RECORDS, ENDINGS), max_size=6),
)
@example({"a": {"a": [1, [0]]}}, [("a", {"a": [True, [False], 2]}, ""), ("a", {"a": [1]}, "")])
def test_diffs_and_hashes_follow_the_state(first, calls):
    played, _ = session(put, first)
    expected, theirs, ours = dict(first), {"things": first}, {"things": first}
    for key, record, then in calls:
        outcome = played.call("put", {"key": key, "record": record, "then": then})
        assert bool(outcome["error"]) == bool(then)
        if not then:
            expected = {k: v for k, v in {**expected, key: record}.items() if v is not None}
        theirs = jsonpatch.apply_patch(theirs, copy.deepcopy(outcome["diff"]))
        ours = patch.applied(ours, outcome["diff"])
        assert {text_of(s) for s in (theirs, ours, played.state)} == {text_of({"things": expected})}
        assert outcome["state_after_hash"] == hash_from_scratch({"things": expected})


def test_a_failed_call_undoes_changes_made_in_place_but_keeps_policy_events():
    def spoil(state):
        """Spoil."""
        state.things.require("a")["list"].append(1)
        state.things.find()[1]["list"].append(1)
        state.violated("rule", severity=2)
        raise ToolError("No.")

    first = {"a": {"list": []}, "b": {"list": []}}
    played, _ = session(spoil, first)
    outcome = played.call("spoil", {})
    assert (outcome["error_kind"], outcome["diff"]) == ("refused", [])
    assert played.state == {"things": first}
    assert [event["rule"] for event in outcome["policy_events"]] == ["rule"]


def test_299_and_299_point_0_are_one_value():
    def price(state, amount: float, count: int):
        """Price."""
        state.things.require("a")["price"] = amount
        return repr((amount, count))

    played, _ = session(price, {"a": {"price": 299}})
    outcome = played.call("price", {"amount": 299, "count": 2.0})
    assert (outcome["result"], outcome["diff"]) == ("(299.0, 2)", [])
    assert played.state_hash == session(price, {"a": {"price": 299.0}})[0].state_hash


def test_299_and_299_point_0_give_the_same_ids_chance_state_and_hash():
    def order(state, amount: float, count: int):
        """Order."""
        state.things.add(state.things.new_id(), {"text": f"{count} for {amount}", "paid": amount})
        return state.random.random()

    def after(number):
        played, _ = session(order)
        outcomes = [played.call("order", {"amount": number, "count": number}) for _ in range(2)]
        assert len(played.state["things"]) == 2
        return json.dumps([outcomes, played.state])

    assert after(299) == after(299.0)


def test_find_sees_this_calls_changes():
    def empty(state):
        """Empty."""
        state.things.require("a").clear()
        state.things.remove("b")
        state.things.add("d", {"n": 1, "new": True})
        return state.things.find(n=1), list(state.things), len(state.things)

    played, _ = session(empty, {key: {"n": 1} for key in "abc"})
    assert played.call("empty", {})["result"] == [[{"n": 1}, {"n": 1, "new": True}], list("acd"), 3]


def test_ids_and_chance_follow_the_seed_and_the_clock_stands():
    def draw(state):
        """Draw."""
        return state.things.new_id(), state.random.random(), state.days_since("2026-03-31")

    one, same, other = (session(draw, seed=s)[0].call("draw", {})["result"] for s in (1, 1, 2))
    assert one == same and one[0] != other[0] and one[1] != other[1] and one[2] == 10


def test_errors_say_what_would_be_accepted():
    played, _ = session(put)
    assert played.call("pot", {})["error"].endswith("The tools are: put.")
    assert played.call("put", {}, actor="user")["error_kind"] == "unknown_tool"
    error = played.call("put", {"key": 1, "colour": 2})["error"]
    for words in ("key, record, then", "key must be a string, not 1", "record is missing"):
        assert words in error


HINTS = [
    *(str, int, float, bool, Any, list, dict, int | None, list[str] | list[int], dict[str, int]),
    *(Literal["a", 1], Literal[True], Literal[1, 3], Literal[2.5, 1.0], list[Literal["a"]] | None),
    Annotated[float, Above(0), AtMost(3)],
    Annotated[int | None, AtLeast(1), Below(3)],
    Annotated[int | str | list[int], Length(1, 2)],
    Annotated[int | str, Above(0), Matches("^a")],
    list[Annotated[str, Length(max=1)]],
]


def taking(hint):
    def take(state, value: hint):
        """Take."""
        return value

    return session(take)


@pytest.fixture(scope="module")
def takers():
    return [taking(hint) for hint in HINTS]


@seeded(100)
@given(VALUES)
@example([*LEAVES, [1], ["a"], [1, "a"], [1, 2, 3], {"a": 1.0}])
def test_the_argument_checker_agrees_with_jsonschema(takers, drawn):
    for value in [drawn, *drawn] if isinstance(drawn, list) else [drawn]:
        for played, schema in takers:
            outcome = played.call("take", {"value": value})
            if jsonschema.Draft202012Validator(schema).is_valid({"value": value}):
                assert (outcome["error"], outcome["result"]) == (None, value), schema
            else:
                assert outcome.get("error_kind") == "bad_arguments", (schema, value)
