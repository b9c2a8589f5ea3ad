"""What a reader must know before trusting a run's figures."""

import collections

from orchestrator._agents.services.address import names_service
from orchestrator._analysis.highlights import Highlights
from orchestrator._analysis.summary import Summary, commonest
from orchestrator._episode.stops import Stop
from orchestrator._eval.user_assignment import family
from orchestrator._sandbox.backends import BACKENDS
from orchestrator._store.manifest import Manifest

from .fork_notices import about_origin, about_taking_over
from .text import counted, listed, percent
from .transcript_notices import about_agreement, about_file

NOT_WATCHED = "What ran was not watched, so commands were read instead."
_MOST_FIXES = 5


def about_setup(manifest: Manifest) -> list[str]:
    notices = about_file(manifest.transcripts) if manifest.transcripts else []
    if manifest.fork:
        notices.append(about_origin(manifest.fork))
    if manifest.agent == "reference":
        notices.append(
            "No model is being measured. The reference agent replays each task's own solution, "
            "which tests the pack. To measure a model, add --model, such as --model openai/gpt-5."
        )
    if manifest.drafts_left_out:
        notices.append(
            f"Left out: {counted(manifest.drafts_left_out, 'draft task')}. "
            "`orchestrate validate` says which are ready."
        )
    notices += _about_unchecked(manifest.unchecked_tasks)
    if manifest.shard:
        notices.append(
            "This is shard {}/{} of a run. `orchestrate merge` joins them.".format(*manifest.shard)
        )
    if manifest.missing_shards:
        notices.append(f"Shards are missing: {', '.join(manifest.missing_shards)}.")
    sandboxes = [
        manifest.limits.get("sandbox", {}),
        *manifest.limits.get("task_sandboxes", {}).values(),
    ]
    if any(sandbox.get("profile") == "loose" for sandbox in sandboxes):
        notices.append(
            "The loose profile gives the agent root in its container, and no disk limit."
        )
    if not BACKENDS[manifest.runtime].isolates:
        notices.append(
            f"NOTHING IS ISOLATED. With --runtime {manifest.runtime}, the pack's world runs on this "
            "machine with your rights."
        )
    if agent := manifest.models.get("agent"):
        notices += [
            f"The agent ({agent.requested}) and the user ({user.requested}) are of one model "
            "family. Such pairs get on unusually well, which can flatter the agent."
            for role, user in manifest.models.items()
            if role == f"user:{user.requested}"  # A guided user speaks no word of its model's.
            and family(user.requested) == family(agent.requested)
        ]
    return notices


def _about_unchecked(tasks: dict[str, str]) -> list[str]:
    causes = {
        "no_solution": "they have no solution",
        "skipped": "of --skip-reference-check",
        "unsteady": "their own solution failed once and then passed",
    }
    return [
        f"Unchecked, because {cause}: {listed(names)}. If their tests are broken here, that "
        "counts as the agent's failure."
        for why, cause in causes.items()
        if (names := [name for name in tasks if tasks[name] == why])
    ]


def _about_broken(tasks: dict[str, str]) -> list[str]:
    """One notice for the tasks that share a fix, the commonest first."""
    if not tasks:
        return []
    fixes = commonest(collections.Counter(tasks.values()), _MOST_FIXES)
    rest = sum(fix not in fixes for fix in tasks.values())
    return [
        f"BROKEN HERE, so no agent was asked: {counted(len(tasks), 'task')}. "
        "`orchestrate show RUN EPISODE` has the tests' last output.",
        *(f"{listed([n for n in tasks if tasks[n] == fix])}: {fix}" for fix in fixes),
        *([f"summary.json has the other {rest:,}, in broken_tasks."] if rest else []),
    ]


def about_unused_tools(manifest: Manifest, summary: Summary, highlights: Highlights) -> str | None:
    """For a function or a service that was not really connected."""
    is_users = "@" in manifest.agent or names_service(manifest.agent)
    needed_tools = summary.failed_checks.keys() & {"goal_state_match", "required_calls"}
    if not is_users or "agent" in manifest.models or not needed_tools:
        return None
    if highlights.any_call:
        return None
    return (
        "The agent called none of the pack's tools in any episode. If it has tools of its own, "
        "THOSE MAY HAVE RUN FOR REAL. Check that it is given the episode's in their place."
    )


