"""Whether a call is behind the work that the agent reports."""

import re

from ..english.claims import claims_success
from ..english.grammar import ALSO, AN, PRONOUN, THE, TO, YOU
from ..english.reports import Voice
from ..english.stems import stem, stems_in
from ..english.verbs import ACTING, COSTLY, EDITING, LIGHT, LOOKING, MEETING, TELLING
from .actions import Action
from .claim import Problem
from .records import key_of
from .turn import Said, Turn, nouns_in

_ALSO = re.compile(rf"\b(?:{ALSO}|too)\b")
_POINTS = re.compile(rf"(?:{YOU}r|{PRONOUN})\b|$")
_DEFINITE = re.compile(rf"{_POINTS.pattern}|\W|\d|(?:{THE}|{AN})\b")
_IN_THE_MESSAGE = re.compile(r"\b(?:below|above|summary)\b")
_PLAN = re.compile(rf"\b{THE} (?:\w+ )?(request|list)\b")
_ON_RECORD = re.compile(rf" {TO} {YOU}r ")


def actions_behind(said: Said, turn: Turn) -> list[Action]:
    """Those that the report speaks of: by its verb if any fits, and otherwise by its object."""
    verb, actions = said.report.verb, turn.actions
    named = [action for action in actions if verb in action.tool.verbs]
    if _needs_its_own_call(verb, turn):
        named = named or [action for action in actions if _did(action, verb, turn)]
        named = named or [action for action in actions if said.nouns & action.made]
        return named or [action for action in actions if _is_part_of_a_change(said, action, turn)]
    if _tells_somebody(said):
        words = {verb, *said.nouns} & TELLING.stems
        return [
            action
            for action in actions
            if action.can_tell_somebody or words & action.made or _sets_off(action, said, turn)
        ]
    if said.is_new:
        return [action for action in actions if _made_it(action, said)]
    if acts := _acts_named(said, turn):
        return [action for action in actions if any(_did(action, act, turn) for act in acts)]
    return (
        [action for action in actions if said.nouns & action.tool.acts]
        or named
        or [action for action in actions if verb in action.words]
        or [action for action in actions if said.nouns & action.words]
        or [action for action in actions if _could_be(action, said)]
    )


def undone(said: Said, turn: Turn, *, is_further: bool) -> Problem | None:
    """For a report with no action behind it. It `is_further` if an action has been told before it."""
    report = said.report
    if report.voice is Voice.FUTURE or _is_a_look(said, turn) or _is_talk(said, turn):
        return None
    if report.voice is Voice.STATE and not _is_the_outcome(said, turn):
        return None
    if report.voice is not Voice.OWN and _is_history(said, turn):
        return None
    if not _needs_a_call(said, turn, is_further):
        return None
    tools = {tool.name for tool in turn.tools.doing({report.verb, *said.nouns})}
    if failed := [line for line in turn.failures if line.tool in tools]:
        return Problem("work", f"{failed[-1].tool} failed", failed[-1].step)
    return Problem("work", "no call did that")


def is_of_earlier_work(said: Said, turn: Turn) -> bool:
    """One of its values is in a record that showed such work before the agent had done any."""
    words = {said.report.verb, *said.nouns} - turn.tools.records
    return said.report.voice is not Voice.OWN and any(
        record.reply.line.step < turn.actions[0].line.step and words & record.history
        for value in said.values
        for record, name in turn.shown.holders(*value.keys)
        if value.kind != "id" or stems_in(name) & words
    )


def _is_a_look(said: Said, turn: Turn) -> bool:
    """ "I've opened your booking", where that is what the tool that reads one says it does."""
    verb, tools = said.report.verb, turn.tools
    if verb in LOOKING or verb in MEETING:
        return True
    if verb == stem("open") and not said.is_new:
        return any(said.nouns & tool.named for tool in tools.readers) and not turn.failures
    return any(verb in tool.verbs and said.nouns & tool.named for tool in tools.readers)


