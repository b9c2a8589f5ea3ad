"""Imports an agent's file in a process that then ends, so that nothing of that import lingers."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator._errors import InputError

from .calling import is_inspects
from .loading import libraries_of, load_named


@dataclass(frozen=True)
class Checked:
    """What the import showed."""

    problem: str | None = None
    is_function: bool = False
    libraries: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    """As the file left it. It may have set variables that a library reads as it loads."""


def check(spec: str) -> Checked:
    with tempfile.NamedTemporaryFile() as report:
        command = [sys.executable, "-P", "-u", "-m", __name__, spec, report.name]
        code = subprocess.run(command, stdin=subprocess.DEVNULL).returncode
        if not (text := Path(report.name).read_bytes()):
            raise InputError(f"--agent {spec}: importing it ended the process, with code {code}.")
    checked = Checked(**json.loads(text))
    if checked.problem:
        raise InputError(checked.problem)
    return checked


def _checked(spec: str) -> Checked:
    try:
        function, namespace = load_named(spec)
    except InputError as error:
        return Checked(problem=str(error))
    return Checked(
        is_function=not is_inspects(function),
        libraries=libraries_of(namespace),
        environment=dict(os.environ),
    )


def main() -> None:
    spec, report = sys.argv[1:]
    del sys.argv[1:]
    Path(report).write_text(json.dumps(vars(_checked(spec))))
    os._exit(0)  # The file may have started threads that never end.


if __name__ == "__main__":
    main()
