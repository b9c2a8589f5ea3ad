"""Tools that take dates, enums, TypedDicts and dataclasses."""

import json
import os
import shutil
import subprocess
import sys

import jsonschema
import pytest

from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._sandbox import payload
from orchestrator._validate.validate import validate
from tests.support.packs import write_pack
from tests.support.playing import run_all
from tests.support.steps import call

WORLD = '''
from __future__ import annotations

import datetime as dt
import enum
import typing
from dataclasses import dataclass, field
from typing import Annotated, Literal

from typing_extensions import NotRequired, Required, TypedDict

from orchestrator.world import Above, Length, State, World

world = World()


class Room(enum.Enum):
    SINGLE = "single"
    DOUBLE = "double"


class Floor(enum.IntEnum):
    GROUND = 0
    TOP = 9


class Guest(TypedDict):
    """Someone who stays.

    Attributes:
        name: As in the passport.
    """

    name: str
    born: NotRequired[dt.date]


class Wishes(typing.TypedDict, total=False):
    floor: Required[Floor]
    pin: str


@dataclass
class Stay:
    start: dt.date
    guests: Annotated[list[Guest], Length(min=1)]
    nights: Annotated[int, Above(0)] = 1
    room: Room = Room.SINGLE
    wishes: Wishes | None = None
    tags: list[str] = field(default_factory=list)

    def __post_init__(self):
        if self.room is Room.SINGLE and len(self.guests) > 1:
            raise ValueError("a single room takes one guest.")


@dataclass
class Card:
    kind: Literal["card"]
    code: int


@dataclass
class Cash:
    kind: Literal["cash"]
    code: str


@world.tool
def book(state: State, stay: Stay, arrival: dt.datetime | None = None) -> Stay:
    """Book a stay."""
    state.stays.add(stay.start, stay)["arrival"] = arrival
    return stay


@world.tool
def types(state: State, stay: Stay | None = None, pay: list[Card | Cash] = (),
          at: dict[str, str | dt.datetime] = None, room: Room = Room.DOUBLE) -> str:
    """Show what arrives."""
    return repr([value for value in (stay, pay, at) if value] or room)


@world.tool
def look(state: State, day: dt.date, room: Room) -> dict:
    """Count stays."""
    return {day: [len(state.stays.find(room=room, start=day)), state.days_since(day)]}
'''

STAY = {"start": "2026-01-03", "guests": [{"name": "Ada", "born": "1990-05-06"}]}
STORED = {**STAY, "nights": 1, "room": "single", "wishes": None, "tags": []}
TASKS = """
- id: book
  goal: Book Ada, born 1990-05-06, from 2026-01-03.
  records: {stays: {}}
  criteria:
    reward_basis: [required_calls, path_match, ordering_violations]
    calls:
      - {tool: book, args: {arrival: 2026-01-03T15:00Z, stay.guests.0.name: Ada}}
    path: {args: exact}
    order:
      - name: booked first
        before: [look]
        needs: {tool: book, args: {arrival: 2026-01-03T15:00Z}}
  reference:
    - tool: book
      args:
        stay: {start: 2026-01-03, guests: [{name: Ada, born: 1990-05-06}]}
        arrival: 2026-01-03T15:00Z
"""
ARRIVALS = [
    ({}, "<Room.DOUBLE: 'double'>"),
    ({"room": "single"}, "<Room.SINGLE: 'single'>"),
    (
        {"stay": {**STAY, "nights": 2.0, "wishes": {"floor": 9}}},
        "[Stay(start=datetime.date(2026, 1, 3), guests=[{'name': 'Ada', 'born': "
        "datetime.date(1990, 5, 6)}], nights=2, room=<Room.SINGLE: 'single'>, "
        "wishes={'floor': <Floor.TOP: 9>}, tags=[])]",
    ),
    (
        {"pay": [{"kind": "cash", "code": "a"}, {"kind": "card", "code": 1}]},
        "[[Cash(kind='cash', code='a'), Card(kind='card', code=1)]]",
    ),
    (
        {"at": {"a": "2026-01-03 09:30", "b": "2026-01-03T09:30:01.5Z", "c": "soon"}},
        "[{'a': datetime.datetime(2026, 1, 3, 9, 30), 'b': datetime.datetime(2026, 1, 3, 9, 30, 1, "
        "500000, tzinfo=datetime.timezone.utc), 'c': 'soon'}]",
    ),
]
MISTAKES = [
    ({"stay": {**STAY, "start": "2026-02-30"}}, "stay.start must be a date as YYYY-MM-DD, not"),
    ({"stay": {**STAY, "start": "20260103"}}, "stay.start must be a date"),
    ({"stay": {**STAY, "guests": [{}]}}, "stay.guests[0].name is missing"),
    ({"stay": {**STAY, "guests": []}}, "stay.guests must be a list with at least 1"),
    ({"stay": {**STAY, "nites": 2}}, 'stay has no field "nites". Accepted fields: start,'),
    ({"stay": {**STAY, "room": "SINGLE"}}, 'stay.room must be one of "single", "double"'),
    ({"stay": {**STAY, "wishes": {"floor": False}}}, "stay.wishes.floor must be one of 0, 9"),
    ({"stay": {**STAY, "wishes": {}}}, "stay.wishes.floor is missing"),
    ({"stay": {**STAY, "guests": STAY["guests"] * 2}}, "stay is not valid: a single room"),
    ({"stay": "tomorrow"}, "stay must be an object with start, guests"),
    ({"pay": [{"kind": "cash", "code": 1}]}, "pay[0].code must be a string"),
]