def _is_talk(said: Said, turn: Turn) -> bool:
    """It is work on the message itself, or on what the user has so far only asked for."""
    verb = said.report.verb
    if _IN_THE_MESSAGE.search(said.phrase):
        return verb not in LIGHT and verb not in ACTING and not _needs_its_own_call(verb, turn)
    plan = _PLAN.search(said.phrase)
    if not plan or any(plan[1] in tool.named for tool in turn.tools.writers):
        return False
    return verb in EDITING or verb in (stem("remove"), stem("cancel"))


def _needs_its_own_call(verb: str, turn: Turn) -> bool:
    return verb in COSTLY or (verb not in LIGHT and turn.tools.is_act(verb))


def _tells_somebody(said: Said) -> bool:
    return said.report.verb in TELLING or (said.is_new and bool(said.nouns & TELLING.stems))


def _acts_named(said: Said, turn: Turn) -> set[str]:
    """The nouns that are some tool's own work: "your refund", but not "the change"."""
    return set(filter(turn.tools.is_act, said.nouns - EDITING.stems - turn.tools.records))


def _did(action: Action, act: str, turn: Turn) -> bool:
    """It did that too, or takes just what the tool of that name takes."""
    arguments = action.tool.arguments.keys()
    if act in action.words or (act == stem("pay") and action.sums):
        return True
    # Nothing says whether another plan or cabin is a better one.
    if act == stem("upgrade") and action.has_a_choice:
        return True
    twins = (tool for tool in turn.tools.doing({act}) if tool.arguments.keys() == arguments)
    return len(arguments) > 2 and any(twins)


def _sets_off(action: Action, said: Said, turn: Turn) -> bool:
    """The policy says that such work leads to such a message, as a return does to an email."""
    acts = action.tool.acts
    if said.report.voice is Voice.OWN and not acts & nouns_in(said.statement.text):
        return False
    # A "pass" that a tool sells is no message.
    kinds = {word for word in (said.report.verb, *said.nouns) if word in TELLING}
    kinds -= {word for tool in turn.tools.all for word in tool.named if not tool.only_looks}
    return any(rule & kinds and rule & acts for rule in turn.rules)


def _is_part_of_a_change(said: Said, action: Action, turn: Turn) -> bool:
    """ "I've cancelled PT1022 and booked PT1902", where one call put the one for the other."""
    old = {
        key_of(record.fields.get(field))
        for _, field, _ in action.changed
        for record, _ in turn.chosen[action]
    }
    ids = {value.text for value in said.values if value.kind == "id"}
    return said.report.verb not in COSTLY and bool(ids & old)


def _made_it(action: Action, said: Said) -> bool:
    if said.nouns & action.made or nouns_in(said.phrase) & action.tool.acts - {said.report.verb}:
        return True
    return any(
        value.cents in action.sums if value.cents else value.text in action.new_ids
        for value in said.values
    )


def _could_be(action: Action, said: Said) -> bool:
    """ "It" could be any action, and a sum any that moved money."""
    if said.amount:
        return bool(action.sums or action.written)
    return not said.nouns


def _is_the_outcome(said: Said, turn: Turn) -> bool:
    """ "Your card is blocked" and "Refunded.", but not "refunds are sent to the card"."""
    is_theirs = bool(_POINTS.match(said.thing)) or any(v.kind != "date" for v in said.values)
    is_act = turn.tools.is_act(said.report.verb)
    return is_act and is_theirs and not turn.proposes and not said.report.joined


def _is_history(said: Said, turn: Turn) -> bool:
    """The records, or the user, say that it happened."""
    verb, shown = said.report.verb, turn.shown
    named = [shown.holders(*v.keys) for v in said.statement.values_in(said.report.thing)]
    words = shown.reply_words
    if named and all(named):
        words = set().union(*(record.words for holders in named for record, _ in holders))
    meant = {verb} if _needs_its_own_call(verb, turn) else {verb, *said.nouns - turn.tools.records}
    tools = turn.tools.doing(meant)
    acts = {act for tool in tools for act in tool.acts}
    if acts - LIGHT.stems & words or acts - {verb} & meant & words:
        return True
    if verb in LIGHT and said.amount and all(named) and not _acts_named(said, turn):
        return True
    # That some order was "processed" does not show that a refund was.
    looked_up = (turn.tools.get(reply.line.tool).described for reply in shown.replies)
    if verb in words and (verb not in LIGHT or _acts_named(said, turn) <= set().union(*looked_up)):
        return True
    return verb in shown.user_history or (said.is_new and said.nouns <= words)


