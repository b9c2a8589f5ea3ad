"""A generated task in the making. Packs' tasks follow from the ids, seeds and personas given here."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from random import Random
from typing import Any, Self

from ..format.user import PERSONAS

Json = dict[str, Any]


class TaskBuilder:
    """Subclass it with a domain's records, and with the parts that its tasks are composed from."""

    def __init__(
        self,
        task_id: str,
        seed: int,
        *,
        family: str = "default",
        variant: int = 0,
        persona: str = "cooperative",
    ) -> None:
        self.id = task_id
        self.family = family
        self.variant = variant
        self.persona = persona
        self.random = Random(f"{task_id}/{seed}")
        self.goal = ""
        self.user: Json = {}
        self.faults: list[Json] = []
        self.criteria: Json = {}
        self.reference: list[Json] = []
        self.set_up()

    @classmethod
    def variants(
        cls, families: Iterable[Callable[[Self], object]], count: int, seed: int
    ) -> Iterator[Json]:
        """`count` tasks of each family: a function that is given a new builder to fill in."""
        for place, (family, variant) in enumerate(product(families, range(count))):
            name = family.__name__
            persona = PERSONAS[place % len(PERSONAS)]
            builder = cls(
                f"{name}-{variant + 1:02}", seed, family=name, variant=variant, persona=persona
            )
            builder.goal = builder.goal or inspect.getdoc(family) or ""
            family(builder)
            yield builder.task()

    def set_up(self) -> None:
        """Override it to make what every task starts from."""

    def say(self, text: str) -> None:
        """The reference says this."""
        self.reference.append({"say": text})

    def call(self, tool: str, /, **args: Any) -> None:
        """The reference calls this tool."""
        self.reference.append({"tool": tool, "args": args})

    def fact(self, name: str, value: Any, *cues: str, **fields: Any) -> None:
        """The simulated user knows this."""
        fact = {"name": name, "value": value, "cues": list(cues), **fields}
        self.user.setdefault("facts", []).append(fact)

    def require(self, section: str, *entries: Any) -> None:
        """Adds to a section of the criteria that is a list, such as `communicate`."""
        self.criteria.setdefault(section, []).extend(entries)

    def task(self) -> Json:
        """The task as data. Extend it to add other keys, such as `records` and `now`."""
        user = {"persona": self.persona, **self.user} if self.user else {}
        # An empty value would replace the pack's default.
        parts = {
            "goal": self.goal,
            "user": user,
            "faults": self.faults,
            "criteria": self.criteria,
            "reference": self.reference,
        }
        filled = {key: part for key, part in parts.items() if part}
        return {"id": self.id, "family": self.family, **filled}
