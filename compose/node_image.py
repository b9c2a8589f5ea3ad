"""Builds the image of the cluster's nodes from this checkout, and prints its tag."""

import contextlib
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from orchestrator import _logs
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images.base_image import base_image
from orchestrator._sandbox.images.building import build_layer
from orchestrator._sandbox.images.packages import with_python_packages

CHECKOUT = Path(__file__).parent.parent


def pinned_requirements() -> list[str]:
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    pins = dict(
        re.findall(r"^([\w.-]+)==([^\s;]+)$", (CHECKOUT / "constraints.txt").read_text(), re.M)
    )
    extras = project["optional-dependencies"]
    wanted = [*project["dependencies"], *extras["google"], *extras["ray"]]
    named = {line: re.split(r"[<>=]", line)[0] for line in wanted}
    return [
        f"{name}=={pin}" if (pin := pins.get(name.split("[")[0])) else line
        for line, name in named.items()
    ]


def main() -> None:
    _logs.configure()
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(Engine()) as engine:
        pip = [sys.executable, "-m", "pip", "--quiet"]
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", scratch, CHECKOUT], check=True)
        files = {f"wanted/{wheel.name}": wheel.read_bytes() for wheel in Path(scratch).iterdir()}
        base = with_python_packages(engine, base_image(engine), pinned_requirements())
        print(build_layer(engine, "node", base, files))


if __name__ == "__main__":
    main()
