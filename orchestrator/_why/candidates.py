"""Every change that is tried on an episode, in the order in which it is tried."""

import itertools
from collections.abc import Iterator, Sequence

from orchestrator._packs.pack import Pack

from . import task_acts
from .acts import Act, Call, Words, calls_in
from .alignment import Alignment
from .call_changes import CallChanges
from .changes import Change
from .replays import Replayed
from .screening import Screen
from .word_changes import WordChanges

_MOST_SCREENED = 400


def candidates(
    base: Replayed, reference: Sequence[Act], pack: Pack, *, user_answers: bool, is_last: bool
) -> Iterator[Change]:
    """What acts on the world comes first, then words, and then what only reads.

    Unless this change `is_last`, one that mends only some failed checks may start a pair.
    """
    task = pack.tasks(base.evidence.seed)[base.evidence.task_id]
    criteria = pack.criteria(task)
    alignment = Alignment(base.acts, reference, pack.context(task).tools)
    calls, words = CallChanges(alignment, base.blamed), WordChanges(alignment, base.blamed)
    of_calls, of_turns = list(calls.toward_reference()), list(words.of_whole_turns())

    def is_weighty(change: Change) -> bool:
        involved = [change.removed, change.added, change.needed_first and change.at]
        return any(_is_weighty(act, base) for act in involved if act)

    of_reads = [change for change in of_calls if change.kind != "drop" and not is_weighty(change)]
    yield from task_acts.requested_call(base, pack)
    for change in filter(is_weighty, of_calls):
        yield change
        yield from task_acts.looks_instead(change, base.acts, pack)
    yield from filter(_has_the_user_act, of_turns)
    if base.blamed:  # A call that came too early is the cause, whatever was then said about it.
        yield from of_reads

    screen = Screen(base, pack, reference)
    partial: list[Change] = []
    if screen.words_matter:
        wordings = words.of_sentences(task_acts.required_words(base, criteria))
        if is_last:
            wordings = itertools.chain(wordings, words.of_endings())
        for change in itertools.islice(wordings, _MOST_SCREENED):
            mended = screen.mended_by(change)
            if mended == len(base.verdict.failed_checks):
                yield change
            elif mended and not (is_last or partial):
                partial.append(change)

    yield from itertools.filterfalse(screen.is_idle, of_reads)
    if not reference:
        yield from task_acts.corrected_calls(base, criteria)
    yield from task_acts.required_calls(base, pack, criteria)
    if user_answers:
        yield from of_turns
    drops = (change for change in of_calls if change.kind == "drop")
    # With a first change that supplied the decision, this must not make up the whole solution.
    did_some_work = any(not c.ends and c not in alignment.extra for c in calls_in(base.acts))
    cut_off = calls.cut_off_work() if did_some_work or not is_last else ()
    rest = itertools.chain(calls.skipped_reads(), cut_off, partial, calls.others(), drops)
    yield from itertools.filterfalse(screen.is_idle, rest)


def _is_weighty(act: Act, base: Replayed) -> bool:
    if isinstance(act, Call):
        return act.may_write or act.ends or act in base.blamed
    return isinstance(act, Words)


def _has_the_user_act(change: Change) -> bool:
    acts = (change.removed, change.added)
    return any(isinstance(act, Words) and act.users_calls for act in acts)
