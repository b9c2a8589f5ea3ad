"""Reads `--system-prompt` and `--tool-descriptions`, and makes the manifest's record of them."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter

from orchestrator._errors import InputError, suggest
from orchestrator._files import read_document, read_text
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.masks import task_masker
from orchestrator._packs.pack import Pack
from orchestrator._packs.prompts import Prompts
from orchestrator._redaction.masking import Masker
from orchestrator._settings import PromptFiles
from orchestrator._store.manifest import PromptsStamp, TextStamp
from orchestrator._world import hashing

MAX_CHARACTERS = 1_000_000

_DESCRIPTIONS = TypeAdapter(dict[str, str])


def read_prompts(files: PromptFiles, pack: Pack) -> Prompts:
    system_prompt, descriptions = None, {}
    if files.system_prompt:
        system_prompt = _system_prompt(files.system_prompt)
    if files.tool_descriptions:
        descriptions = _tool_descriptions(files.tool_descriptions, pack)
    return Prompts(system_prompt=system_prompt, tool_descriptions=descriptions)


def prompts_stamp(prompts: Prompts, pack: Pack, tasks: Iterable[Task]) -> PromptsStamp | None:
    """None for a run that varies nothing."""
    if prompts == Prompts():
        return None
    maskers = [Masker()]
    if pack.file.sensitive:
        maskers = [task_masker(pack, task) for task in tasks]

    def stamp(text: str) -> TextStamp:
        masked = text
        for masker in maskers:
            masked = masker.text(masked)
        return TextStamp(text=masked, digest=hashing.digest(text))

    return PromptsStamp(
        system_prompt=stamp(prompts.system_prompt) if prompts.system_prompt else None,
        tool_descriptions={name: stamp(text) for name, text in prompts.tool_descriptions.items()},
    )


def _system_prompt(file: Path) -> str:
    text = read_text(file).strip()
    if not text:
        raise InputError(f"{file}: is empty. Write the system prompt in it.")
    if "\0" in text:
        raise InputError(f"{file}: is not plain text. Save the system prompt as UTF-8 text.")
    _require_short(file, len(text))
    return text


def _tool_descriptions(file: Path, pack: Pack) -> dict[str, str]:
    document = read_document(file)
    if not isinstance(document.value, dict):
        raise document.error((), "must map each tool's name to its new description.")
    descriptions = {name: text.strip() for name, text in document.read_as(_DESCRIPTIONS).items()}
    offered = [name for name, tool in pack.tools.items() if tool.actor == "agent"]
    for name, text in descriptions.items():
        if name not in offered:
            fix = suggest(name, offered)
            raise document.error((name,), f"is not one of the agent's tools in {pack.name}. {fix}")
        if not text:
            raise document.error((name,), "is empty. Write a description, or drop the line.")
    _require_short(file, sum(map(len, descriptions.values())))
    return descriptions


def _require_short(file: Path, characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise InputError(f"{file}: has over {MAX_CHARACTERS:,} characters. Shorten it.")