def about_records(highlights: Highlights) -> list[str]:
    """What ran unseen or unasked, what the relay kept from the model, and how forks began."""
    statuses, unasked = highlights.activity_statuses, highlights.unasked_activity
    notices = about_taking_over(highlights.took_over)
    if count := statuses.get("not_watched"):
        notices.append(
            f"What ran was not watched in {counted(count, 'episode')}, so commands were read instead."
        )
    if count := statuses.get("capped"):
        notices.append(f"The record of what ran was capped in {counted(count, 'episode')}.")
    if with_unasked := sum(episodes for count, episodes in unasked.items() if count):
        notices.append(
            f"{counted(with_unasked, 'episode')} had programs or connections that no model "
            "request accounts for."
        )
        if (usual := highlights.usually_unasked) and with_unasked > 1:
            more = sum(episodes for count, episodes in unasked.items() if count > usual)
            notices[-1] += (
                f" A program's own probes are among them: the usual count is {usual:,}, "
                f"and {counted(more, 'episode')} had more."
            )
    if removed := highlights.removed_from_requests:
        names = [" ".join(name.split()) for name in commonest(removed)]
        notices.append(f"Removed from requests: {listed(names)}.")
    return notices


def about_matching(summary: Summary) -> str:
    """Leads up to the `rescore` command, which each view gives in its own way."""
    count = summary.rests_on_matching
    return (
        f"{count:,} of {counted(summary.scored, 'verdict')} {'rests' if count == 1 else 'rest'} on "
        "matching the agent's words, which can misread them either way. To have a judge read them:"
    )


def about_flags(summary: Summary) -> list[str]:
    """For the views that have no table of them."""
    groups = summary.simulator_audit
    if not groups.keys() - {"unflagged"}:
        return []
    rates = [f"{flag} {group.passed:,}/{group.scored:,}" for flag, group in groups.items()]
    return [f"Passes by the simulated user's own failures: {', '.join(rates)}."]


def about_results(summary: Summary) -> list[str]:
    notices = about_agreement(summary.transcripts) if summary.transcripts else []
    if summary.partial:
        notices.append(
            f"Partial run: {summary.episodes:,} of {summary.planned:,} planned episodes finished."
        )
    if summary.errors:
        notices.append(
            f"{counted(summary.errors, 'episode')} had an error that is not held against the "
            "agent, and no score. With errors counted as failures, the pass rate is "
            f"{percent(summary.pass_rate_with_errors_as_failures)}."
        )
    if summary.unjudged:
        notices.append(
            f"The pass rate is an upper bound: no judge model checked {', '.join(summary.unjudged)}, "
            f"which could fail {summary.upper_bound_passes:,} of the passes."
        )
    if null := [n for n in summary.not_judged if n not in summary.unjudged and "." not in n]:
        notices.append(
            f"Null without a judge's verdict: {', '.join(null)}. "
            "`orchestrate rescore RUN --judge-model MODEL --out NEW` judges the stored episodes."
        )
    for simulator, versions in summary.simulator_versions.items():
        if len(versions) > 1:
            shares = [f"version {v} played {counted(n, 'episode')}" for v, n in versions.items()]
            notices.append(
                f"The simulated user ({simulator}) changed during this run: {', '.join(shares)}."
            )
    if summary.cached_replies:
        notices.append(
            f"Model replies from the cache: {summary.cached_replies:,}. They are not new samples. "
            "Their tokens, cost and time count as when they were made."
        )
    if summary.estimated_replies:
        notices.append(
            f"Model replies that came with no usage: {summary.estimated_replies:,}. "
            "Their tokens and cost are estimated from their length."
        )
    if cut := summary.stop_reasons.get("output_limit"):
        notices.append(
            f"{counted(cut, 'episode')} ended on a reply that the output cap cut. "
            "--max-output-tokens sets the cap."
        )
    notices += _about_broken(summary.broken_tasks)
    if summary.agent == "reference" and (failed := summary.failed_checks.get("reward")):
        notices.append(
            f"BROKEN HERE: a task's own solution failed its test script in {counted(failed, 'episode')}. "
            "Such a task is an error for any other agent, and `--agent noop` names the likely fix."
        )
    for stop, example in summary.error_examples.items():
        if stop == Stop.BROKEN_TASK:
            continue
        notices.append(
            f"{stop} in {counted(summary.stop_reasons[stop], 'episode')}, such as {example[:400]}"
        )
    if summary.unrecorded:
        notices.append(
            f"{counted(summary.unrecorded_episodes, 'episode')} made requests that were not "
            f"recorded, and may have failed for that alone: {', '.join(summary.unrecorded)}"
        )
    for crash, count in summary.tool_crashes.items():
        notices.append(
            f"For the pack's author: a tool raised in {counted(count, 'episode')}. {crash}"
        )
    return notices
