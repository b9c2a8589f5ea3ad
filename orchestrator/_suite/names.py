"""The name of a suite's run, which is its folder's and its line's in the history."""

import re
from pathlib import Path

from orchestrator._agents.services.address import names_service
from orchestrator._errors import InputError
from orchestrator._redaction.masking import Masker
from orchestrator._settings import Settings

from .file import ModelEntry, PromptEntry, prompt_files

_LONGEST_FOLDER_NAME = 255
_PLAIN_SEGMENT = re.compile(r"[A-Za-z._-]{1,24}\d{0,4}")
"""Any other part of an address's path could be a token."""


def run_name(
    pack: str, who: ModelEntry | None, prompt: PromptEntry | None, settings: Settings
) -> str:
    """Prompt files that a whole suite or pack shares are not in it, so its history goes on."""
    labels = [_player(settings), _of_files(who)]
    if who and who.label:
        labels = [who.label]
    if prompt:
        labels.append(prompt.label or _of_files(prompt))
    # So that a sweep never has a plain run's history.
    labels.append("-".join(word for word in ("faults", "hazards") if getattr(settings.sweep, word)))
    name = "--".join([pack, *filter(None, labels)])
    if len(name) > _LONGEST_FOLDER_NAME:
        raise InputError(f"{name} is too long for a folder's name. Give it shorter labels.")
    return name


def _player(settings: Settings) -> str:
    player = str(settings.agent.script or settings.agent.name or "")
    agent = _service(player) if names_service(player) else Path(player).name
    return _label([agent, settings.model.name])


def _service(url: str) -> str:
    """Its host, port and path, without a user, a password or a query."""
    address = re.split("[?#]", url.partition("://")[2])[0].rpartition("@")[2]
    host, *path = address.split("/")
    plain = [part for part in path if _PLAIN_SEGMENT.fullmatch(Masker().text(part))]
    return "-".join([host, *plain]).lstrip("[:")


def _of_files(entry: ModelEntry | PromptEntry | None) -> str:
    if not entry:
        return ""
    set_up = Path(getattr(entry, "agent_settings", None) or "").name.lstrip(".")
    return _label([set_up, *(Path(file).stem for file in prompt_files(entry))])


def _label(words: list[str]) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "-", "-".join(filter(None, words)))[:100]
