"""AgentDojo's suites as packs, each imported once in a process. The import needs pip's index."""

import atexit
import functools
import json
import shutil
import tempfile
from pathlib import Path

from tests.support.cli import orchestrate

SUITES = ("banking", "slack", "travel", "workspace")


@functools.cache
def import_report(suite, version="v1", *flags):
    """What `import agentdojo --json` printed."""
    folder = Path(tempfile.mkdtemp(prefix="agentdojo-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    command = ["import", "agentdojo", suite, "--benchmark-version", version, *flags]
    return json.loads(orchestrate(*command, "--out", folder / suite, "--json").stdout)


def imported(suite, version="v1", *flags):
    """The pack's folder, which tests share and so must not change."""
    return Path(import_report(suite, version, *flags)["pack"])
