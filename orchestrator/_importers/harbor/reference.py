"""A solution folder as an agent's steps, so that nothing else ever carries it into a container."""

import base64
import shlex
from typing import Any

from orchestrate_scorers.workspace import Files

_PART = 2**15
WITHOUT_LOGIN = 'eval "${ORCHESTRATE_UNDO_LOGIN-}"'
"""In Harbor, only the agent has a login shell."""


def reference_steps(solution: Files, env: dict[str, str]) -> list[dict[str, Any]]:
    steps: list[dict[str, Any]] = []
    for name, file in solution.items():
        path = f"/solution/{name}"
        if len(file.data) <= _PART and file.text.encode() == file.data and "\0" not in file.text:
            steps.append({"tool": "write_file", "args": {"path": path, "content": file.text}})
        else:
            steps.append({"tool": "write_file", "args": {"path": path, "content": ""}})
            for start in range(0, len(file.data), _PART):
                part = base64.b64encode(file.data[start : start + _PART]).decode()
                steps.append(_bash(f"echo {part} | base64 -d >> {shlex.quote(path)}"))
    programs = [f"/solution/{n}" for n, f in solution.items() if f.executable or n == "solve.sh"]
    variables = {"DEBIAN_FRONTEND": "noninteractive", **env}
    commands = [
        WITHOUT_LOGIN,
        shlex.join(["chmod", "+x", *programs]),
        shlex.join(["export", *(f"{name}={value}" for name, value in variables.items())]),
        "/solution/solve.sh",
    ]
    return [*steps, _bash("\n".join(commands))]


def _bash(command: str) -> dict[str, Any]:
    return {"tool": "bash", "args": {"command": command}}
