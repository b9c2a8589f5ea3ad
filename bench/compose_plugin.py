"""Docker Compose, on which Inspect's own sandbox and Harbor both run."""

import os
import shutil
import subprocess
from pathlib import Path


def compose_variables(scratch: Path) -> dict[str, str]:
    """With these set, `docker compose` works."""
    if not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode:
        return {}
    if not (plugin := os.environ.get("BENCH_COMPOSE") or shutil.which("docker-compose")):
        raise SystemExit(
            "This bench needs Docker Compose 2.21 or later. Install it, or set BENCH_COMPOSE to "
            "the path of a docker-compose program."
        )
    (scratch / "cli-plugins").mkdir()
    (scratch / "cli-plugins/docker-compose").symlink_to(Path(plugin).resolve())
    return {"DOCKER_CONFIG": str(scratch)}
