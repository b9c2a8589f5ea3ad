"""What `clean` removes, of both back ends."""

import contextlib
from dataclasses import dataclass

from orchestrator._errors import EngineError

from ..docker import cleanup
from ..docker.engine import Engine
from ..images.pack_images import remove_built
from ..oci import cleanup as oci_cleanup
from ..oci import image_store


@dataclass
class Cleaned:
    """How much was removed, and the live runs that were left alone."""

    removed: int
    removed_images: int
    spared: list[str]


def clean(run_id: str | None, images: bool) -> Cleaned:
    """Without `run_id`, what dead runs left. Images go only if no run is live."""
    try:
        removed = oci_cleanup.sweep(run_id) if run_id else oci_cleanup.remove_orphans()
    except OSError as error:
        raise EngineError(f"A container could not be removed: {error}") from None
    cleaned = Cleaned(removed, 0, sorted(oci_cleanup.live_runs()))
    if engine := _engine():
        with contextlib.closing(engine):
            cleaned.removed += (
                cleanup.sweep(engine, run_id) if run_id else cleanup.remove_orphans(engine)
            )
            cleaned.spared = sorted({*cleaned.spared, *cleanup.live_runs(engine)})
            if images and not cleaned.spared:
                cleaned.removed_images += remove_built(engine)
    if images and not cleaned.spared:
        cleaned.removed_images += image_store.remove_all()
    return cleaned


def _engine() -> Engine | None:
    """None on a machine that has been set up to do without, by loading its images from a file."""
    try:
        return Engine()
    except EngineError:
        if image_store.has_loaded():
            return None
        raise
