"""What a reader must know of a run whose episodes are forks."""

from collections.abc import Mapping

from orchestrator._episode.fork_point import ForkPoint

from .text import counted


def about_origin(point: ForkPoint) -> str:
    notice = (
        f"These episodes are forks from {point}. All before that step was replayed, and is scored "
        "with the rest. This is not a pass rate of whole episodes."
    )
    if point.inexact:
        notice += " With --inexact, what its commands printed and wrote was not checked."
    return notice


def about_taking_over(ways: Mapping[str, int]) -> list[str]:
    notices = []
    if count := ways.get("unaware"):
        notices.append(
            f"In {counted(count, 'episode')} the agent neither read its history "
            "(`seat.history`, or a service's `history_url`) nor repeated the earlier steps. That is "
            "right if it does only what remains. If it started over, it may have failed through no "
            "fault of its own."
        )
    if ways.get("too_late"):
        notices.append(
            "The episode had ended before that step, so the agent had nothing to do. "
            "Fork it at an earlier one."
        )
    return notices
