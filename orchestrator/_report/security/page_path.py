"""Tells the terminal where a sweep's page to sign is, without loading what draws it."""

from pathlib import Path

from rich.console import Console

from orchestrator._report.text import say
from orchestrator._store.derived import SECURITY


def name_security_page(out: Console, run: Path) -> None:
    if (run / SECURITY).is_file():
        say(out, f"Security review, to sign: {run / SECURITY}")
