"""Which tasks have all their images, and what the user is told of the others."""

from collections.abc import Iterable, Mapping, Sequence

import structlog

from orchestrator._errors import EngineError, InputError
from orchestrator._packs.format.sandbox import Sandbox

from .image_names import exit_code_of, image_keys, why_broken

_MOST_SHOWN = 5

log = structlog.get_logger()


def require_some_task(images: Mapping[str, str], tasks: Iterable[Sequence[Sandbox]]) -> None:
    """Each task is given as its sandboxes. If none can be played, a run would say nothing."""
    failures = []
    for sandboxes in tasks:
        needed = [images.get(key, "") for one in sandboxes for key in image_keys(one)]
        if not (failure := next(filter(why_broken, needed), None)):
            return
        failures.append(failure)
    if failures:
        message = str(why_broken(failures[0]))
        if others := len(set(failures)) - 1:
            message += f"\nNo task can be played: {others:,} more of their images failed too."
        is_input = all(exit_code_of(failure) == InputError.exit_code for failure in failures)
        raise InputError(message) if is_input else EngineError(message)


def warn_of_broken(images: Mapping[str, str]) -> None:
    reasons = list(dict.fromkeys(filter(None, map(why_broken, images.values()))))
    for why in reasons[:_MOST_SHOWN]:
        log.warning(f"The tasks that need this image will be errors. {why}")
    if more := reasons[_MOST_SHOWN:]:
        log.warning(f"{len(more):,} more images failed. Their tasks' results say why.")


def first_tag(images: Mapping[str, str]) -> str | None:
    return next((image for image in images.values() if not why_broken(image)), None)


def differ(ones: Mapping[str, str], others: Mapping[str, str]) -> bool:
    """Whether both have an image for some sandbox, and not the same."""
    return any(
        ones[key] != others[key] and not (why_broken(ones[key]) or why_broken(others[key]))
        for key in ones.keys() & others.keys()
    )


def joined(*parts: Mapping[str, str]) -> dict[str, str]:
    """Each key's first tag, or else its last failure."""
    images: dict[str, str] = {}
    for part in parts:
        images |= {
            key: one for key, one in part.items() if key not in images or why_broken(images[key])
        }
    return images