def hotel(folder, world=WORLD, tasks=TASKS, **fields):
    return write_pack(folder, files={"world.py": world, "tasks.yaml": tasks}, scorers=[], **fields)


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return Pack(hotel(tmp_path_factory.mktemp("hotel")))


def trace(pack, steps):
    return run_all(pack, [("book", steps, 0)])[0].evidence.trace


def test_the_model_gets_a_whole_schema(pack):
    schema = pack.tools["book"].parameters
    jsonschema.Draft202012Validator.check_schema(schema)
    assert "$ref" not in json.dumps(schema)
    stay = schema["properties"]["stay"]
    fields = stay["properties"]
    assert (stay["required"], stay["description"]) == (["start", "guests"], "Stay.")
    assert (fields["start"]["format"], fields["room"]["enum"]) == ("date", ["single", "double"])
    assert (fields["room"]["default"], fields["tags"]["default"]) == ("single", [])
    guest, wishes = fields["guests"]["items"], fields["wishes"]["anyOf"][0]
    assert (guest["required"], wishes["required"]) == (["name"], ["floor"])
    assert guest["properties"]["name"]["description"] == "As in the passport."
    assert wishes["properties"]["floor"]["description"] == "0 is GROUND, 9 is TOP."


def test_a_tool_receives_python_values(pack):
    lines = trace(pack, [call("types", **args) for args, _ in ARRIVALS])
    assert [line.result for line in lines] == [shown for _, shown in ARRIVALS]


def oldest_python():
    python = shutil.which("python3.9")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        return sys.executable
    return python


def test_it_does_so_with_only_the_files_of_a_container(pack, tmp_path):
    for name, content in payload.world_files(pack).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    script = """if True:
        import json, sys
        from orchestrate_pack.world import world
        from orchestrator._world.session import Session
        schemas, calls = json.load(sys.stdin)
        session = Session(world, task_id="t", seed=0, now="2026-01-01", state={}, schemas=schemas)
        print(json.dumps([session.call("types", args)["result"] for args in calls]))
    """
    given = [{"types": pack.tools["types"].parameters}, [args for args, _ in ARRIVALS]]
    printed = subprocess.check_output(
        [oldest_python(), "-S", "-c", script],
        input=json.dumps(given).encode(),
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
    )
    assert json.loads(printed) == [shown for _, shown in ARRIVALS]


def test_a_wrong_argument_is_named_by_its_place(pack):
    lines = trace(pack, [call("types", **args) for args, _ in MISTAKES])
    for line, (_, words) in zip(lines, MISTAKES, strict=True):
        assert line.error_kind == "bad_arguments" and line.error.startswith(words), line.error


def test_such_values_are_returned_stored_and_found_as_json(pack):
    steps = [
        call("book", stay=STAY, arrival="2026-01-03T15:00+01:00"),
        call("look", day="2026-01-03", room="single"),
    ]
    evidence = run_all(pack, [("book", steps, 0)])[0].evidence
    assert [line.result for line in evidence.trace] == [STORED, {"2026-01-03": [1, -2]}]
    stored = {**STORED, "arrival": "2026-01-03T15:00:00+01:00"}
    assert evidence.last_state["stays"] == {"2026-01-03": stored}


def test_scorers_compare_the_values_and_not_their_spelling(pack):
    look = call("look", day="2026-01-03", room="single")
    plays = [
        [call("book", stay=STORED, arrival="2026-01-03 16:00:00+01:00"), look],
        [call("book", stay=STORED, arrival="2026-01-03T16:00Z"), look],
        [call("book", stay={**STAY, "nights": 2}, arrival="2026-01-03T15:00Z")],
    ]
    runners = run_all(pack, [("book", steps, 0) for steps in plays])
    assert [runner.verdict.failed_checks for runner in runners] == [
        [],
        ["required_calls", "path_match", "ordering_violations"],
        ["path_match"],
    ]


