"""One Harbor task, 24 trials at once: our whole command beside Harbor's."""

import contextlib
import functools
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images.base_image import base_image

from .compose_plugin import compose_variables
from .measure import ORCHESTRATE, Row, alternate

VERSION = "0.26.0"

_OFFLINE = {"HARBOR_TELEMETRY": "off", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
_TASK = {
    "task.toml": 'schema_version = "1.4"\n[environment]\ncpus = 1\nmemory_mb = 512\n',
    "instruction.md": "The function in /app/add.py subtracts. Make it add.\n",
    "environment/Dockerfile": "FROM {base}\nWORKDIR /app\nCOPY add.py .\n",
    "environment/add.py": "def add(a, b):\n    return a - b\n",
    "solution/solve.sh": "#!/bin/bash\nsed -i 's/a - b/a + b/' /app/add.py\n",
    "tests/test.sh": """#!/bin/bash
cd /app
python3 -Bc 'import add; print(int(add.add(1, 2) == 3))' >/logs/verifier/reward.txt
""",
}


def measure(trials: int = 24, rounds: int = 3) -> Iterator[Row]:
    harbor = _harbor_program()
    with tempfile.TemporaryDirectory() as scratch:
        task, pack = _written_task(Path(scratch, "repair")), Path(scratch, "pack")
        _run([ORCHESTRATE, "import", "harbor", task, "--out", pack])
        env = {**_OFFLINE, **compose_variables(Path(scratch))}
        if subprocess.run(["docker", "buildx", "version"], capture_output=True).returncode:
            env["DOCKER_BUILDKIT"] = "0"
        sides = [functools.partial(_our_seconds, pack, runtime) for runtime in ("oci", "docker")]
        for side in sides:
            side(1)  # Builds the image.
        oci, docker = alternate(*(functools.partial(side, trials) for side in sides), rounds=rounds)
        with _layers_kept(task, env):
            _harbors_seconds(harbor, task, env, 1)
            theirs = trials / _harbors_seconds(harbor, task, env, trials)
    title = f"Trials a second of one task, {trials} at once, with --runtime oci, against Harbor"
    yield Row(title, "/s", trials / oci, theirs, 5)
    yield Row("The same with Docker", "/s", trials / docker, theirs)


def _our_seconds(pack: Path, runtime: str, trials: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        options = ["--runtime", runtime, "--trials", trials, "--parallel", trials, "--out", run]
        seconds = _run([ORCHESTRATE, "eval", pack, "--agent", "reference", *options])
        results = map(json.loads, (run / "results.jsonl").read_text().splitlines())
        _require_all(sum(result["passed"] is True for result in results), trials, runtime)
    return seconds


def _harbors_seconds(harbor: Path, task: Path, env: Mapping[str, str], trials: int) -> float:
    with tempfile.TemporaryDirectory() as jobs:
        options = ["--n-attempts", trials, "--n-concurrent", trials, "--jobs-dir", jobs, "--quiet"]
        seconds = _run([harbor, "run", "--path", task, "--agent", "oracle", *options], env)
        results = [json.loads(file.read_text()) for file in Path(jobs).glob("*/*/result.json")]
    faults = [result["exception_info"] for result in results if result["exception_info"]]
    if faults:
        raise RuntimeError(f"A trial failed under Harbor: {faults[0]['exception_message']}")
    rewards = [result["verifier_result"]["rewards"] for result in results]
    _require_all(rewards.count({"reward": 1}), trials, "Harbor")
    return seconds


def _require_all(passed: int, trials: int, side: str) -> None:
    if passed != trials:
        raise RuntimeError(f"{passed} of {trials} trials passed under {side}.")


def _harbor_program() -> Path:
    harbor = Path(os.environ.get("HARBOR_ENV", ".venv/harbor"), "bin/harbor").absolute()
    if harbor.exists():
        env = {**os.environ, **_OFFLINE}
        if VERSION in subprocess.check_output([harbor, "--version"], env=env, text=True).split():
            return harbor
    raise SystemExit(
        f"This bench needs Harbor {VERSION} at {harbor}. Run `make harbor-env`, or set HARBOR_ENV "
        "to a virtual environment that has it."
    )


def _written_task(folder: Path) -> Path:
    with contextlib.closing(Engine()) as engine:
        base = base_image(engine)
    for name, text in _TASK.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.format(base=base))
    return folder


@contextlib.contextmanager
def _layers_kept(task: Path, env: Mapping[str, str]) -> Iterator[None]:
    """Harbor removes each trial's image, and the cached layers would go with the last."""
    tag = f"bench-harbor:{os.getpid()}"
    _run(["docker", "build", "--tag", tag, task / "environment"], env)
    try:
        yield
    finally:
        _run(["docker", "rmi", tag], env)


def _run(command: list[object], env: Mapping[str, str] | None = None) -> float:
    """Its seconds."""
    words, variables = list(map(str, command)), {**os.environ, **(env or {})}
    began = time.perf_counter()
    ran = subprocess.run(words, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    if ran.returncode:
        raise RuntimeError(f"{words[0]} failed: {(ran.stdout + ran.stderr).decode()}")
    return time.perf_counter() - began
