"""Reads a compose file with one service. A key is either honoured or refused by name."""

import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from orchestrator._errors import InputError
from orchestrator._files import Document

from .config import SandboxConfig
from .recipe import Recipe, is_idle

Place = tuple[str, ...]

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([kmg]?)i?b?", re.IGNORECASE)
_BYTES_IN = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}


def compose_recipe(document: Document, folder: Path) -> Recipe:
    services = document.value.get("services") if isinstance(document.value, dict) else None
    if not isinstance(services, dict):
        services = {}
    if len(services) != 1:
        found = ", ".join(services) or "none"
        raise document.error(("services",), f"must hold exactly one service, and has {found}.")
    [name] = services
    reader = _ServiceReader(document)
    for key in sorted(document.value.keys() - {"services", "version"}):
        reader.refuse((key,), _UNSUPPORTED)
    reader.read(("services", name), services[name], _SERVICE)
    if not reader.problems and not {"image", "build"} & services[name].keys():
        reader.refuse(("services", name), "needs an image or a build.")
    if reader.problems:
        raise InputError("\n".join(reader.problems))
    return _recipe(reader.found, folder, "build" in services[name])


def _recipe(found: dict[str, Any], folder: Path, builds: bool) -> Recipe:
    settings = {key: value for key, value in found.items() if key in SandboxConfig.model_fields}
    context = folder / found.get("context", ".")
    if builds:
        # Beside a build, `image` only names the result.
        settings.update(image=None, dockerfile=str(context / found.get("dockerfile", "Dockerfile")))
    if "entrypoint" in found:
        # An entrypoint of the service's own also clears the image's command.
        inherits = []
    elif "command" in found:
        inherits = ["Entrypoint"]
    else:
        inherits = ["Entrypoint", "Cmd"]
    return Recipe(
        SandboxConfig(**settings),
        context,
        found.get("args", {}),
        local=found.get("local", False),
        inherits=inherits,
    )


class _ServiceReader:
    """Collects a service's settings, and every problem with them, by a table of rules."""

    def __init__(self, document: Document) -> None:
        self.found: dict[str, Any] = {}
        self.problems: list[str] = []
        self._document = document

    def refuse(self, place: Place, problem: str) -> None:
        self.problems.append(str(self._document.error(place, problem)))

    def read(self, place: Place, section: Any, rules: Mapping[str, Any]) -> None:
        if rules is _BUILD and isinstance(section, str):
            return self._take(place, section, *_BUILD["context"])
        if not isinstance(section, dict):
            return self.refuse(place, "must be a mapping of keys to values.")
        for key, value in section.items():
            if key not in rules:
                self.refuse((*place, key), _UNSUPPORTED)
            elif isinstance(rules[key], dict):
                self.read((*place, key), value, rules[key])
            else:
                self._take((*place, key), value, *rules[key])
        return None

    def _take(self, place: Place, value: Any, name: str, parse: Callable[[Any], Any]) -> None:
        try:
            parsed = parse(value)
            if name in SandboxConfig.model_fields:
                SandboxConfig.model_validate({name: parsed})
        except ValidationError as invalid:
            self.refuse(place, f"as {name}: {invalid.errors()[0]['msg'].lower()}.")
        except ValueError as problem:
            self.refuse(place, str(problem))
        else:
            if self.found.setdefault(name, parsed) != parsed:
                self.refuse(place, "disagrees with the same limit set elsewhere. Keep one.")


def _text(value: Any) -> str:
    if value is None or isinstance(value, dict | list):
        raise ValueError("must be a single value.")
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value)
    if variable := re.search(r"\$\{?(\w+)", text.replace("$$", "")):
        raise ValueError(
            f"uses the variable {variable[1]}, and none is substituted. Write the value out, "
            "or write $$ for a dollar sign."
        )
    return text.replace("$$", "$")


def _variables(value: Any) -> dict[str, str]:
    if isinstance(value, list):
        entries, value = value, {}
        for entry in entries:
            name, equals, text = str(entry).partition("=")
            value[name] = text if equals else None
    if not isinstance(value, dict):
        raise ValueError("must be a mapping, or a list of NAME=value.")
    if unset := [name for name, text in value.items() if text is None]:
        raise ValueError(f"would take {unset[0]} from the host. Give it a value.")
    return {name: _text(text) for name, text in value.items()}


def _megabytes(value: Any) -> int:
    if not (size := _SIZE.fullmatch(_text(value))):
        raise ValueError("must be a size, like 512m or 2g.")
    return int(float(size[1]) * _BYTES_IN[size[2].lower()] / 2**20)


def _number(value: Any) -> float:
    text = _text(value)
    if not re.fullmatch(r"\d*\.?\d+", text):
        raise ValueError("must be a positive number. There is always a limit.")
    return int(text) if text.isdigit() else float(text)


def _one_of(**meanings: Any) -> Callable[[Any], Any]:
    def parse(value: Any) -> Any:
        if (text := _text(value)) not in meanings:
            raise ValueError(f"'{text}' is not supported. Use {' or '.join(meanings)}.")
        return meanings[text]

    return parse


def _argv(value: Any) -> list[str]:
    if isinstance(value, list):
        return [_text(word) for word in value]
    return shlex.split(_text(value))


def _idle(value: Any) -> bool:
    if not is_idle(_argv(value)):
        raise ValueError(
            "is not run, so it may only keep the container alive, like `tail -f /dev/null`. "
            "Start services in the sample's setup script."
        )
    return True


_UNSUPPORTED = 'is not supported by the orchestrate sandbox. Remove it, or use sandbox="docker".'
_FLAG = _one_of(true=True, false=False)
_BUILD: dict[str, Any] = {
    "context": ("context", _text),
    "dockerfile": ("dockerfile", _text),
    "args": ("args", _variables),
}
_LIMITS = {
    "cpus": ("cpus", _number),
    "memory": ("memory_mb", _megabytes),
    "pids": ("processes", _number),
}
# Each key has a section's rules, or the name of what it sets and how to read it.
_SERVICE: dict[str, Any] = {
    "image": ("image", _text),
    "x-local": ("local", _FLAG),
    "build": _BUILD,
    "working_dir": ("workdir", _text),
    "user": ("user", _text),
    "environment": ("env", _variables),
    "network_mode": ("network", _one_of(none=False, bridge=True)),
    "runtime": ("oci_runtime", _text),
    "cpus": _LIMITS["cpus"],
    "mem_limit": _LIMITS["memory"],
    "pids_limit": _LIMITS["pids"],
    "deploy": {"resources": {"limits": _LIMITS}},
    "command": ("command", _idle),
    "entrypoint": ("entrypoint", _idle),
    # These hold already: process 1 reaps orphans, keeps its stdin open, and exits when told to.
    "init": ("init", _FLAG),
    "stdin_open": ("stdin_open", _FLAG),
    "stop_grace_period": ("stop_grace_period", _text),
    "x-default": ("default", _FLAG),
}