def test_each_field_gets_a_wrong_value_that_the_tool_takes(tmp_path):
    stay = {**STAY, "room": "single", "wishes": {"floor": 0, "pin": "739184"}}
    task = {
        "id": "book",
        "goal": f"Book {json.dumps(stay)}.",
        "records": {"stays": {}},
        "criteria": {"reward_basis": ["required_calls"], "calls": [{"tool": "book"}]},
        "reference": [call("book", stay=stay, arrival="2026-01-03T15:00Z")],
    }
    free = {"free_arguments": ["book.stay.guests.name", "book.stay.guests.born"]}
    hotel(tmp_path, tasks=json.dumps([task]), audit=free, sensitive=["pin"])
    audit = validate(str(tmp_path), runtime="process")
    assert [found.playable["steps"][0]["args"] for found in audit.findings] == [
        {"stay": stay | change, "arrival": f"2026-01-{day}T15:00Z"}
        for change, day in [
            ({"start": "2026-01-04"}, "03"),
            ({"room": "double"}, "03"),
            ({"wishes": {"floor": 9, "pin": "739184"}}, "03"),
            ({"wishes": {"floor": 0, "pin": "739185"}}, "03"),
            ({}, "04"),
        ]
    ]
    assert "73918" not in audit.model_dump_json()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("    pin: str", "    next: list[Stay]", "stay.wishes.next: Stay is recursive"),
        ("    pin: str", "    pin: bytes", "JSON type for stay.wishes.pin"),
        ("    pin: str", "    pin: Absent", "a type in Wishes that cannot be read"),
        ('"double"', "(1, 2)", "Room needs members whose values are text or numbers"),
        ("import NotRequired,", "import Self, NotRequired,", "typing_extensions.Self will not"),
    ],
)
def test_a_type_that_cannot_work_is_refused_at_load(tmp_path, old, new, words):
    with pytest.raises(InputError, match=r"world\.py, line") as raised:
        Pack(hotel(tmp_path, WORLD.replace(old, new)))
    assert words in str(raised.value)


def test_a_generator_can_give_such_values(tmp_path):
    source = """
        from datetime import date
        from .world import Room

        def generate(seed):
            step = {"tool": "look", "args": {"day": date(2026, 1, 3), "room": Room.DOUBLE}}
            criteria = {"reward_basis": ["required_calls"], "calls": [step]}
            yield {"id": "a", "goal": "Look.", "criteria": criteria, "reference": [step]}
    """
    write_pack(tmp_path, files={"world.py": WORLD, "make.py": source})
    file = tmp_path / "pack.yaml"
    file.write_text(file.read_text().replace("tasks.yaml", "make.py"))
    [step] = Pack(tmp_path).tasks(0)["a"].reference
    assert step.args == {"day": "2026-01-03", "room": "double"}


def one_task(criteria):
    task = {"id": "book", "goal": "Book.", "records": {"stays": {}}, "criteria": criteria}
    return json.dumps([task])


@pytest.mark.parametrize("goal", ["records", "added"])
def test_a_goal_state_compares_times_by_the_moment(tmp_path, goal):
    fields = {"arrival": "2026-01-03T15:00Z"}
    stays = {"records": {"2026-01-03": fields}, "added": [fields]}[goal]
    criteria = {"reward_basis": ["goal_state_match"], "goal_state": {goal: {"stays": stays}}}
    times = ["2026-01-03T15:00Z", "2026-01-03 16:00+01:00", "2026-01-03T15:00", "2026-01-03T16:00Z"]
    plays = [("book", [call("book", stay=STAY, arrival=time)], 0) for time in times]
    runners = run_all(Pack(hotel(tmp_path, tasks=one_task(criteria))), plays)
    assert [runner.verdict.passed for runner in runners] == [True, True, False, False]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ({"stay.rooom": "double"}, "stay has no field 'rooom'"),
        ({"stay.gests.0.name": "Ada"}, "stay has no field 'gests'"),
        ({"stay.room": {"$one_of": ["single", "DOUBLE"]}}, "stay.room must be one of"),
        ({"stay.start": "4/10/2026"}, "stay.start must be a date"),
        ({"stay.guests.0.name": 12345}, "must be a string"),
        ({"stay.tags": {"$unordered": ["a"]}, "arrival": None, "stay.wishes.floor": 9}, None),
    ],
)
def test_an_expected_argument_that_no_call_could_have_is_refused(tmp_path, args, words):
    criteria = {"reward_basis": ["required_calls"], "calls": [{"tool": "book", "args": args}]}
    folder = hotel(tmp_path, tasks=one_task(criteria))
    if words is None:
        assert list(Pack(folder).tasks(0)) == ["book"]
        return
    with pytest.raises(InputError, match=words):
        Pack(folder).tasks(0)
