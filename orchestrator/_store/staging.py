"""Replaces a run's scores in its own folder, so that a crash leaves the old ones or the new."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from .derived import remove_derived
from .reader import MANIFEST, STAGED


@contextlib.contextmanager
def replacement_of(run: Path) -> Iterator[Path]:
    """A folder to write the run into anew. If the block ends well, its files replace the run's."""
    draft = run / f"{STAGED}.draft"
    shutil.rmtree(draft, ignore_errors=True)
    try:
        yield draft
        remove_derived(run)
        draft.rename(run / STAGED)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    finish(run)


def finish(run: Path) -> None:
    """Move in what is staged. Safe to repeat, wherever it was cut short."""
    if not (staged := run / STAGED).exists():
        return
    remove_derived(run)
    if (staged / "pack").exists():
        # Whole, or a file that the pack has lost would stay in the copy.
        shutil.rmtree(run / "pack", ignore_errors=True)
        (staged / "pack").rename(run / "pack")
    files = [path for path in staged.rglob("*") if path.is_file()]
    for file in sorted(files, key=lambda file: file == staged / MANIFEST):
        target = run / file.relative_to(staged)
        target.parent.mkdir(parents=True, exist_ok=True)
        file.replace(target)
    shutil.rmtree(staged)
