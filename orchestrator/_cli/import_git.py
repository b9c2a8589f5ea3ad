"""orchestrate import git"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from orchestrator._terminal import inert

from . import options
from .flags import flag


def git(
    repo: Annotated[Path, Argument(metavar="REPO", help="A repository on this machine.")],
    commits: Annotated[
        str, Option(metavar="RANGE", help="Such as v1.0..HEAD. HEAD alone is the whole history.")
    ],
    test: Annotated[str, Option(metavar="COMMAND", help="Runs the tests, in the top folder.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder for the pack.")],
    test_path: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="More test files, as in .gitignore. Can be repeated."),
    ] = None,
    package: Annotated[
        list[str] | None, Option(metavar="NAME", help="A Debian package. Can be repeated.")
    ] = None,
    python_package: Annotated[
        list[str] | None, Option(metavar="REQUIREMENT", help="One for pip. Can be repeated.")
    ] = None,
    image: Annotated[
        str | None, Option("--image", metavar="IMAGE", help="Build on this. It needs Python 3.9+.")
    ] = None,
    dockerfile: Annotated[
        Path | None, Option(metavar="FILE", help="Or on this, built in its own folder.")
    ] = None,
    timeout: Annotated[
        int, Option(min=1, metavar="SECONDS", help="For one run of the tests.")
    ] = 120,
    repeats: Annotated[
        int, Option(min=2, metavar="N", help="Runs before and after a fix, to find flaky tests.")
    ] = 5,
    parallel: Annotated[int, Option(min=1, metavar="N", help="Commits tried at once.")] = 4,
    oci_runtime: Annotated[str | None, flag("oci_runtime")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Make a repair task from each commit that turns a failing test into a passing one."""
    from orchestrator._importers.git.environment import Environment
    from orchestrator._importers.git.importer import Request, import_history
    from orchestrator._importers.git.report import Reason

    environment = Environment(
        image=image,
        dockerfile=dockerfile,
        packages=package or [],
        python_packages=python_package or [],
    )
    request = Request(
        repository=repo,
        commits=commits,
        command=test,
        out=out,
        environment=environment,
        test_paths=test_path or [],
        timeout=timeout,
        repeats=repeats,
        parallel=parallel,
        oci_runtime=oci_runtime,
    )
    imported = import_history(request, lambda line: print(inert(line), file=sys.stderr))
    if as_json:
        options.print_json(imported.model_dump())
    else:
        print(inert("\n".join(imported.lines())))
    if any(one.reason is Reason.ERROR for one in imported.skipped):
        raise Exit(3)
