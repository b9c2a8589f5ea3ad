"""A health check of the agent's own container, as a command that runs before the agent starts."""

import math
import shlex

from .format import Healthcheck


def waiting_command(check: Healthcheck) -> str:
    """As in Docker, a failure within the start period does not count."""
    once = shlex.join(["timeout", f"{check.timeout_sec:g}", "bash", "-c", check.command])
    return "\n".join(
        [
            "failures=0",
            f"until early=$((SECONDS < {math.ceil(check.start_period_sec)})); {once}; do",
            f"  if ((early)); then sleep {check.start_interval_sec:g}; continue; fi",
            f"  if ((++failures >= {check.retries})); then",
            "    echo 'environment.healthcheck did not succeed.'; exit 1",
            "  fi",
            f"  sleep {check.interval_sec:g}",
            "done",
        ]
    )
