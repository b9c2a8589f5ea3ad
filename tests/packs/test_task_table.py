"""Tasks in a CSV file."""

import csv
import io

import pytest

from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from tests.support.packs import write_pack
from tests.support.playing import play

ROWS = [
    [
        *("ID", "Goal ", "# notes", "draft", "Criteria.Reward basis", "criteria.communicate"),
        *("criteria.goal_state.records.accounts.7.card.limit", "records.accounts.7.code"),
        *("reference.0.tool", "reference.0.args.account", "reference.0.args.amount"),
        *("reference.1.say", "limits"),
    ],
    [
        *("007", 'Pay 5; say "olé",\n\nthen: stop #1', "any", "FALSE"),
        *("goal_state_match, communicated", "15\norder #12", "{$one_of: [1, 2]}", "0012"),
        *("deposit", "7", "5.5", "15", '{"steps": 3}'),
    ],
    [""] * 13,
    ["1.10", "2026", "", "", "", "[a, 2]", "", '"12"', "", "", "", "no"],
]
TASKS = [
    {
        "id": "007",
        "goal": 'Pay 5; say "olé",\n\nthen: stop #1',
        "criteria": {
            "reward_basis": ["goal_state_match", "communicated"],
            "communicate": [15, "order #12"],
            "goal_state": {"records": {"accounts": {"7": {"card.limit": {"$one_of": [1, 2]}}}}},
        },
        "records": {"accounts": {"7": {"code": "0012"}}},
        "reference": [{"tool": "deposit", "args": {"account": "7", "amount": 5.5}}, {"say": "15"}],
        "limits": {"steps": 3},
    },
    {
        "id": "1.10",
        "goal": "2026",
        "criteria": {"reward_basis": ["communicated"], "communicate": ["a", 2]},
        "records": {"accounts": {"7": {"code": "12"}}},
        "reference": [{"say": "no"}],
    },
]


def saved(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def pack_of(folder, content, encoding="utf-8"):
    write_pack(folder, defaults={"criteria": {"reward_basis": ["communicated"]}})
    file = folder / "pack.yaml"
    file.write_text(file.read_text().replace("tasks.yaml", "tasks.csv"))
    (folder / "tasks.csv").write_bytes(content.encode(encoding))
    return Pack(folder)


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (saved(), "utf-8-sig"),
        (saved(delimiter=";").replace("5.5", "5,5"), "utf-8"),
        (saved(delimiter="\t"), "utf-16"),
        ("sep=|\r\n" + saved(delimiter="|"), "utf-8-sig"),
        (saved(quoting=csv.QUOTE_ALL, lineterminator="\r"), "utf-8"),
        (saved([["Our tasks; May"], [], *(["", *row, "", ""] for row in ROWS)]), "utf-8"),
    ],
    ids=["mark", "semicolons", "tabs", "declared", "all quoted", "title and margins"],
)
def test_a_sheet_gives_its_tasks_however_it_was_saved(tmp_path, content, encoding):
    tasks = pack_of(tmp_path, content, encoding).tasks(0).values()
    assert [task.model_dump(exclude_defaults=True) for task in tasks] == TASKS


def test_a_row_can_be_played(tmp_path):
    sheet = "id,goal,records.accounts.a.balance,criteria.reward_basis,criteria.balance\n"
    pack = pack_of(tmp_path, sheet + "pay,Pay 5.,10,balance_right,15\n")
    steps = [{"tool": "deposit", "args": {"account": "a", "amount": 5}}]
    assert [play(pack, "pay", made)[1].passed for made in (steps, [])] == [True, False]


HEAD = "id,goal,criteria.communicate"
BROKEN = [
    (f'{HEAD}\na,"x\ny",1\n\nb,,1', "row 4, column B (goal)", "is missing"),
    (f"{HEAD}\na,x,1\na,y,1", "row 3, column A (id)", "also the id at"),
    (f"{HEAD},limits.steps\na,x,1,many", "row 2, column D (limits.steps)", "integer"),
    (f"{HEAD}\na,x,[1", "row 2, column C (criteria.communicate)", "brackets"),
    (f'{HEAD}\na,x,"1,299"', "row 2, column C (criteria.communicate)", "thousands"),
    ("id;goal;criteria.communicate\na;x;1.299", "row 2, column C", "thousands"),
    (f"{HEAD}\na,x,1.23457E+11", "row 2, column C", "lost digits"),
    (f"{HEAD}\na,x,1E+11", "row 2, column C", "lost digits"),
    (f"{HEAD}\na,x, y,1", "row 2, column D", "put quotes round"),
    (f'{HEAD}\na,x,1\nb,"y,1\nc,z,1', "row 3", "quotes do not close"),
    (f"{HEAD},Goal\n", "row 1, column D (Goal)", "Keep one"),
    ("id,gaol\n", "row 1, column B (gaol)", "Did you mean 'goal'"),
    ("id,reward_basis\n", "row 1, column B", "Did you mean 'criteria.reward_basis'"),
    ("id,reference.tool\n", "row 1, column B", "reference.0.tool"),
    (f"{HEAD},criteria\na,x,1,{{}}", "row 2, column C", "one of the two"),
    (f"{HEAD},reference.0.say,reference.1.tool\na,x,1,,depost", "row 2, column E", "'deposit'"),
    (f"{HEAD}\na,#REF!,1", "row 2, column B (goal)", "formula"),
    ("name,goal\na,x", "row 1", "no column is named 'id'"),
    ("", "row 1", "no column is named 'id'"),
]


@pytest.mark.parametrize(("content", "place", "words"), BROKEN)
def test_a_mistake_is_named_by_row_and_column(tmp_path, content, place, words):
    with pytest.raises(InputError) as raised:
        pack_of(tmp_path, content).tasks(0)
    assert f"tasks.csv, {place}" in str(raised.value) and words in str(raised.value)
