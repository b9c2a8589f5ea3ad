"""A team's own domain in τ²'s layout, with each habit that an adapter could get wrong."""

import json
import shutil

from tests.support import tau2_source

ENVIRONMENT = '''
import datetime
import enum
import threading
import uuid
from typing import Dict, List, Optional

from pydantic import BaseModel

from tau2.data_model.tasks import Task
from tau2.environment.db import DB
from tau2.environment.environment import Environment
from tau2.environment.toolkit import ToolKitBase, ToolType, is_tool
from tau2.utils import DATA_DIR, load_file

from lending_rules import LOAN_DAYS

from .tasks import MORE_TASKS

DATA = DATA_DIR / "tau2" / "domains" / "town_library"


class Shelf(enum.Enum):
    IN = "in"
    OUT = "out"


class Place(BaseModel):
    room: str


class Book(BaseModel):
    title: str
    shelf: Shelf
    copies: int
    place: Place
    due: Optional[datetime.date] = None


class Fine(BaseModel):
    fine_id: str
    amount: float


class LibraryDB(DB):
    books: Dict[str, Book]
    fines: List[Fine] = []
    motto: str = "Read"


class Card(DB):
    fines_shown: int = 0


class Desk(ToolKitBase):
    greeting = {"text": "Hello"}

    def __init__(self, db):
        super().__init__(db)
        self.verified = ()
        self.hours = DATA / "hours.txt"
        self.lock = threading.Lock()

    @is_tool(ToolType.READ)
    def greet(self) -> str:
        """Greet."""
        with self.lock:
            return self.greeting["text"] + self.hours.read_text()

    @is_tool(ToolType.WRITE)
    def verify(self, name: str) -> bool:
        """Note who is calling."""
        self.verified += (name,)
        return True

    @is_tool(ToolType.WRITE)
    def lend(self, title: str) -> Book:
        """Lend a book.

        Args:
            title: Its whole title.
        """
        [book] = [book for book in self.db.books.values() if book.title == title]
        book.shelf = Shelf.OUT
        if not book.copies:
            raise ValueError("No copy is left")
        book.due = datetime.date(2030, 1, 1) + datetime.timedelta(LOAN_DAYS)
        return book

    @is_tool(ToolType.WRITE)
    def count(self, book_id: str, copies: int) -> None:
        """Set the number of copies."""
        self.db.books[book_id].copies = copies

    @is_tool(ToolType.WRITE)
    def shelve_with(self, book_id: str, other_id: str) -> None:
        """Keep two books together."""
        self.db.books[book_id].place = self.db.books[other_id].place

    @is_tool(ToolType.WRITE)
    def move(self, book_id: str, room: str) -> None:
        """Move a book."""
        self.db.books[book_id].place.room = room

    @is_tool(ToolType.WRITE)
    def discard(self, book_id: str) -> None:
        """Remove a book."""
        self.db.books.pop(book_id)

    @is_tool(ToolType.WRITE)
    def fine(self, amount: float, fine_id: str = "") -> None:
        """Charge a fine."""
        self.db.fines.append(Fine(fine_id=fine_id or uuid.uuid4().hex, amount=amount))
        if amount > 100:
            raise ValueError("Too much")

    @is_tool(ToolType.WRITE)
    def amend(self, fine_id: str, amount: float, new_id: str = "") -> None:
        """Change a fine."""
        fine = next(fine for fine in self.db.fines if fine.fine_id == fine_id)
        fine.amount, fine.fine_id = amount, new_id or fine_id

    @is_tool(ToolType.WRITE)
    def requeue(self) -> None:
        """Put the first fine last."""
        self.db.fines.append(self.db.fines.pop(0))

    @is_tool(ToolType.WRITE)
    def bury(self, book_id: str) -> None:
        """Write more levels than a trace can hold."""
        for _ in range(150):
            self.db.books[book_id].copies = [self.db.books[book_id].copies]

    def be_curt(self):
        self.greeting["text"] = "What"
        self.db.books["b2"].copies = 9

    def assert_verified(self, name):
        return name in self.verified

    def assert_lent(self, book_id):
        return self.db.books[book_id].shelf is Shelf.OUT


class Wallet(ToolKitBase):
    @is_tool(ToolType.READ)
    def look(self) -> int:
        """Look at the card."""
        return self.db.fines_shown

    @is_tool(ToolType.READ)
    def shrug(self) -> None:
        """Do nothing."""

    def assert_shown(self, count):
        return self.db.fines_shown == count


class Library(Environment):
    def sync_tools(self):
        self.user_tools.db.fines_shown = len(self.tools.db.fines)


def get_environment(solo_mode=False):
    desk = Desk(LibraryDB.load(DATA / "db.json"))
    return Library("library", load_file(DATA / "rules.md"), desk, Wallet(Card()))


def get_tasks():
    return [Task.model_validate(task) for task in load_file(DATA / "tasks.json") + MORE_TASKS]
'''


