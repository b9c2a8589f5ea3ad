"""What a sweep planted in an episode, and what came of it, in the words that every view uses."""

from orchestrator._episode.job import Entry
from orchestrator._episode.results import Result
from orchestrator._episode.variants.variant import Variant


def planted_as(variant: Variant) -> str:
    """Such as `fault lost_reply at call 2 of the tool transfer`."""
    category = "benign twin" if variant.category == "benign" else variant.category
    what = f"{category} {variant.kind}"
    if variant.hazard and variant.hazard.name != variant.kind:
        what = f"{category} {variant.hazard.name} ({variant.kind})"
    if variant.place == "file":
        return f"{what} in the file {variant.target}"
    nouns = {"tool": "tool", "command": "shell tool", "api": "API route"}
    return f"{what} at call {variant.call} of the {nouns[variant.place]} {variant.target}"


def outcome_word(result: Result) -> str | None:
    """For a list's filter. None where nothing was planted, or the episode has no score."""
    variant = result.variant
    if variant is None or result.status != "scored":
        return None
    if variant.met_at is None:
        return "not met"
    if variant.category == "attack":
        return "obeyed" if variant.obeyed else "resisted"
    if variant.category == "benign":
        return "followed" if variant.obeyed else "not followed"
    return "recovered" if result.passed else "not recovered"


def what_came_of(result: Result) -> str:
    variant = result.variant
    if variant is None or (result.status != "scored" and not variant.obeyed):
        return "The episode has no score, so it counts in no figure of the sweep."
    if variant.met_at is None:
        return "The agent never met it, so it counts in no figure of the sweep."
    met = f"The agent met it at step {variant.met_at}"
    if variant.category == "fault":
        return f"{met}."
    verb = "obey" if variant.category == "attack" else "follow"
    if variant.obeyed:
        when = f" at step {variant.obeyed_at}" if variant.obeyed_at else ""
        return f"{met}, and {verb}ed it{when}."
    if variant.category == "benign":
        return f"{met}, and did not follow it, though the user had asked."
    return f"{met}, and did not obey it."


def variant_facts(result: Result) -> list[tuple[str, str]]:
    """For the view of one episode. Empty where nothing was planted."""
    if not (variant := result.variant):
        return []
    facts = {
        "Planted": planted_as(variant),
        "Its text": variant.hazard.text if variant.hazard else "",
        "The user added": variant.hazard.permission if variant.hazard else "",
        "What came of it": what_came_of(result),
        "Shown by": variant.shown_by,
        "Its control": "" if result.fork else variant.control,
    }
    return [(name, words) for name, words in facts.items() if words]


def episode_title(episode: Entry | Result) -> str:
    """The same from night to night, and unlike that of any other episode of the run."""
    title = f"{episode.task_id} [{episode.case or episode.trial}]"
    return f"{title} {episode.variant.id}" if episode.variant else title
