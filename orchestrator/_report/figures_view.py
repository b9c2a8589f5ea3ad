"""A pack's headline figures and those over the sound tasks, in the words that every view uses."""

import collections

from rich.console import Console

from orchestrator._analysis.groups import Figures
from orchestrator._analysis.headline import Headline
from orchestrator._analysis.sound_tasks import Sound
from orchestrator._analysis.summary import Summary
from orchestrator._settings.gates import PASS_HAT_K, PASS_RATE, SOUND

from .text import counted, interval, listed, paragraph, percent, table

_MOST_NAMED = 30
_UNKNOWN = {
    "not_audited": "the audit did not cover them",
    "changed": "they have changed since the audit, or it was of another seed",
    "audit_failed": "an error kept them from being audited",
}


def print_figures(out: Console, summary: Summary) -> None:
    if lines := rows(summary):
        out.print("", table(headers(summary), lines, right=[1, 2, 3, 4]))
    for note in notes(summary):
        paragraph(out, note)
    for caution in cautions(summary):
        paragraph(out, caution, "yellow")


def headers(summary: Summary) -> list[str]:
    title = "The reference, not a model" if summary.agent == "reference" else "Figure"
    return [title, "Value", "95% interval", "Episodes", "Tasks"]


def rows(summary: Summary) -> list[list[str]]:
    """Each under the name by which `--gate` knows it."""
    found = [_row(name, figure) for name, figure in summary.figures.items()]
    if not (sound := summary.sound):
        return found
    return [
        _pass_row(PASS_RATE, summary, summary.upper_bound_passes),
        *found,
        _pass_row(SOUND + PASS_RATE, sound, sound.upper_bound_passes),
        *(_row(SOUND + name, figure) for name, figure in sound.figures.items()),
    ]


def _pass_row(name: str, group: Figures, upper_bound_passes: int) -> list[str]:
    return [
        name,
        _value(group.pass_rate, upper_bound_passes),
        interval(group.pass_rate_ci95),
        _count(group.passed, group.scored, group.errors),
        f"{group.tasks:,}",
    ]


def _row(name: str, figure: Headline) -> list[str]:
    return [
        name,
        _value(figure.value, figure.upper_bound_passes),
        interval(figure.ci95),
        _count(figure.total, figure.counted, figure.errors + figure.nulls + figure.out_of_range),
        f"{figure.tasks:,}",
    ]


def _value(share: float | None, upper_bound_passes: int) -> str:
    return f"at most {percent(share)}" if upper_bound_passes else percent(share)


def _count(total: float, episodes: int, missing: int) -> str:
    count = f"{round(total, 2):,.12g}/{episodes:,}"
    return f"{count}, {missing:,} missing" if missing else count


def notes(summary: Summary) -> list[str]:
    """How to read the rows."""
    lines = []
    if lower := [name for name, figure in summary.figures.items() if figure.lower_is_better]:
        lines.append(f"Lower is better for {', '.join(lower)}.")
    sound = summary.sound.figures if summary.sound else {}
    named = summary.figures | {SOUND + name: figure for name, figure in sound.items()}
    if narrower := [
        f"{name} {interval(figure.ci95_same_tasks)}"
        for name, figure in named.items()
        if figure.ci95 != figure.ci95_same_tasks
    ]:
        lines.append(
            "Where tasks are built from shared parts, the interval is for new tasks of the kind. "
            f"For these same tasks, as on a leaderboard: {'; '.join(narrower)}."
        )
    if summary.sound:
        lines += _about_sound(summary.sound)
    return lines


def _about_sound(sound: Sound) -> list[str]:
    lines = [
        f"The `{SOUND}` figures leave out {counted(len(sound.unsound), 'task')} that the audit "
        f"found unsound. Gates count all tasks, unless named as in '{SOUND}{PASS_RATE}>=0.8'."
    ]
    by_check = collections.defaultdict(list)
    for task_id, flaws in sound.unsound.items():
        for flaw in flaws:
            by_check[flaw.check].append((task_id, flaw.message))
    for check, found in sorted(by_check.items(), key=lambda item: (-len(item[1]), item[0])):
        names = listed([task_id for task_id, _ in found], _MOST_NAMED)
        example, message = found[0]
        told = f"In {example}: {message}" if len(found) > 1 else message
        lines.append(f"Unsound by {check} ({len(found):,}): {names}. {told}")
    unless = [t for t, flaws in sound.unsound.items() if all(f.unless_judged for f in flaws)]
    for words, tasks in (
        ("Left out, though a judge, which the audit lacks, might catch the wrong agent", unless),
        ("Counted as sound only by the pack's waivers", sound.waived),
        ("Counted as sound, though not every check could be made", sound.partly_audited),
    ):
        if tasks:
            lines.append(f"{words}: {listed(tasks)}.")
    if len(sound.pass_hat_k) > 1:
        k, share = list(sound.pass_hat_k.items())[-1]
        lines.append(f"All of {k} tries pass ({SOUND}{PASS_HAT_K}{k}): {percent(share)}.")
    return lines


def cautions(summary: Summary) -> list[str]:
    """What could make a figure look better than it is."""
    lines = [line for name, one in summary.figures.items() for line in _about_gaps(name, one)]
    if summary.partial and (summary.figures or summary.sound):
        lines.append("The run is partial, and these figures cover only its finished episodes.")
    if not (sound := summary.sound):
        return lines
    for name, figure in sound.figures.items():
        if not figure.out_of_range:
            lines += _about_gaps(SOUND + name, figure)
    for why, cause in _UNKNOWN.items():
        if names := [name for name, standing in sound.unknown.items() if standing == why]:
            lines.append(
                f"Also left out, since {cause} ({len(names):,}): {listed(names)}. "
                "`orchestrate rescore RUN --audit FILE --out NEW` applies a new audit."
            )
    if sound.pack_edited:
        lines.append(
            "The pack's files differ from those that were audited. If a scorer has changed, "
            "audit it again."
        )
    return lines


def _about_gaps(name: str, figure: Headline) -> list[str]:
    if figure.out_of_range:
        return [
            f"{name} has no value: {figure.score} is not from 0 to 1 in "
            f"{counted(figure.out_of_range, 'episode')}. Name another score in pack.yaml."
        ]
    gaps = []
    if figure.errors:
        gaps.append(f"{counted(figure.errors, 'episode')} with an error")
    if figure.nulls:
        gaps.append(f"{counted(figure.nulls, 'episode')} in which {figure.score} is null")
    if not gaps:
        return []
    line = f"{name} leaves out {' and '.join(gaps)}."
    if figure.bounds:
        worst = figure.bounds[1] if figure.lower_is_better else figure.bounds[0]
        line += f" With the worst value for each, it is {percent(worst)}."
    return [line]
