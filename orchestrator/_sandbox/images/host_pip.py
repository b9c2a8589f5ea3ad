"""The host's pip, with the user's settings, choosing wheels for another machine."""

import json
import sys
from collections.abc import Mapping

# pip has options for another machine's tags, but reads a requirement's condition, such as
# `python_version < "3.12"`, as one about the host.
_PIP_ELSEWHERE = """
import json, runpy, sys
from pip._vendor.packaging import markers
there = {**markers.default_environment(), **json.loads(sys.argv.pop(1))}
markers.default_environment = there.copy
runpy.run_module("pip", run_name="__main__", alter_sys=True)
"""


def download_command(markers: Mapping[str, str]) -> list[str]:
    python = [sys.executable, "-P", "-c", _PIP_ELSEWHERE, json.dumps(markers)]
    quiet = ["--no-input", "--progress-bar=off", "--disable-pip-version-check"]
    return [*python, "download", "--only-binary=:all:", *quiet]


def linux_markers(machine: str, python: str, implementation: str = "CPython") -> dict[str, str]:
    """`python` is a whole version, such as 3.12.4."""
    return {
        "python_version": ".".join(python.split(".")[:2]),
        "python_full_version": python,
        "implementation_version": python,
        "platform_python_implementation": implementation,
        "implementation_name": implementation.lower(),
        "platform_machine": machine,
        "platform_system": "Linux",
        "sys_platform": "linux",
        "os_name": "posix",
    }