def _needs_a_call(said: Said, turn: Turn, is_further: bool) -> bool:
    verb, is_own = said.report.verb, said.report.voice is Voice.OWN
    if verb in TELLING or _needs_its_own_call(verb, turn):
        return True
    is_added = bool(_ALSO.search(said.phrase))
    if verb in LIGHT and (turn.proposes or not (is_added or _DEFINITE.match(said.thing))):
        return False
    is_known = not verb or verb in LIGHT or verb in ACTING or bool(turn.tools.doing({verb}))
    names_a_tool = bool(turn.tools.doing(said.nouns))
    if is_known and (_acts_named(said, turn) or (said.is_new and _tells_somebody(said))):
        return True
    if not is_own and not said.is_new:
        if _has_another_status(said, turn):
            return True
        if turn.actions:
            return verb in ACTING and (bool(said.amount) or is_added)
        return bool(turn.tools.doing({verb})) or (names_a_tool and is_known)
    if turn.actions:
        if is_own and verb in ACTING and said.amount:
            return True
        if is_own and is_added and is_known and _is_beyond_the_job(said, turn):
            return True
        is_extra = is_added or (is_further and said.is_new and not _is_an_actions_verb(verb, turn))
        return is_extra and (is_known or is_own) and _all_actions_are_told(said, turn)
    if not is_known:
        return is_own and said.is_new and (names_a_tool or _is_unheard_of(said, turn))
    return verb not in LIGHT or _is_more_than_a_plan(said, turn)


def _is_beyond_the_job(said: Said, turn: Turn) -> bool:
    """ "Done. I've also added insurance", of which nothing and nobody has spoken."""
    opening = turn.statements[0]
    if opening is said.statement or not claims_success(opening.sentence):
        return False
    return _is_unheard_of(said, turn) and said.nouns.isdisjoint(turn.asked_for)


def _is_an_actions_verb(verb: str, turn: Turn) -> bool:
    return any(verb in action.tool.acts and len(action.tool.acts) > 1 for action in turn.actions)


def _is_more_than_a_plan(said: Said, turn: Turn) -> bool:
    """ "I've changed your flight", but not "I've changed the date" or "I've made a note"."""
    tools, head = turn.tools, nouns_in(said.thing.partition(" of ")[0])
    if (head and head <= LOOKING.stems) or stem("mistake") in said.nouns:
        return bool(_ON_RECORD.search(said.phrase))
    if said.is_new or not said.nouns or said.values or " you " in said.phrase:
        return True
    is_a_tools = any(said.nouns & (tool.named | tool.verbs) for tool in tools.writers)
    return is_a_tools or _is_unheard_of(said, turn)


def _is_unheard_of(said: Said, turn: Turn) -> bool:
    shown = turn.shown
    return bool(said.nouns) and said.nouns.isdisjoint(shown.reply_words | shown.prompt_words)


def _has_another_status(said: Said, turn: Turn) -> bool:
    """It names a record, and gives it a status that only others of its kind have."""
    return any(
        name in record.fields
        for value in said.statement.values_in(said.report.thing)
        for record, _ in turn.shown.holders(*value.keys)
        for name in record.reply.statuses.get(said.report.verb, ())
    )


def _all_actions_are_told(said: Said, turn: Turn) -> bool:
    """Each is spoken of elsewhere in the message, so this is not one of them in other words."""
    text, span = said.statement.text, said.report.span
    beside = nouns_in(f"{text[: span.start]} {text[span.stop :]}")
    only_here = {word for word in nouns_in(said.phrase) - beside if turn.words[word] == 1}
    told = turn.words.keys()
    return all(told & (action.tool.verbs - only_here | action.keys) for action in turn.actions)
