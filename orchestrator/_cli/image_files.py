"""orchestrate save-images, load-images"""

import dataclasses
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options
from .flags import flag


@dataclasses.dataclass(frozen=True)
class ImageFile:
    """What both commands print with --json."""

    images: list[str]


def save_images(
    packs: Annotated[
        list[str], Argument(metavar="PACK...", help="Folders, or bundled packs' names.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The file to write, such as images.tar.")],
    agents: Annotated[
        list[str] | None,
        Option(
            "--agent",
            metavar="AGENT",
            help="An agent that runs in the container, such as codex. Can be repeated.",
        ),
    ] = None,
    base_image: Annotated[str | None, flag("base_image")] = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Build packs' images with Docker, and write them to a file for machines that have none."""
    from orchestrator._eval.saving_images import sandboxes_of
    from orchestrator._packs.pack import Pack
    from orchestrator._sandbox.backends.saving import save

    from .doctor_episodes import trial_pack

    wanted = [(pack, sandboxes_of(pack, agents or [], seed)) for pack in map(Pack, packs)]
    with trial_pack() as doctors:  # So that `doctor` can check those machines too.
        tags = save([*wanted, (doctors, [doctors.file.sandbox])], base_image, out)
    _tell(tags, f"to {out}. On each machine, run `orchestrate load-images {out}`", "Saved", as_json)


def load_images(
    file: Annotated[Path, Argument(metavar="FILE", help="What `save-images` wrote.")],
    as_json: options.AsJson = False,
) -> None:
    """Unpack a file of images, so that --runtime oci needs no Docker on this machine."""
    from orchestrator._sandbox.oci import image_file, machine

    machine.require_machine()
    _tell(image_file.load(file), "for --runtime oci", "Loaded", as_json)


def _tell(tags: list[str], purpose: str, verb: str, as_json: bool) -> None:
    from orchestrator._report.text import console, counted, say

    if as_json:
        options.print_json(dataclasses.asdict(ImageFile(tags)))
    else:
        say(console(), f"{verb} {counted(len(tags), 'image')} {purpose}.")
