"""A run's results in another order than they were stored in, without holding them in memory."""

from collections.abc import Callable, Iterator
from typing import Any

from orchestrator._episode.results import Result
from orchestrator._errors import InputError

from .reader import RESULTS, RunFolder
from .stored_json import parsed


class SortedResults:
    """Checks them all at once, and then reads them again each time that it is gone through."""

    def __init__(self, run: RunFolder, order: Callable[[Result], tuple[Any, ...]]) -> None:
        self._run = run
        self._places = sorted(
            (order(result), offset, result.episode_id) for offset, result in run.placed_results()
        )

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Result]:
        if not self._places:
            return
        with (self._run.path / RESULTS).open("rb") as lines:
            for _, offset, episode_id in self._places:
                lines.seek(offset)
                try:
                    result = parsed(lines.readline(), Result)
                except ValueError:
                    raise self._rewritten() from None
                if result.episode_id != episode_id:
                    raise self._rewritten()
                yield self._run.completed(result)

    def _rewritten(self) -> InputError:
        return InputError(f"{self._run.path}: another command rewrote its results. Try again.")
