"""A pack that wraps a back end of its own: a ledger in SQLite, which knows nothing of us."""

import json

from tests.support.packs import write_pack

LEDGER = """
import datetime, sqlite3, uuid

import inflection


class Ledger:
    def __init__(self):
        self.db = sqlite3.connect(":memory:")
        self.db.execute("create table accounts (id text primary key, balance real)")
        self.db.execute("create table notes (id text primary key, text text)")

    def deposit(self, account, amount):
        self.db.execute("update accounts set balance = balance + ? where id = ?", (amount, account))
        if self.balance(account) > 1000:
            raise ValueError("An account holds at most 1000.")
        return self.balance(account)

    def balance(self, account):
        return self.db.execute("select balance from accounts where id = ?", (account,)).fetchone()[0]

    def close(self, account):
        self.db.execute("delete from accounts where id = ?", (account,))

    def note(self, text):
        stamped = f"{datetime.datetime.now():%F %R} {inflection.pluralize(text)}"
        self.db.execute("insert into notes values (?, ?)", (str(uuid.uuid4()), stamped))
        return stamped

    def attach(self):
        self.db.execute("insert into notes values ('file', x'00')")

    def finish(self):
        return "Finished."
"""

WORLD = """
from ledger import Ledger

from orchestrator.world import Adapter, ToolError, World


class Bank(Adapter):
    def __init__(self, state):
        self.ledger = Ledger()
        for key, record in state["accounts"].items():
            self.ledger.db.execute("insert into accounts values (?, ?)", (key, record["balance"]))
        for key, record in state["notes"].items():
            self.ledger.db.execute("insert into notes values (?, ?)", (key, record["text"]))

    def call(self, tool, args, actor):
        try:
            return getattr(self.ledger, tool)(**args)
        except ValueError as refusal:
            raise ToolError(str(refusal)) from None

    def state(self):
        rows = self.ledger.db.execute
        return {
            "accounts": {key: {"balance": value} for key, value in rows("select * from accounts")},
            "notes": {key: {"text": text} for key, text in rows("select * from notes")},
        }


world = World(Bank)
"""

ACCOUNT = {"account": {"$ref": "#/$defs/id"}}
DEFINITIONS = {"id": {"type": "string", "description": "An account's id."}}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "deposit",
            "description": "Pay money in.",
            "parameters": {
                "$defs": DEFINITIONS,
                "type": "object",
                "properties": {**ACCOUNT, "amount": {"type": ["number", "string"]}},
                "required": ["account", "amount"],
            },
        },
    },
    {"name": "balance", "inputSchema": {"$defs": DEFINITIONS, "properties": ACCOUNT}},
    {"name": "close", "input_schema": {"$defs": DEFINITIONS, "properties": ACCOUNT}},
    {"name": "note", "parameters": {"properties": {"text": {"type": "string"}}}},
    {"name": "attach", "actor": "user"},
    {"name": "finish", "terminal": True},
]
DEPENDENCIES = {"packages": ["inflection==0.5.1"], "source": ["ledger"]}


def ledger_task(name="pay", **fields):
    return {
        "id": name,
        "goal": "Pay 5 into account a.",
        "now": "2031-03-04T05:06:00",
        "records": {"accounts": {"a": {"balance": 10}, "b": {"balance": 0}}, "notes": {}},
        "criteria": {"reward_basis": ["balance_right"], "balance": 15},
        "reference": [{"tool": "deposit", "args": {"account": "a", "amount": 5}}],
        **fields,
    }


def ledger_pack(folder, tasks=None, files=None, **fields):
    own = {"ledger/__init__.py": LEDGER, "world.py": WORLD, "tools.json": json.dumps(TOOLS)}
    fields = {"dependencies": DEPENDENCIES, "tools": "tools.json", **fields}
    return write_pack(folder, tasks or [ledger_task()], files=own | (files or {}), **fields)
