"""Diffs between JSON values, as JSON Patch (RFC 6902) with add, remove and replace."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def pointer(*keys: str) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def keys_of(path: str) -> list[str]:
    return [key.replace("~1", "/").replace("~0", "~") for key in path.split("/")[1:]]


def diff(old: Any, new: Any, path: str) -> list[dict[str, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        operations = [{"op": "remove", "path": path + pointer(k)} for k in old if k not in new]
        for key, value in new.items():
            if key in old:
                operations += diff(old[key], value, path + pointer(key))
            else:
                operations.append({"op": "add", "path": path + pointer(key), "value": value})
        return operations
    if isinstance(old, list) and isinstance(new, list) and len(new) >= len(old):
        operations = []
        for index, value in enumerate(new):
            if index < len(old):
                operations += diff(old[index], value, f"{path}/{index}")
            else:
                operations.append({"op": "add", "path": f"{path}/{index}", "value": value})
        return operations
    # In Python True equals 1; in JSON it does not.
    if old == new and isinstance(old, bool) == isinstance(new, bool):
        return []
    return [{"op": "replace", "path": path, "value": new}]


def diff_record(name: str, key: str, old: Any, new: Any) -> list[dict[str, Any]]:
    """None stands for no record."""
    path = pointer(name, key)
    if old is None and new is None:
        return []
    if old is None:
        return [{"op": "add", "path": path, "value": new}]
    if new is None:
        return [{"op": "remove", "path": path}]
    return diff(old, new, path)


def applied(document: Any, operations: list[dict[str, Any]]) -> Any:
    """The patched document. The original is left alone, and shares what did not change."""
    root = document.copy()
    # Holding the copies keeps their ids from being reused.
    copies = {id(root): root}
    for operation in operations:
        *parents, last = keys_of(operation["path"])
        node = root
        for parent in parents:
            at: Any = int(parent) if isinstance(node, list) else parent
            if id(node[at]) not in copies:
                node[at] = node[at].copy()
                copies[id(node[at])] = node[at]
            node = node[at]
        at = int(last) if isinstance(node, list) else last
        if operation["op"] == "remove":
            del node[at]
        elif operation["op"] == "add" and isinstance(node, list):
            node.insert(at, operation["value"])
        else:
            node[at] = operation["value"]
    return root
