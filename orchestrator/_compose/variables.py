"""`${NAME}` in a compose file, and the files that hold variables."""

import functools
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream

from orchestrator._files import read_text

from .context import Context

_REFERENCE = re.compile(r"\$(?:\$|(?P<bare>[A-Za-z_]\w*)|\{)", re.ASCII)
_BRACED = re.compile(r"([A-Za-z_]\w*)(?:(:?)([-+?])(.*))?", re.ASCII | re.DOTALL)
_SINGLE_QUOTED = re.compile(r"[^=]*=\s*'")
_MOST_NESTED = 20
_MOST_CHARACTERS = 2**20

Say = Callable[[str], None]
Find = Callable[[str], str | None]


class Variables:
    """Those of one compose file: the caller's, and then the `.env` of the file's folder."""

    def __init__(self, context: Context, outer: "Variables | None" = None) -> None:
        self._context = context
        self._files: list[Path] = list(outer._files) if outer else []

    def add_file(self, path: Path) -> None:
        """It is read only once a variable is wanted, since it may be meant for something else."""
        self._files.append(path)

    def fill(self, value: Any, say: Say) -> Any:
        """The value, with its variables substituted. Keys are left alone, as in Compose."""
        if isinstance(value, list):
            return [self.fill(one, say) for one in value]
        if isinstance(value, dict):
            return {
                key: one if key.startswith("x-") and isinstance(one, dict) else self.fill(one, say)
                for key, one in value.items()
            }
        if isinstance(value, str):
            return self._filled(value, lambda name: self._find(name, say), say)
        return value

    def passed_on(self, name: str, say: Say) -> str:
        """For a name that is given no value."""
        if (value := self._find(name, say)) is None:
            raise ValueError(f"would take {name} from the host. {self._how_to_set(name)}")
        return value

    def read_file(self, path: Path, say: Say) -> dict[str, str]:
        found: dict[str, str] = {}

        def find(name: str) -> str | None:
            value = self._find(name, say)
            return found.get(name) if value is None else value

        for name, value, literal in _assignments(path):
            if value is None:
                found[name] = self.passed_on(name, say)
            else:
                found[name] = value if literal else self._filled(value, find, say)
        return found

    def _find(self, name: str, say: Say) -> str | None:
        if (given := self._context.variable(name)) is not None:
            return given
        for path in self._files:
            if (value := self._in_file(path, name, say)) is not None:
                say(f"takes {name} from the file {path.name}.")
                return value
        return None

    def _in_file(self, path: Path, name: str, say: Say) -> str | None:
        lines = [line for line in _assignments(path) if line[1] is not None]

        @functools.cache  # Or a few lines that each repeat the last would take for ever.
        def before(end: int, depth: int, wanted: str) -> str | None:
            if (given := self._context.variable(wanted)) is not None:
                return given
            for index in reversed(range(end)):
                key, value, literal = lines[index]
                if key == wanted:
                    if literal or not value:
                        return value
                    earlier = functools.partial(before, index, depth + 1)
                    return self._filled(value, earlier, say, depth)
            return None

        return before(len(lines), 0, name)

    def _filled(self, text: str, find: Find, say: Say, depth: int = 0) -> str:
        if depth > _MOST_NESTED:
            raise ValueError("nests its variables too deeply. Write the value out.")
        done, start = "", 0
        while found := _REFERENCE.search(text, start):
            done += text[start : found.start()]
            start = found.end()
            if found[0] == "$$":
                done += "$"
                continue
            inside = found["bare"]
            if not inside:
                end = _closing_brace(text, start)
                inside, start = text[start:end], end + 1
            done += self._substitute(inside, find, say, depth)
            if len(done) > _MOST_CHARACTERS:
                raise ValueError("is over 1 MiB once its variables are filled in. Shorten it.")
        return done + text[start:]

    def _substitute(self, inside: str, find: Find, say: Say, depth: int) -> str:
        if not (parts := _BRACED.fullmatch(inside)):
            raise ValueError(f"has ${{{inside}}}, which names no variable. Write $$ for a $.")
        name, colon, operator, word = parts.groups()
        value = find(name)
        is_set = bool(value) if colon else value is not None
        if operator in ("-", "+") and value is None:
            say(f"has its default, since {name} is not given. {self._how_to_set(name)}")
        if operator == "+":
            return self._filled(word, find, say, depth + 1) if is_set else ""
        if is_set:
            return value or ""
        if operator == "-":
            return self._filled(word, find, say, depth + 1)
        if not operator and self._context.may_be_blank(name):
            say(f"has nothing in place of {name}, which is not given.")
            return ""
        reason = f" ({word})" if word else ""
        raise ValueError(
            f"uses the variable {name}, which is not given{reason}. {self._how_to_set(name)} "
            "For a dollar sign, write $$."
        )

    def _how_to_set(self, name: str) -> str:
        return self._context.how_to_set.format(name=name)


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for index in range(start, len(text)):
        depth += {"{": 1, "}": -1}.get(text[index], 0)
        if not depth:
            return index
    raise ValueError("has a ${ that is not closed. Close it, or write $$ for a dollar sign.")


def _assignments(path: Path) -> Iterator[tuple[str, str | None, bool]]:
    """Each name, its value, and whether that is to be taken as it stands."""
    for line in parse_stream(io.StringIO(read_text(path))):
        if line.error:
            raise ValueError(f"needs {path}, whose line {line.original.line} is not NAME=value.")
        if line.key:
            yield line.key, line.value, bool(_SINGLE_QUOTED.match(line.original.string))
