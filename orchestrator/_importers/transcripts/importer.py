"""Writes a pack of draft tasks from a file of conversations."""

from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from orchestrator._errors import InputError
from orchestrator._packs.authoring import schema
from orchestrator._packs.authoring.draft import Draft, new_pack
from orchestrator._packs.authoring.new_pack import name_for
from orchestrator._packs.folder import PACK_FILE
from orchestrator._packs.pack import Pack

from .drafting import draft_task
from .logs import read_conversations
from .redaction import Redactor
from .stubs import Stubs

_SCHEMA_LINE = "# yaml-language-server: $schema=.schema/{}.json\n"


class Imported(BaseModel):
    """What the import drafted, skipped and redacted, for its report."""

    pack: str
    drafts: int
    tools: list[str]
    renamed_tools: dict[str, str]
    skipped_lines: list[int]
    failed_calls: int
    redacted: dict[str, int]

    def lines(self) -> list[str]:
        redacted = ", ".join(f"{kind} {count:,}" for kind, count in self.redacted.items())
        lines = [f"{self.pack}: draft tasks {self.drafts:,}, stub tools {len(self.tools):,}."]
        lines += [f"The tool {old} is now {new}." for old, new in self.renamed_tools.items()]
        if skipped := self.skipped_lines:
            listed = ", ".join(map(str, skipped[:20]))
            if len(skipped) > 20:
                listed += ", …"
            lines.append(f"Lines skipped, with no user's message or no answer to it: {listed}.")
        if self.failed_calls:
            lines.append(f"Calls left out, as failed or malformed: {self.failed_calls:,}.")
        return [
            *lines,
            f"Values redacted: {redacted or 'none'}. Names and postal addresses are found only "
            "through --redact FIELD, so read the pack before you share it.",
            "`orchestrate validate` says which drafts are ready. `eval` leaves drafts out.",
        ]


def import_transcripts(file: Path, out: Path, fields: Iterable[str] = ()) -> Imported:
    conversations, redactor = read_conversations(file), Redactor(fields)
    for talk in conversations:
        redactor.redact(talk)
    stubs = Stubs(conversations)
    drafted = [(talk, draft_task(talk, stubs)) for talk in conversations]
    tasks = [(talk.system, task) for talk, task in drafted if task]
    if not tasks:
        raise InputError(f"{file}: no line has a user's message and an answer. Check the roles.")
    with new_pack(out) as draft:
        prompts = _write_prompts(draft, tasks)
        if stubs.names:
            draft.write("world.py", stubs.source())
        listed = yaml.dump(
            [t for _, t in tasks], None, _Dumper, sort_keys=False, allow_unicode=True
        )
        draft.write("tasks.yaml", _SCHEMA_LINE.format("tasks") + listed)
        draft.write_pack_file(name=name_for(out), version="1", tasks="tasks.yaml", **prompts)
        written = (draft.root / PACK_FILE).read_text(encoding="utf-8")
        draft.write(PACK_FILE, _SCHEMA_LINE.format("pack") + written)
        schema.write_into(draft)
        Pack(draft.root).tasks(0)
    return Imported(
        pack=str(out),
        drafts=len(tasks),
        tools=list(stubs.names.values()),
        renamed_tools={old: new for old, new in stubs.names.items() if old != new},
        skipped_lines=[talk.line for talk, task in drafted if not task],
        failed_calls=sum(not call.worked for talk in conversations for call in talk.calls),
        redacted=redactor.counts,
    )


def _write_prompts(draft: Draft, tasks: list[tuple[str, dict[str, Any]]]) -> dict[str, Any]:
    """Returns the pack's keys for them. Prompts that differ become versions of a policy."""
    prompts = dict.fromkeys(prompt for prompt, _ in tasks)
    if len(prompts) == 1:
        draft.write("instructions.md", tasks[0][0])
        return {"instructions": "instructions.md"}
    versions = {prompt: f"prompt-{number}" for number, prompt in enumerate(prompts, start=1)}
    for prompt, version in versions.items():
        draft.write(f"policies/{version}.md", prompt)
    for prompt, task in tasks:
        task["policy_version"] = versions[prompt]
    return {"policies": {version: f"policies/{version}.md" for version in versions.values()}}


class _Dumper(yaml.SafeDumper):
    """Writes what our own reader, which knows only plain decimal numbers, reads back."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, text: str) -> yaml.ScalarNode:
        plain = text[:1].isalpha() and text.isprintable()
        style = None if plain else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def number(self, number: float) -> yaml.ScalarNode:
        digits = f"{Decimal(repr(number)):f}"
        if "." not in digits:
            digits += ".0"
        return self.represent_scalar("tag:yaml.org,2002:float", digits)


_Dumper.add_representer(str, _Dumper.text)
_Dumper.add_representer(float, _Dumper.number)
