"""A replay's findings in the terminal."""

from rich.console import Console

from orchestrator._eval.replay import Replay

from .text import counted, say, table


def print_replay(out: Console, replay: Replay) -> None:
    what = f"{counted(replay.episodes, 'episode')} and {counted(replay.calls, 'call')}"
    if replay.divergences:
        say(out, f"Replayed {what}: {len(replay.divergences):,} differ.", "bold red")
        rows = [
            (
                d.episode_id,
                "freeze" if d.step is None else d.step,
                d.what,
                *((h or "none")[:12] for h in (d.recorded, d.replayed)),
            )
            for d in replay.divergences
        ]
        out.print(
            table(["Episode", "First step that differs", "What", "Recorded", "Replayed"], rows)
        )
    else:
        say(
            out,
            f"Replayed {what}" + (": every hash is the same." if replay.episodes else "."),
            "bold",
        )
    if replay.skipped:
        say(
            out,
            f"Skipped {counted(replay.skipped, 'episode')} that never reached the freeze.",
            "yellow",
        )
    for episode_id, why in replay.errors.items():
        say(out, f"{episode_id} could not be replayed: {why}", "yellow")
