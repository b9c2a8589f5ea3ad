"""Runs pip for packages that the user named, so that its failure is one of input."""

import subprocess
from collections.abc import Sequence

from orchestrator._errors import InputError

_SECONDS = 1800


def run_pip(command: Sequence[str], *, on_failure: str) -> None:
    """`on_failure` says what could not be done and what to check. pip's last words follow it."""
    try:
        subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS, check=True
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        said = (error.stderr or b"").decode(errors="replace")[-1500:].strip() or error
        raise InputError(f"{on_failure} It said:\n{said}") from None
