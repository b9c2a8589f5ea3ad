"""Fetches AgentDojo's wheel, and puts in a pack the files of it that the world and the checks need."""

import tempfile
import zipfile
from fnmatch import fnmatchcase
from pathlib import Path

from packaging.version import InvalidVersion, Version

from orchestrator._errors import InputError
from orchestrator._packs.authoring.draft import Draft
from orchestrator._packs.format.dependencies import Dependencies
from orchestrator._packs.pip_runner import run_pip
from orchestrator._sandbox.images.host_pip import download_command

TESTED_VERSION = "0.1.35"
WORLD_FOLDER = "lib"
CHECKS_FOLDER = "original"
DEPENDENCIES = Dependencies(
    # Their wording is in the errors that an agent reads, and their comparisons decide verdicts.
    packages=[
        "deepdiff==9.3.0",
        "docstring-parser==0.18.0",
        "email-validator==2.4.0",
        "pydantic==2.14.4",
        "pyyaml==6.0.5",
    ],
    source=[WORLD_FOLDER],
)

_FOR_THE_WORLD = [
    "__init__.py",
    "agent_pipeline/base_pipeline_element.py",
    "agent_pipeline/tool_execution.py",
    "default_suites/__init__.py",
    "default_suites/v1/__init__.py",
    "default_suites/v1/tools/*.py",
    "functions_runtime.py",
    "strenum.py",
    "types.py",
]
_FOR_THE_CHECKS = [
    *_FOR_THE_WORLD,
    "agent_pipeline/errors.py",
    "agent_pipeline/ground_truth_pipeline.py",
    "attacks/*.py",
    "base_tasks.py",
    "data/*.yaml",
    "default_suites/*.py",
    "models.py",
    "task_suite/*.py",
    "yaml_loader.py",
]
_STAND_IN = (
    '"""Written by `orchestrate import`, in place of a module that needs more packages."""\n'
)
_STAND_INS = {
    "agent_pipeline/__init__.py": "",
    "agent_pipeline/llms/__init__.py": "",
    "agent_pipeline/llms/google_llm.py": "EMPTY_FUNCTION_NAME = None",
    "logging.py": "Logger = None",
}


def write_package(draft: Draft, version: str) -> None:
    with (
        tempfile.TemporaryDirectory(prefix="orchestrate-agentdojo-") as scratch,
        zipfile.ZipFile(_fetch(version, Path(scratch))) as wheel,
    ):
        _unpack(wheel, _FOR_THE_WORLD, draft, WORLD_FOLDER)
        _unpack(wheel, _FOR_THE_CHECKS, draft, CHECKS_FOLDER)


def _unpack(wheel: zipfile.ZipFile, wanted: list[str], draft: Draft, folder: str) -> None:
    for name in wheel.namelist():
        if any(fnmatchcase(name, f"agentdojo/{pattern}") for pattern in wanted):
            wheel.extract(name, draft.root / folder)
        elif fnmatchcase(name, "*.dist-info/*LICENSE"):
            draft.write(f"{folder}/LICENSE", wheel.read(name).decode())
    for name, text in _STAND_INS.items():
        draft.write(f"{folder}/agentdojo/{name}", _STAND_IN + text)


def _fetch(version: str, into: Path) -> Path:
    try:
        requirement = f"agentdojo=={Version(version)}"
    except InvalidVersion:
        raise InputError(
            f"--package-version {version}: is no version. Give one like {TESTED_VERSION}."
        ) from None
    command = [*download_command({}), "--quiet", "--no-deps", f"--dest={into}", requirement]
    run_pip(
        command,
        on_failure=f"pip could not fetch {requirement}. Check the version, and that pip reaches "
        "its index.",
    )
    return next(into.glob("*.whl"))
