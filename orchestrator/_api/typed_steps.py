"""The lines that a person types in `play`: how they are read, and how they are completed."""

import json
import re
import shlex
from typing import Any

from orchestrator._episode.plain_values import UnusableArguments, plain_json
from orchestrator._errors import InputError

COMMANDS = ("/say", "/tools", "/instructions", "/help", "/done", "/quit")

Schemas = dict[str, dict[str, Any]]
"""Each tool's parameters, by its name."""

_PAIR = re.compile(r"\s*([\w-]+)=")
_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\])*""")


def read_arguments(text: str, schema: dict[str, Any]) -> Any:
    """A JSON object, or name=value pairs whose values are read as their parameters' types."""
    try:
        args = json.loads(text) if text.startswith("{") else _pairs(text, schema)
        return plain_json(args)
    except (ValueError, RecursionError, UnusableArguments) as problem:
        raise InputError(
            f'{str(problem).rstrip(".")}. Write name=value name="two words", or a JSON object.'
        ) from None


def _pairs(text: str, schema: dict[str, Any]) -> dict[str, Any]:
    args: dict[str, Any] = {}
    while text.strip():
        if not (pair := _PAIR.match(text)):
            raise ValueError(f"Cannot read {text.strip()[:40]!r}")
        name, text = pair[1], text[pair.end() :]
        parameter = schema.get("properties", {}).get(name, {})
        takes_text = any(one.get("type") == "string" for one in _alternatives(parameter))
        if text.startswith(("[", "{")) and not takes_text:
            args[name], end = json.JSONDecoder().raw_decode(text)
        else:
            word = _WORD.match(text)
            assert word
            value, end = "".join(shlex.split(word[0])), word.end()
            args[name] = value if takes_text else _json_or_text(value)
        text = text[end:]
    return args


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _alternatives(parameter: dict[str, Any]) -> list[dict[str, Any]]:
    return list(parameter.get("anyOf", [parameter]))


def completions(before: str, word: str, schemas: Schemas) -> list[str]:
    """What `word` could become, after the rest of the line so far."""
    if not before.strip():
        found = [f"{name} " for name in (*schemas, *COMMANDS)]
    else:
        parameters = schemas.get(before.split()[0], {}).get("properties", {})
        name, equals, _ = word.partition("=")
        if equals:
            found = [f"{name}={value} " for value in _choices(parameters.get(name, {}))]
        else:
            found = [f"{name}=" for name in parameters if f" {name}=" not in before]
    return [one for one in found if one.startswith(word)]


def _choices(parameter: dict[str, Any]) -> list[str]:
    values: list[Any] = []
    for one in _alternatives(parameter):
        if one.get("type") == "boolean":
            values += [True, False]
        else:
            values += one.get("enum", [])
    return [shlex.quote(v) if isinstance(v, str) else json.dumps(v) for v in values]


def complete_on_tab(schemas: Schemas) -> None:
    try:
        import readline
    except ImportError:
        return

    def complete(word: str, index: int) -> str | None:
        found = completions(readline.get_line_buffer()[: readline.get_begidx()], word, schemas)
        return found[index] if index < len(found) else None

    readline.set_completer_delims(" ")
    readline.set_completer(complete)
    libedit = "libedit" in (readline.__doc__ or "")
    readline.parse_and_bind("bind ^I rl_complete" if libedit else "tab: complete")
