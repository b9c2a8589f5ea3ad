"""YAML read as the JSON that its author meant.

`no`, `012345`, `12:30` and `2026-04-10` stay text, and a key is always text. A duplicate key is
an error, and so are text that a `#` or a comma cuts short, and a document that aliases blow up.
"""

import re
from collections.abc import Callable
from typing import Any

import yaml

from .syntax import MAX_DEPTH, TOO_DEEP, BadSyntax, Place, line_at

MAX_VALUES = 1_000_000
MAX_CHARACTERS = 64 * 2**20

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {
    spelling: value
    for word, value in {"": None, "~": None, "null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,30})")
# With neither a point nor a sign in its exponent, 12e45 is as likely to be an id.
_DECIMAL = re.compile(
    r"-?(0|[1-9][0-9]{0,30})?\.[0-9]+([eE][-+]?[0-9]{1,2})?|-?[1-9][0-9]{0,30}[eE][-+][0-9]{1,2}"
)
_LINE_END = re.compile("[\n\x85\u2028\u2029]")
_ID_AS_COMMENT = re.compile(r" (#[A-Z]{0,3}-?[0-9][\w-]*)")
_NEXT_ENTRY = re.compile(r" *[,}]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_STANDARD = "tag:yaml.org,2002:"
_TAGS = {None, *(_STANDARD + name for name in ("str", "seq", "map"))}
_TEXT = _STANDARD + "str"


class _Composer(_Loader):  # type: ignore[misc,valid-type]
    """Builds a document's nodes, without deciding their types."""

    def resolve(self, kind: type, value: Any, implicit: Any) -> str:
        """Leaves untagged nodes for us to read, in place of YAML 1.1's guesses."""
        return "?"


def parse(text: str, decimal: Callable[[str], Any] = float) -> Any:
    """`decimal=str` keeps 1.10 as it was written."""
    if text.count("\n") > 2 * MAX_VALUES:
        raise BadSyntax(1, f"the file holds over {2 * MAX_VALUES:,} lines. Split it, or use JSON.")
    # Or a `|` block at the very end would depend on whether the editor adds a last line end.
    if not text.endswith("\n"):
        text += "\n"
    if control := _CONTROL.search(text):
        line = line_at(text, control.start())
        raise BadSyntax(line, "YAML cannot hold a control character. Remove it.")
    try:
        _check_outline(text)
        root = yaml.compose(text, _Composer)
    except yaml.MarkedYAMLError as error:
        raise _bad_syntax(error, text) from None
    if root is None:
        return None
    return _value(root, 0, decimal)


def line_of(text: str, path: Place) -> int:
    """The line of the value at this path, or of the nearest one that exists."""
    node = yaml.compose(text, _Composer)
    line = node.start_mark.line if node else 0
    for key in path:
        if not (found := _entry(node, key)):
            break
        start, node = found
        line = start.start_mark.line
    return int(line) + 1


def _entry(node: Any, key: str | int) -> tuple[yaml.Node, yaml.Node] | None:
    """Where the entry starts, and its value."""
    if isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
        return node.value[key], node.value[key]
    if not isinstance(node, yaml.MappingNode):
        return None
    merged: list[yaml.Node] = []
    for name, child in node.value:
        if name.value == str(key):
            return name, child
        if name.value == "<<":
            merged = child.value if isinstance(child, yaml.SequenceNode) else [child]
    for part in merged:
        if found := _entry(part, key):
            return found
    return None


def _bad_syntax(error: yaml.MarkedYAMLError, text: str) -> BadSyntax:
    mark = error.problem_mark or error.context_mark
    line = mark.line + 1 if mark else 1
    if "nesting depth" in str(error.problem):  # Newer libyaml has a limit of its own.
        return BadSyntax(line, TOO_DEEP)
    context = ""
    if error.context and error.context_mark:
        context = f" ({error.context} from line {error.context_mark.line + 1})"
    line = min(line, text.count("\n"))
    return BadSyntax(line, f"this is not valid YAML: {error.problem}{context}. {_fix(text, line)}")


def _fix(text: str, line: int) -> str:
    near = text.split("\n", line)[max(line - 2, 0) : line]
    if near and near[-1].startswith("```"):
        return "Remove the Markdown fence."
    if any("\xa0" in one for one in near):
        return "Replace the no-break spaces here and on the line above with plain ones."
    return (
        "Check the indentation (spaces, not tabs) and the brackets, "
        "and put quotes round text that holds ': ' or '#'."
    )


def _check_outline(text: str) -> None:
    """Measure the document with its aliases expanded, before any of it is built."""
    values = characters = 0
    sizes: dict[str, tuple[int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    lines = _LINE_END.split(text)
    previous = None
    for event in yaml.parse(text, _Composer):
        if isinstance(event, yaml.ScalarEvent) and not event.style:
            _check_whole(event, previous, lines)
        previous = event
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                problem = (
                    f"no whole value above is marked &{event.anchor}. Mark one, or quote this."
                )
                raise BadSyntax(line, problem)
            values += sizes[event.anchor][0]
            characters += sizes[event.anchor][1]
        elif isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent):
            if event.tag not in _TAGS:
                tag = str(event.tag).replace(_STANDARD, "!!")
                raise BadSyntax(line, f"the tag {tag} is not supported. Remove or quote it.")
            opened.append((event.anchor, values, characters))
            values += 1
            characters += len(getattr(event, "value", ""))
            # The composer recurses in C, where it could overflow the stack.
            if len(opened) > MAX_DEPTH + 1:
                raise BadSyntax(line, TOO_DEEP)
        if isinstance(event, yaml.ScalarEvent | yaml.CollectionEndEvent):
            anchor, values_before, characters_before = opened.pop()
            if anchor:
                sizes[anchor] = (values - values_before, characters - characters_before)
        if values > MAX_VALUES or characters > MAX_CHARACTERS:
            raise BadSyntax(
                line,
                f"the file expands to over {MAX_VALUES:,} values or {MAX_CHARACTERS >> 20} MiB. "
                "Use fewer aliases, or JSON.",
            )


def _check_whole(plain: Any, previous: Any, lines: list[str]) -> None:
    """`order #12` and `{total: 1,299}` are valid YAML, and never mean what they say."""

    def after(event: Any, pattern: re.Pattern[str]) -> re.Match[str] | None:
        end = event.end_mark
        if end.line >= len(lines):
            return None
        return pattern.match(lines[end.line], end.column)

    if lost := after(plain, _ID_AS_COMMENT):
        raise BadSyntax(
            plain.end_mark.line + 1,
            f"{lost[1][:40]} would be dropped as a comment. Put quotes round the whole text or, "
            "if it is a comment, a space after the #.",
        )
    if not plain.value and isinstance(previous, yaml.ScalarEvent) and after(previous, _NEXT_ENTRY):
        raise BadSyntax(
            plain.end_mark.line + 1,
            f"'{previous.value[:40]}' would be a key with no value. Inside {{ }}, put quotes round "
            "text that holds a comma, a space after each colon, and no comma in a number.",
        )


def _value(node: yaml.Node, depth: int, decimal: Callable[[str], Any]) -> Any:
    if depth > MAX_DEPTH:
        raise BadSyntax(node.start_mark.line + 1, TOO_DEEP)
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, depth + 1, decimal) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, depth, decimal)
    return _scalar(node, decimal)


def _mapping(node: yaml.MappingNode, depth: int, decimal: Callable[[str], Any]) -> dict[str, Any]:
    own: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for key, item in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise BadSyntax(line, "a key must be text. Put quotes round it.")
        value = _value(item, depth + 1, decimal)
        if key.value == "<<" and not key.style:
            if merged:
                raise BadSyntax(line, "the key '<<' is given twice. Write <<: [*one, *other].")
            parts = value if isinstance(value, list) else [value]
            for part in parts:
                if not isinstance(part, dict):
                    raise BadSyntax(line, "'<<' merges mappings only. Point it at one.")
                for name, inherited in part.items():
                    merged.setdefault(name, inherited)
        elif key.value in own:
            raise BadSyntax(line, f"the key '{key.value}' is given twice. Keep one.")
        else:
            own[key.value] = value
    return {**merged, **own}


def _scalar(node: Any, decimal: Callable[[str], Any]) -> Any:
    text: str = node.value
    if node.style or node.tag == _TEXT:
        return text
    return unquoted(text, decimal)


def unquoted(text: str, decimal: Callable[[str], Any] = float) -> Any:
    """A number, a boolean or null where the text is plainly one, and otherwise the text."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        return decimal(text)
    return text
