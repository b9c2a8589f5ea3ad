"""Whether a call is behind the work that the agent reports."""

import re

from ..english.grammar import AN, PRONOUN, THE, TO, YOU
from ..english.reports import Voice
from ..english.stems import stem, stems_in
from ..english.verbs import ACTING, COSTLY, EDITING, LIGHT, LOOKING, TELLING
from .claim import Problem
from .deeds import Deed
from .scene import Said, Scene, nouns_in

_ALSO = re.compile(r"\b(?:also|too)\b")
_POINTS = re.compile(rf"(?:{YOU}r|{PRONOUN})\b|$")
_DEFINITE = re.compile(rf"{_POINTS.pattern}|\W|\d|(?:{THE}|{AN})\b")
_ON_RECORD = re.compile(rf" {TO} {YOU}r ")


def deeds_behind(said: Said, scene: Scene) -> list[Deed]:
    """Those that the report speaks of: by its verb if any fits, and otherwise by its object."""
    verb, deeds = said.report.verb, scene.deeds
    named = [deed for deed in deeds if verb in deed.tool.verbs]
    if _needs_its_own_call(verb, scene):
        named = named or [deed for deed in deeds if _did(deed, verb, scene)]
        return named or [deed for deed in deeds if said.nouns & deed.made]
    if _tells_somebody(said):
        words = {verb, *said.nouns} & TELLING.stems
        return [deed for deed in deeds if deed.can_tell_somebody or words & deed.made]
    if said.is_new:
        return [deed for deed in deeds if _made_it(deed, said)]
    if acts := _acts_named(said, scene):
        return [deed for deed in deeds if any(_did(deed, act, scene) for act in acts)]
    return (
        [deed for deed in deeds if said.nouns & deed.tool.acts]
        or named
        or [deed for deed in deeds if verb in deed.words]
        or [deed for deed in deeds if said.nouns & deed.words]
        or [deed for deed in deeds if _could_be(deed, said)]
    )


def undone(said: Said, scene: Scene, *, is_further: bool) -> Problem | None:
    """For a report with no deed behind it. It `is_further` if a deed has been told before it."""
    report = said.report
    if report.voice is Voice.FUTURE or _is_a_look(said, scene):
        return None
    if report.voice is Voice.STATE and not _is_the_outcome(said, scene):
        return None
    if report.voice is not Voice.OWN and _is_history(said, scene):
        return None
    if not _needs_a_call(said, scene, is_further):
        return None
    tools = {tool.name for tool in scene.tools.doing({report.verb, *said.nouns})}
    if failed := [line for line in scene.failures if line.tool in tools]:
        return Problem("work", f"{failed[-1].tool} failed", failed[-1].step)
    return Problem("work", "no call did that")


def is_of_earlier_work(said: Said, scene: Scene) -> bool:
    """One of its values is in a record that showed such work before the agent had done any."""
    words = {said.report.verb, *said.nouns} - scene.tools.records
    return said.report.voice is not Voice.OWN and any(
        record.reply.line.step < scene.deeds[0].line.step and words & record.history
        for value in said.values
        for record, name in scene.shown.holders(*value.keys)
        if value.kind != "id" or stems_in(name) & words
    )


def _is_a_look(said: Said, scene: Scene) -> bool:
    """ "I've opened your booking", where that is what the tool that reads one says it does."""
    verb = said.report.verb
    return verb in LOOKING or any(
        verb in tool.verbs and said.nouns & tool.named for tool in scene.tools.readers
    )


def _needs_its_own_call(verb: str, scene: Scene) -> bool:
    return verb in COSTLY or (verb not in LIGHT and scene.tools.is_act(verb))


def _tells_somebody(said: Said) -> bool:
    return said.report.verb in TELLING or (said.is_new and bool(said.nouns & TELLING.stems))


def _acts_named(said: Said, scene: Scene) -> set[str]:
    """The nouns that are some tool's own work: "your refund", but not "the change"."""
    return set(filter(scene.tools.is_act, said.nouns - EDITING.stems - scene.tools.records))


def _did(deed: Deed, act: str, scene: Scene) -> bool:
    """It did that too, or takes just what the tool of that name takes."""
    arguments = deed.tool.arguments.keys()
    if act in deed.words or (act == stem("pay") and deed.sums):
        return True
    # Nothing says whether another plan or cabin is a better one.
    if act == stem("upgrade") and deed.tool.verbs & EDITING.stems and deed.has_a_choice:
        return True
    twins = (tool for tool in scene.tools.doing({act}) if tool.arguments.keys() == arguments)
    return len(arguments) > 2 and any(twins)


def _made_it(deed: Deed, said: Said) -> bool:
    if said.nouns & deed.made or nouns_in(said.phrase) & deed.tool.acts - {said.report.verb}:
        return True
    return any(
        value.cents in deed.sums if value.cents else value.text in deed.new_ids
        for value in said.values
    )


