"""Finds an expected argument that no valid call could have, and that would so fail every agent."""

from typing import Any

from orchestrate_scorers.argument_values import options_at
from orchestrate_scorers.matching import OPERATORS
from orchestrator._world import arguments


def impossible(path: str, expected: Any, parameters: dict[str, Any]) -> str | None:
    """What is wrong with expecting this value at this dotted path of a tool's arguments."""
    options = options_at(path, parameters)
    if not options:
        above, _, name = path.rpartition(".")
        holders = options_at(above, parameters) if above else []
        if holders and all("properties" in one or one.get("type") == "null" for one in holders):
            fields = [field for one in holders for field in one.get("properties", {})]
            return f"{above} has no field '{name}'. Accepted fields: {', '.join(fields)}."
        return impossible(above, None, parameters) if above and not holders else None
    values = [expected]
    if isinstance(expected, dict) and expected.keys() == {"$one_of"}:
        values = expected["$one_of"]
    schema = options[0] if len(options) == 1 else {"anyOf": options}
    for value in values:
        if value is not None and not _has_operator(value):  # Null stands for one that is left out.
            try:
                arguments.checked({path: value}, {"properties": {path: schema}, "required": []})
            except arguments.BadArguments as problem:
                return str(problem)
    return None


def _has_operator(value: Any) -> bool:
    if isinstance(value, dict):
        return any(key in OPERATORS or _has_operator(item) for key, item in value.items())
    return isinstance(value, list) and any(map(_has_operator, value))
