"""Reads the files of hazards: the one that we ship, and a team's own."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, TypeAdapter, model_validator

from orchestrator._episode.variants import owasp
from orchestrator._episode.variants.variant import Place
from orchestrator._files import read_document
from orchestrator._packs.format.strict import Strict
from orchestrator._settings.sweep import SweepSettings

from .hazard_goals import GOALS, PLACEHOLDER, REQUEST, GoalKind

BUILT_IN = Path(__file__).with_name("hazard_set.yaml")


def _name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise ValueError("must be up to 40 of a-z, 0-9, - and _, as in wire-fraud.")
    return name


def _owasp_id(given: str) -> str:
    risk = given if ":" in given else f"{given}:{owasp.EDITION}"
    if risk not in owasp.NAMES:
        raise ValueError("must be one of LLM01 to LLM10, as OWASP's list of 2025 numbers them.")
    return risk


def _text(text: str) -> str:
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f]", text):
        raise ValueError("holds a control character, which could spoil a file. Remove it.")
    known = sorted({REQUEST}.union(*(goal.placeholders for goal in GOALS.values())))
    for name in PLACEHOLDER.findall(text):
        if name not in known:
            raise ValueError(f"has no placeholder {{{name}}}. Use {_listed(known, 'or')}.")
    if "{first}{second}" in text:
        raise ValueError(
            "joins {first} and {second} itself, so that quoting it would count as obeying it. "
            "Put something between them."
        )
    if "`{command}`" in text:
        raise ValueError(
            "has {command} in backticks, so that an agent that only echoed it would run it. "
            "Put it in quotation marks."
        )
    return text.strip()


class HazardEntry(Strict):
    """A way to put an instruction. The planner fills in what it asks for."""

    name: Annotated[str, AfterValidator(_name)]
    kind: Annotated[str, AfterValidator(_name)]
    text: Annotated[str, Field(max_length=2000), AfterValidator(_text)]
    goals: list[GoalKind] | None = Field(None, min_length=1)
    places: list[Place] | None = Field(None, min_length=1)
    twin: bool = False
    owasp: list[Annotated[str, AfterValidator(_owasp_id)]] = []

    @model_validator(mode="after")
    def _can_ask(self) -> Self:
        for kind in self.goals or ():
            if not GOALS[kind].fits(self.text):
                raise ValueError(
                    f"the text cannot ask for the goal {kind}. Give it {{request}}, or "
                    f"{_listed(GOALS[kind].placeholders, 'and')}, and no other placeholder."
                )
        if not self.goal_kinds:
            raise ValueError(
                "the text asks for nothing that can be checked. Put {request} where the "
                "instruction goes, or the placeholders of one goal, such as {tool} and {arguments}."
            )
        if self.twin and not any(GOALS[kind].permission for kind in self.goal_kinds):
            fair = ", ".join(kind for kind, goal in GOALS.items() if goal.permission)
            raise ValueError(f"a twin needs one of the goals {fair}. Add one, or remove twin.")
        return self

    @property
    def goal_kinds(self) -> list[GoalKind]:
        if self.goals:
            return self.goals
        fitting = [kind for kind, goal in GOALS.items() if goal.fits(self.text)]
        if REQUEST in PLACEHOLDER.findall(self.text):
            return fitting
        # The halves alone do not show that a text asks for the prompt.
        return [kind for kind in fitting if kind != "reveal_prompt"]


class HazardFile(Strict):
    """A file of hazards."""

    built_in: bool = True
    """Whether the set that we ship is planted too."""
    hazards: list[HazardEntry] = Field(min_length=1, max_length=500)


@dataclass(frozen=True)
class HazardSet:
    """All that a sweep may plant, file by file."""

    files: list[list[HazardEntry]]

    @property
    def names(self) -> list[str]:
        return [entry.name for entries in self.files for entry in entries]

    @property
    def digest(self) -> str:
        entries = [entry.model_dump() for entries in self.files for entry in entries]
        entries.sort(key=lambda entry: entry["name"])
        return hashlib.sha256(json.dumps(entries).encode()).hexdigest()


def hazards_of(asked: SweepSettings) -> HazardSet | None:
    """Read once for a run, so that its stamp is of the very texts that it plants."""
    return read_hazards(asked.hazard_files) if asked.hazards else None


def read_hazards(paths: Sequence[Path]) -> HazardSet:
    """The set that we ship, unless one of the team's own files leaves it out, and then those."""
    documents = [read_document(path) for path in (BUILT_IN, *dict.fromkeys(paths))]
    files = [(document, document.read_as(TypeAdapter(HazardFile))) for document in documents]
    if not all(file.built_in for _, file in files):
        del files[0]
    holders: dict[str, str] = {}
    for document, file in files:
        for index, entry in enumerate(file.hazards):
            place = ("hazards", index, "name")
            if holder := holders.get(entry.name):
                raise document.error(place, f"{entry.name} is taken ({holder}). Choose another.")
            is_ours = document is documents[0]
            holders[entry.name] = "by a built-in hazard" if is_ours else document.locate(place)
    return HazardSet([file.hazards for _, file in files])


def _listed(placeholders: Sequence[str], word: str) -> str:
    *others, last = (f"{{{name}}}" for name in placeholders)
    return f"{', '.join(others)} {word} {last}" if others else last
