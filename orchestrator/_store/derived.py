"""The files that are made from a run's results. Each is current, or is not there."""

from collections.abc import Iterable
from pathlib import Path

from .kept_figures import KEPT_FIGURES
from .reader import MARKDOWN, SUMMARY
from .suite_folder import night_folder, trends_lock

REPORT = "report.html"
REPORT_SO_FAR = "report-so-far.html"
"""The page of a run that is still going, which its next result would outdate."""
SECURITY = "security.html"
"""A sweep's page to sign."""
_ALL = (REPORT, REPORT_SO_FAR, SECURITY, MARKDOWN, SUMMARY, KEPT_FIGURES)


def remove_derived(run: Path) -> None:
    """For the holder of the run's lock, before it changes anything that they show."""
    remove_files(run, _ALL)
    if night := night_folder(run):
        remove_files(night, [MARKDOWN])
        with trends_lock(night.parent):
            remove_files(night.parent, [REPORT])


def remove_files(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        # A folder of such a name is not ours, and shows nothing.
        if not (folder / name).is_dir():
            (folder / name).unlink(missing_ok=True)
