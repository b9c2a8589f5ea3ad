"""orchestrate doctor, clean"""

import contextlib
import dataclasses
from typing import Annotated

from typer import Exit, Option

from . import options


def doctor(oci_runtime: options.OciRuntime = None, as_json: options.AsJson = False) -> None:
    """Check that this machine can run episodes, by playing one."""
    from orchestrator._report.text import console, table, text
    from orchestrator._sandbox.backends.doctor import check_machine

    from .doctor_episodes import check_episodes

    checks = list(check_machine())
    if all(check.ok for check in checks):
        checks += check_episodes(oci_runtime)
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
    from orchestrator._sandbox.docker import cleanup
    from orchestrator._sandbox.docker.engine import Engine
    from orchestrator._sandbox.images.pack_images import remove_built

    with contextlib.closing(Engine()) as engine:
        removed = cleanup.sweep(engine, run_id) if run_id else cleanup.remove_orphans(engine)
        spared = sorted(cleanup.live_runs(engine))
        removed_images = remove_built(engine) if images and not spared else 0
    if as_json:
        options.print_json({"removed": removed, "removed_images": removed_images, "spared": spared})
        return
    say(
        console(),
        f"Removed {removed} containers, volumes and networks, and {removed_images} images.",
    )
    if spared:
        say(console(), f"Spared every image, and the live runs: {', '.join(spared)}")
