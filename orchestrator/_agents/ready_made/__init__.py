"""The coding agents that `--agent` knows by name. Each is a program's file, as a user would write."""

from pathlib import Path


def ready_made() -> dict[str, Path]:
    return {file.stem: file for file in sorted(Path(__file__).parent.glob("*.yaml"))}
