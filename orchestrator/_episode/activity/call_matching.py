"""Whether a program that was started carries out a model's call, going by their texts alone.

No rule looks at a tool's name, since each agent program names its tools as it likes.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

_SHELL = re.compile(r"-?(?:a|ba|da|k|z)?sh")
_SCRIPT_FLAG = re.compile(r"-[a-z]{0,3}[ce][a-z]?|--command|--eval")
_EVAL = re.compile(r"""\beval\s+((?:'[^']*'?|"(?:\\.|[^"\\])*"?|\\.|[^\s'"\\;&|<>])+)""", re.S)
_SPACING = re.compile(r"\\[nrt]|[\s\\]")
_SEPARATORS = re.compile(r"2>&1|[\n;&|(){}]")
_LEADING_CD = re.compile(r"\s*cd\s+\S+\s*&&")
_START_OF_BUILT_STRING = re.compile(r'"([^"$]{2,200})(?:\$\{|"\+)')
_QUOTED_WORD = re.compile(r"""["'`][./]*(\w+)""")
_COMMAND_NAME = re.compile(
    r"(?:^|[\n;&|(`{]|\b(?:do|then|else|if|while|until|time|exec)\s)[ \t]*"
    r"(?:\w+=\S{0,200}[ \t]+){0,9}([\w./+-]+)"
)
_EXPANSION = re.compile(r"[$*?`~{]")
_WORD = re.compile(r"\w+")


class Call:
    """The texts in a call's arguments, in the forms in which they are compared."""

    def __init__(self, args: Any) -> None:
        self.texts = [text for text in _texts(args) if text.strip()]

    @cached_property
    def values(self) -> set[str]:
        # A program may leave out a `cd` to where it already is.
        moved = [text[cd.end() :] for text in self.texts if (cd := _LEADING_CD.match(text))]
        return {_bare(text) for text in self.texts + moved} - {""}

    @cached_property
    def statements(self) -> list[str]:
        return [found for found in map(_statements, self.texts) if found.strip(";")]

    @cached_property
    def long_texts(self) -> set[str]:
        return {_bare(text) for text in self.texts if "\n" in text}

    @cached_property
    def code(self) -> str:
        return "\n".join(map(_quoted_alike, self.texts))

    @cached_property
    def starts_of_built_strings(self) -> tuple[str, ...]:
        return tuple(set(_START_OF_BUILT_STRING.findall(self.code)))

    @cached_property
    def words(self) -> set[str]:
        return {word for text in self.texts for word in _WORD.findall(text)}

    @cached_property
    def quoted_words(self) -> set[str]:
        return {word for text in self.texts for word in _QUOTED_WORD.findall(text)}

    @cached_property
    def command_names(self) -> set[str]:
        return {_name(name) for text in self.texts for name in _COMMAND_NAME.findall(text)}

    @cached_property
    def expands(self) -> bool:
        return any(map(_EXPANSION.search, self.texts))


class Command:
    """A started program's arguments, in the forms in which they are compared."""

    def __init__(self, argv: tuple[str, ...], cut: bool) -> None:
        self.argv, self.cut = argv, cut
        self.name = _name(argv[0]) if argv else ""
        self.scripts = list(_scripts(argv))

    @property
    def runs_unseen_script(self) -> bool:
        """A shell whose commands come from its input or a file, or were cut from the record."""
        return bool(_SHELL.fullmatch(self.name)) and (self.cut or not self.scripts)

    @cached_property
    def bare_scripts(self) -> set[str]:
        evaluated = [inner for script in self.scripts for inner in _EVAL.findall(script)]
        return set(map(_bare, self.scripts + evaluated)) - {""}

    @cached_property
    def quoted_scripts(self) -> list[str]:
        return list(filter(None, map(_quoted_alike, self.scripts)))

    @cached_property
    def script_words(self) -> list[str]:
        return _WORD.findall(self.scripts[-1]) if self.scripts else []

    @cached_property
    def statements(self) -> list[str]:
        return list(map(_statements, self.scripts))

    @cached_property
    def whole(self) -> str:
        return _bare("".join(self.argv))

    @cached_property
    def arguments(self) -> set[str]:
        options = [word.partition("=")[2] for word in self.argv[1:] if word.startswith("--")]
        return set(map(_bare, [*self.argv[1:], *options]))


def runs_as_script(call: Call, command: Command) -> bool:
    """`sh -c TEXT`, or `sh -c "... eval 'TEXT' ..."`."""
    if command.cut:
        return any(v.startswith(part) for v in call.values for part in command.bare_scripts)
    return not call.values.isdisjoint(command.bare_scripts)


def runs_a_string_of(call: Call, command: Command) -> bool:
    """The call is code, and the script is a string in it, or one that it puts together."""
    words = command.script_words
    if not words or words[0] not in call.quoted_words:
        return False
    end = "" if command.cut else '"'
    # With other arguments beside it, the text may as well be a file's content.
    if len(call.texts) == 1 and call.words.issuperset(words):
        return True
    return any(
        f'"{script}{end}' in call.code or script.startswith(call.starts_of_built_strings)
        for script in command.quoted_scripts
    )


def runs_inside_script(call: Call, command: Command) -> bool:
    """`sh -c "cd /workspace && TEXT"`."""
    return any(own in script for script in command.statements for own in call.statements)


def runs_directly(call: Call, command: Command) -> bool:
    """The call's text was split into arguments with no shell, or is code that lists them."""
    if command.whole in call.values:
        return True
    listed = ",".join(f'"{_quoted_alike(word)}"' for word in command.argv)
    return command.name in call.quoted_words and f"[{listed}]" in call.code


def is_named_in(call: Call, command: Command) -> bool:
    """One of the commands in the call's text."""
    if command.name not in call.command_names:
        return False
    return call.expands or all(_quoted_alike(word) in call.code for word in command.argv[1:])


def is_given_a_value(call: Call, command: Command) -> bool:
    """A helper such as `rg`, with the call's pattern or path as an argument.

    One that has a file's name and not the text to be written there is only a hook on the write.
    """
    return not call.values.isdisjoint(command.arguments) and call.long_texts <= command.arguments


def _texts(args: Any) -> Iterator[str]:
    pending = [args]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending.extend(value.values())
        elif isinstance(value, list):
            pending.extend(value)
            if all(isinstance(word, str) for word in value):
                yield " ".join(value)


def _scripts(argv: tuple[str, ...]) -> Iterator[str]:
    expected = False
    for word in argv[1:]:
        if word.startswith("-"):
            expected = expected or bool(_SCRIPT_FLAG.fullmatch(word))
        elif expected:
            expected = False
            yield word


def _quoted_alike(text: str) -> str:
    return _SPACING.sub("", text).replace("'", '"').replace("`", '"')


def _bare(text: str) -> str:
    """Without what a program changes as it wraps a command: quotes, escapes and standard input."""
    return _quoted_alike(text).replace('"', "").replace("</dev/null", "")


def _statements(text: str) -> str:
    """Between semicolons, so that only whole commands are found in it."""
    return f";{';'.join(filter(None, map(_bare, _SEPARATORS.split(text))))};"


def _name(path: str) -> str:
    return path.rpartition("/")[2]
