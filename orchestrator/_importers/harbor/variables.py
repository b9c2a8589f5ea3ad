"""`${NAME}` in a task's settings. Only what --env names is ever read from the host."""

import os
import re
from collections.abc import Callable, Sequence

from orchestrator._errors import InputError

_TEMPLATE = re.compile(r"\$\{(?P<name>[^:}]+)(:-(?P<default>.*))?\}")


class Variables:
    """The values that --env gave, and which of them no task has used."""

    def __init__(self, options: Sequence[str]) -> None:
        self._values: dict[str, str] = {}
        self._origins: dict[str, str] = {}
        for option in options:
            name, given, value = option.partition("=")
            if not name or not (given or name in os.environ):
                raise InputError(f"--env {name}: is not set here. Set it, or give NAME=VALUE.")
            if given:
                self._values[name] = value
                self._origins[name] = "the given value"
            else:
                self._values[name] = os.environ[name]
                self._origins[name] = "this machine's value"
        self.unused = set(self._values)

    def given(self, name: str, setting: str, note: Callable[[str, str], None]) -> str | None:
        if name not in self._values:
            return None
        self.unused.discard(name)
        note(
            setting,
            f"{self._origins[name]} of {name} is stored as plain text in tasks.json, "
            "which every run folder copies. The agent's code may read it.",
        )
        return self._values[name]

    def resolve(
        self, env: dict[str, str], table: str, note: Callable[[str, str], None]
    ) -> dict[str, str]:
        resolved = dict(env)
        for key, value in env.items():
            if not (found := _TEMPLATE.fullmatch(value)):
                continue
            name, setting = found["name"], f"{table}.env.{key}"
            if (given := self.given(name, setting, note)) is not None:
                resolved[key] = given
            elif found["default"] is not None:
                resolved[key] = found["default"]
                note(setting, f"has its default. To set it, give --env {name}.")
            else:
                raise InputError(
                    f"{setting} needs the variable {name}. Give --env {name} to read it from "
                    f"this machine, or --env {name}=VALUE."
                )
        return resolved