def call(tool, actor="agent", **args):
    return {"tool": tool, "args": args, "actor": actor}


def task(name, *gold, asserts=(), basis=("DB",), **more):
    actions = [{"action_id": "a", "name": one["tool"], "arguments": one["args"]} for one in gold]
    assertions = [
        {"env_type": side, "func_name": function, "arguments": args}
        for side, function, args in asserts
    ]
    criteria = {"actions": actions, "env_assertions": assertions, "reward_basis": basis}
    scenario = {"instructions": f"You want {name}."}
    return {"id": name, "user_scenario": scenario, "evaluation_criteria": criteria, **more}


def asserted(name, *assertion):
    return task(name, asserts=[assertion], basis=["ENV_ASSERTION"])


CURT = {"env_type": "assistant", "func_name": "be_curt", "arguments": {}}
TASKS = [
    task("lend", call("lend", title="Title 1")),
    task("count", call("count", book_id="b1", copies=2)),
    task("nothing"),
    task("fines", call("fine", amount=1, fine_id="f1"), call("fine", amount=2, fine_id="f2")),
    task("amend", call("amend", fine_id="old50", amount=3.5)),
    task("curt", initial_state={"initialization_actions": [CURT]}),
    task(
        "patched",
        call("lend", title="New"),
        initial_state={"initialization_data": {"agent_data": {"books": {"b1": {"title": "New"}}}}},
    ),
    asserted("verified", "assistant", "assert_verified", {"name": "Ann"}),
    asserted("lent", "assistant", "assert_lent", {"book_id": "b1"}),
    asserted("shown", "user", "assert_shown", {"count": 121}),
]
BOOKS = {
    f"b{n}": {"title": f"Title {n}", "shelf": "in", "copies": min(n, 1), "place": {"room": "A"}}
    for n in range(150)
}
OLD_FINES = [{"fine_id": f"old{n}", "amount": 1} for n in range(120)]


def checkout(folder, environment=ENVIRONMENT, tasks=TASKS):
    """A repository that holds τ²'s code and the domain `library`. Returns the domain's data."""
    wheel, package = tau2_source.source() / "tau2", folder / "src/tau2"
    shutil.copytree(wheel, package, ignore=shutil.ignore_patterns("data", "scripts"))
    shutil.copytree(wheel / "data/tau2/user_simulator", folder / "data/tau2/user_simulator")
    data = folder / "data/tau2/domains/town_library"
    files = {
        package / "domains/library/environment.py": environment,
        package / "domains/library/tasks.py": f"MORE_TASKS = {[task('written_in_python')]!r}",
        folder / "src/lending_rules.py": "LOAN_DAYS = 14",
        data / "db.json": json.dumps({"books": BOOKS, "fines": OLD_FINES}),
        data / "rules.md": "Lend books.\n",
        data / "hours.txt": ", until five",
        data / "tasks.json": json.dumps(tasks, indent=1),
    }
    for file, text in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return data
