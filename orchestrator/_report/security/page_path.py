"""Tells the terminal where a sweep's page to sign is, without loading what draws it."""

from pathlib import Path

from rich.console import Console

from orchestrator._report.text import say
from orchestrator._store.derived import SECURITY


def security_page(run: Path) -> str | None:
    return str(run / SECURITY) if (run / SECURITY).is_file() else None


def name_security_page(out: Console, run: Path) -> None:
    if page := security_page(run):
        say(out, f"Security review, to sign: {page}")
