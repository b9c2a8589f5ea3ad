"""Puts a change into the form in which it is shown and stored: masked, and in words."""

import json
from typing import Any

from orchestrator._redaction.masking import Masker

from .acts import Act, Call, Words
from .call_changes import changed_arguments
from .changes import Change
from .findings import Edit
from .word_changes import sentences_of

_LONGEST_VALUE = 300


def edit_of(change: Change, mask: Masker) -> Edit:
    old, new = change.removed, change.added
    subject = change.at if change.kind == "move" else old or new
    tool = _label(subject, mask) if isinstance(subject, Call) else None
    was, now = _contents(old, new, mask), _contents(new, old, mask)
    if change.kind == "correct":
        assert isinstance(old, Call)
        assert isinstance(new, Call)
        names = [mask.text(name) for name in changed_arguments(old, new)]
        was, now = _only(names, was), _only(names, now)
    words = {
        "drop": f"Drop the call to {tool} {_shown(was)}.",
        "correct": f"Call {tool} with {_shown(now)} in place of {_shown(was)}.",
        "add": _addition(change, mask),
        "replace": f"Call {_label(new, mask)} {_shown(now)} in place of {tool} {_shown(was)}.",
        "move": f"Put {_label(change.needed_first, mask)} before {_label(change.at, mask)}.",
        "say": f"Say {_shown(now)}",
        "unsay": f"Do not say {_shown(was)}",
        "reword": f"Say {_shown(now)} in place of {_shown(was)}",
    }[change.kind]
    if change.kind == "correct" and not isinstance(was, dict):
        words = f"Call {tool} with {_shown(now)} in place of arguments that could not be read."
    elif change.kind == "correct" and not now:
        words = f"Call {tool} without {_shown(was)}."
    if change.kind == "move":
        was = now = None
    elif change.kind == "reword" and change.followers:
        words += ", and keep to that in the later messages."
    elif change.followers:
        words += " Use the same values wherever the agent repeated the wrong ones."
    return Edit(kind=change.kind, step=change.step, tool=tool, was=was, now=now, description=words)


def _addition(change: Change, mask: Masker) -> str:
    added = [act for act in (change.added, *change.also_added) if isinstance(act, Call)]
    calls = " and ".join(f"{_label(c, mask)} {_shown(_contents(c, None, mask))}" for c in added)
    where = f" before {_label(change.at, mask)}" if isinstance(change.at, Call) else ""
    return f"Call {calls}{where}."


def _contents(act: Act | None, other: Act | None, mask: Masker) -> Any:
    """A call's arguments, or the sentences that only this message has."""
    if isinstance(act, Call):
        return mask.value(act.line.args)
    if not isinstance(act, Words):
        return None
    # Masked first, as a secret may span the end of a sentence.
    kept = sentences_of(mask.text(other.text)) if isinstance(other, Words) else []
    return " ".join(one for one in sentences_of(mask.text(act.text)) if one not in kept) or None


def _only(names: list[str], args: Any) -> Any:
    if not isinstance(args, dict):
        return args
    return {name: args[name] for name in names if name in args}


def _label(act: Act | None, mask: Masker) -> str:
    if isinstance(act, Call):
        name = mask.text(act.line.tool)
        return name if name.isprintable() else json.dumps(name)
    return f"the message {_shown(_contents(act, None, mask))}"


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
