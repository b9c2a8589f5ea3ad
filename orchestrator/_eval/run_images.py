"""Gets a run its images, and keeps it to one base."""

import contextlib
from collections.abc import Iterable

import structlog

from orchestrator._episode.job import Entry
from orchestrator._episode.program import Program
from orchestrator._errors import EngineError
from orchestrator._packs import context_shapes
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack
from orchestrator._sandbox import playable
from orchestrator._sandbox.backend import Host
from orchestrator._store.manifest import Manifest

log = structlog.get_logger()


def sandboxes_by_task(
    pack: Pack, entries: Iterable[Entry], program: Program | None
) -> list[list[Sandbox]]:
    tasks = [
        pack.tasks(seed)[name] for seed, name in dict.fromkeys((e.seed, e.task_id) for e in entries)
    ]
    if not program:
        return [pack.sandboxes(task) for task in tasks]
    return [[*pack.sandboxes(task), program.added_to(pack.sandbox(task))] for task in tasks]


def build_images(
    host: Host, pack: Pack, tasks: list[list[Sandbox]], manifest: Manifest, earlier: Manifest | None
) -> None:
    """Records them in the manifest. `earlier` is a run whose episodes this one reuses."""
    sandboxes = [sandbox for task in tasks for sandbox in task]
    named = manifest.base_image or (earlier.base_image if earlier else None)
    manifest.base_image = host.base_image(pack, sandboxes, named)
    if images := host.images(pack, sandboxes, manifest.base_image):
        # A shard's errors belong in the merged run, whose other shards may be well.
        with contextlib.suppress(*[EngineError] if manifest.shard else []):
            playable.require_some_task(images, tasks)
        playable.warn_of_broken(images)
        # Not refused: another machine builds its own image.
        if playable.differ(manifest.images, images):
            log.warning("The run began on another image", was=manifest.image)
        manifest.images, manifest.image = images, playable.first_tag(images)
    elif manifest.runtime != "process" and (
        lost := context_shapes.lost_in_a_copy(pack.root, sandboxes)
    ):
        log.warning(
            f"The nodes build from the run's copy of the pack, which lacks {lost[0]} as it is. "
            "Make that in the Dockerfile, or put it in an archive."
        )
    manifest.versions.update(host.versions())