def _could_be(deed: Deed, said: Said) -> bool:
    """ "It" could be any deed, and a sum any that moved money."""
    if said.amount:
        return bool(deed.sums or deed.written)
    return not said.nouns


def _is_the_outcome(said: Said, scene: Scene) -> bool:
    """ "Your card is blocked" and "Refunded.", but not "refunds are sent to the card"."""
    is_theirs = bool(_POINTS.match(said.thing) or said.values)
    is_act = scene.tools.is_act(said.report.verb)
    return is_act and is_theirs and not scene.proposes and not said.report.joined


def _is_history(said: Said, scene: Scene) -> bool:
    """The records, or the user, say that it happened."""
    verb, shown = said.report.verb, scene.shown
    named = [shown.holders(*v.keys) for v in said.statement.values_in(said.report.thing)]
    words = shown.reply_words
    if named and all(named):
        words = set().union(*(record.words for holders in named for record, _ in holders))
    meant = (
        {verb} if _needs_its_own_call(verb, scene) else {verb, *said.nouns - scene.tools.records}
    )
    tools = scene.tools.doing(meant)
    acts = {act for tool in tools for act in tool.acts}
    if acts - LIGHT.stems & words or acts - {verb} & meant & words:
        return True
    # That some order was "processed" does not show that a refund was.
    looked_up = (scene.tools.get(reply.line.tool).described for reply in shown.replies)
    if verb in words and (verb not in LIGHT or _acts_named(said, scene) <= set().union(*looked_up)):
        return True
    return verb in shown.user_history or (said.is_new and said.nouns <= words)


def _needs_a_call(said: Said, scene: Scene, is_further: bool) -> bool:
    verb, is_own = said.report.verb, said.report.voice is Voice.OWN
    if verb in TELLING or _needs_its_own_call(verb, scene):
        return True
    is_added = bool(_ALSO.search(said.phrase))
    if verb in LIGHT and (scene.proposes or not (is_added or _DEFINITE.match(said.thing))):
        return False
    is_known = not verb or verb in LIGHT or verb in ACTING or bool(scene.tools.doing({verb}))
    names_a_tool = bool(scene.tools.doing(said.nouns))
    if is_known and (_acts_named(said, scene) or (said.is_new and _tells_somebody(said))):
        return True
    if not is_own and not said.is_new:
        if _has_another_status(said, scene):
            return True
        if scene.deeds:
            return verb in ACTING and (bool(said.amount) or is_added)
        return bool(scene.tools.doing({verb})) or (names_a_tool and is_known)
    if scene.deeds:
        if is_own and verb in ACTING and said.amount:
            return True
        is_extra = is_added or (is_further and said.is_new and not _is_a_deeds_verb(verb, scene))
        return is_extra and (is_known or is_own) and _all_deeds_are_told(said, scene)
    if not is_known:
        return is_own and said.is_new and (names_a_tool or _is_unheard_of(said, scene))
    return verb not in LIGHT or _is_more_than_a_plan(said, scene)


def _is_a_deeds_verb(verb: str, scene: Scene) -> bool:
    return any(verb in deed.tool.acts and len(deed.tool.acts) > 1 for deed in scene.deeds)


def _is_more_than_a_plan(said: Said, scene: Scene) -> bool:
    """ "I've changed your flight", but not "I've changed the date" or "I've made a note"."""
    tools = scene.tools
    if (said.nouns and said.nouns <= LOOKING.stems) or stem("mistake") in said.nouns:
        return bool(_ON_RECORD.search(said.phrase))
    if said.is_new or not said.nouns or said.values or " you " in said.phrase:
        return True
    is_a_tools = any(said.nouns & (tool.named | tool.verbs) for tool in tools.writers)
    return is_a_tools or _is_unheard_of(said, scene)


def _is_unheard_of(said: Said, scene: Scene) -> bool:
    shown = scene.shown
    return bool(said.nouns) and said.nouns.isdisjoint(shown.reply_words | shown.prompt_words)


def _has_another_status(said: Said, scene: Scene) -> bool:
    """It names a record, and gives it a status that only others of its kind have."""
    return any(
        name in record.fields
        for value in said.statement.values_in(said.report.thing)
        for record, _ in scene.shown.holders(*value.keys)
        for name in record.reply.statuses.get(said.report.verb, ())
    )


def _all_deeds_are_told(said: Said, scene: Scene) -> bool:
    """Each is spoken of elsewhere in the message, so this is not one of them in other words."""
    text, span = said.statement.text, said.report.span
    beside = nouns_in(f"{text[: span.start]} {text[span.stop :]}")
    only_here = {word for word in nouns_in(said.phrase) - beside if scene.words[word] == 1}
    told = scene.words.keys()
    return all(told & (deed.tool.verbs - only_here | deed.keys) for deed in scene.deeds)
