"""A replay's findings in the terminal."""

from rich.console import Console

from orchestrator._eval.replay import Replay

from .text import counted, say, table


def print_replay(out: Console, replay: Replay) -> None:
    what = f"{counted(replay.episodes, 'episode')} and {counted(replay.calls, 'call')}"
    if replay.divergences:
        say(out, f"Replayed {what}: {len(replay.divergences):,} differ.", "bold red")
        headers = ["Episode", "First step that differs", "What", "Recorded", "Replayed"]
        rows = []
        for found in replay.divergences:
            step = "freeze" if found.step is None else found.step
            hashes = _short_hash(found.recorded), _short_hash(found.replayed)
            rows.append((found.episode_id, step, found.what, *hashes))
        out.print(table(headers, rows))
    elif replay.episodes:
        say(out, f"Replayed {what}: every hash is the same.", "bold")
    else:
        say(out, f"Replayed {what}.", "bold")
    if replay.user_turns:
        say(out, f"Guided users took {counted(replay.user_turns, 'turn')} again, with no model.")
    if replay.skipped:
        say(
            out,
            f"Skipped {counted(replay.skipped, 'episode')} that never reached the freeze.",
            "yellow",
        )
    for episode_id, why in replay.errors.items():
        say(out, f"{episode_id} could not be replayed: {why}", "yellow")


def _short_hash(digest: str | None) -> str:
    return (digest or "none")[:12]
