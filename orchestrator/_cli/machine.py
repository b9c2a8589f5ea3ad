"""orchestrate doctor, clean"""

import dataclasses
from typing import Annotated, Literal

from typer import Exit, Option

from orchestrator._settings import SandboxSettings

from . import options


def doctor(
    oci_runtime: options.OciRuntime = None,
    as_json: options.AsJson = False,
    runtime: Annotated[Literal["docker", "oci"], Option(help="The back end to check.")] = "docker",
) -> None:
    """Check that this machine can run episodes, by playing one."""
    from orchestrator._report.text import console, table, text
    from orchestrator._sandbox.backends.doctor import check_machine

    from .doctor_episodes import check_episodes

    settings = SandboxSettings(runtime=runtime, oci_runtime=oci_runtime)
    checks = list(check_machine(settings))
    if all(check.ok for check in checks):
        checks += check_episodes(settings)
    ok = all(check.ok for check in checks)
    if as_json:
        options.print_json({"ok": ok, "checks": [dataclasses.asdict(check) for check in checks]})
    else:
        rows = []
        for check in checks:
            mark = text("ok", "green") if check.available else text("no", "yellow")
            rows.append((check.name, mark if check.ok else text("PROBLEM", "red"), check.detail))
        console().print(table(["Check", "", "Found"], rows))
    raise Exit(0 if ok else 3)


def clean(
    run_id: Annotated[
        str | None,
        Option("--run", metavar="RUN_ID", help="Remove this run's containers, even if it is live."),
    ] = None,
    images: Annotated[
        bool, Option("--images", help="Also remove the images that we built, and agents' packages.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Remove the containers, volumes and networks that dead runs left. Live runs are spared."""
    from orchestrator._report.text import console, say
    from orchestrator._sandbox.backends import cleaning

    cleaned = cleaning.clean(run_id, images)
    if as_json:
        options.print_json(dataclasses.asdict(cleaned))
        return
    say(
        console(),
        f"Removed {cleaned.removed} containers, volumes and networks, and "
        f"{cleaned.removed_images} images.",
    )
    if cleaned.spared:
        say(console(), f"Spared every image, and the live runs: {', '.join(cleaned.spared)}")
