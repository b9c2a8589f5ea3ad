"""What a reader must know of a run that played recorded transcripts."""

from orchestrator._analysis.recorded_verdicts import Agreement, RecordedVerdicts
from orchestrator._store.manifest import TranscriptsStamp

from .text import counted, listed


def about_file(stamp: TranscriptsStamp) -> list[str]:
    user = f", with {stamp.user} as the user" if stamp.user else ""
    notices = [
        f"No model is being run. These are the transcripts of {stamp.agent}{user}, played again "
        f"from {stamp.file}.",
        *stamp.cautions,
    ]
    if stamp.left_out:
        notices.append(
            f"Left out: {counted(len(stamp.left_out), 'task')} of the file's that the pack lacks "
            f"({listed(stamp.left_out, 5)})."
        )
    if stamp.changed:
        parts = (
            f"the {part} of {len(ids):,} ({listed(ids, 5)})" for part, ids in stamp.changed.items()
        )
        notices.append(
            f"Tasks have changed since the file was made: {'; '.join(parts)}. "
            "They are scored as the pack has them."
        )
    return notices


def about_agreement(verdicts: RecordedVerdicts) -> list[str]:
    tallies = {"Verdicts": verdicts.passed, "db_match": verdicts.db_match}
    lines = [_agreement(name, tally) for name, tally in tallies.items() if tally.compared]
    return lines or ["No episode has a verdict both here and in the file."]


def _agreement(name: str, tally: Agreement) -> str:
    line = f"{name}: {tally.agree:,} of {tally.compared:,} agree with the file's own."
    if changed := [episode for episode, parts in tally.differ.items() if parts]:
        line += f" Differing where the task has changed: {listed(changed)}."
    if same := [episode for episode, parts in tally.differ.items() if not parts]:
        line += f" Differing with no change found in the task: {listed(same)}."
    return line
