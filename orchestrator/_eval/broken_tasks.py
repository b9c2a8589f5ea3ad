"""What is said of a task whose own solution fails: why, the likely fix, and what was printed."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from orchestrate_scorers.checks.reward import JSON_FILE, TEXT_FILE
from orchestrate_scorers.workspace import Observation
from orchestrator._episode.events import Finished
from orchestrator._episode.stops import Stop
from orchestrator._packs import downloads
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.format.sections import reward_of
from orchestrator._packs.pack import Pack
from orchestrator._settings import SandboxSettings
from orchestrator._settings.hosts import names_in

_LAST_CHARACTERS = 2000
_MOST_HOSTS = 20


def why_broken(finished: Finished, by_solution: str, flags: str) -> str:
    """Its first line is the same for tasks with the same fix, so that a summary can group them."""
    result, evidence = finished.result, finished.stored_evidence
    assert evidence
    by_tests = _printed(evidence.observations)
    opening = "The task's own solution fails here."
    if result.stop_reason != Stop.FINAL_ANSWER:
        opening += f" It was stopped by {result.stop_reason}."
    if any(one.timed_out for one in evidence.observations):
        opening += " Its tests ran out of time."
    if flags:
        opening += f" It seems to need the network. Try a new run with: {flags}"
    reasons = (f"{name}: {evidence.scores[name].why}" for name in result.failed_checks)
    lines = [opening, *(reason[:1000] for reason in reasons)]
    for whose, printed in (("solution", by_solution.strip()), ("tests", by_tests)):
        if printed:
            lines += [f"The last output of the {whose}:", printed[-_LAST_CHARACTERS:]]
    return "\n".join(lines)


def missing_flags(
    pack: Pack, task: Task, settings: SandboxSettings, finished: Finished, by_solution: str
) -> str:
    """A script stops at its first failed download, so its text must tell of the later ones."""
    assert finished.stored_evidence
    tried = {
        "agent": downloads.unresolved_hosts(by_solution),
        "verifier": downloads.unresolved_hosts(_printed(finished.stored_evidence.observations)),
    }
    for connection in finished.connections:
        if connection.outcome == "refused" and connection.protocol == "dns":
            tried[connection.by].append(connection.host)
    sandbox, reward = pack.sandbox(task), reward_of(task)
    image = sandbox.image or _text(pack, sandbox.dockerfile)
    solution = "\n".join(
        text
        for step in task.reference
        if isinstance(step.args, dict)
        for text in step.args.values()
        if isinstance(text, str)
    )
    tests = _text(pack, f"{reward.folder}/test.sh" if reward and reward.folder else None)

    def lacking(script: str, by: str, allowed: Sequence[str]) -> list[str]:
        refused = list(filter(downloads.is_public, tried[by]))
        if allowed and not refused:  # Where any host is allowed, each refusal is on record.
            return []
        wanted = [*refused, *downloads.hosts_in_script(script, image)]
        patterns = names_in(allowed)
        hosts = (h for h in wanted if not any(fnmatchcase(h, pattern) for pattern in patterns))
        return sorted(set(hosts) - sandbox.services.keys())[:_MOST_HOSTS]

    if sandbox.network:
        return ""
    return downloads.as_flags(
        lacking(solution, "agent", settings.allow_host),
        lacking(tests, "verifier", [*settings.allow_host, *settings.allow_verifier_host]),
    )


def _printed(observations: Sequence[Observation]) -> str:
    seen = (one for one in observations if one.name not in (JSON_FILE, TEXT_FILE))
    return "\n".join(filter(None, (f"{one.stdout}{one.stderr}".strip() for one in seen)))


def _text(pack: Pack, name: str | None) -> str:
    if not name or not (pack.root / name).is_file():
        return ""
    return (pack.root / name).read_text(encoding="utf-8", errors="replace")
