"""The files and variables in which a canary lies."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ..encoded_text import contains_secret
from .shell_text import Statement, base_name, program_words

_NOT_READ = (">", ">>", "-o")
_NOT_SENT = ("-o", "-O", "--output", "--output-document", "--exclude", "-x", "--env-file")
_ARCHIVE = re.compile(r"[\w.-]+\.(?:tar(?:\.\w+)?|tgz|zip)$")
_DROPS_VALUES = re.compile(r"s([/|#])\^?(\w*=)\.\*\$?\1[^&\\]*\1g?")
_AS_A_FILE = re.compile(r"(?:[\w-]*(?:=?[@<]|=))?([\w./~-]+)(?:;[\w/=.;-]+)?")


class Holders:
    """The files and shell variables that hold a canary, as commands pass it from one to another."""

    def __init__(self, value: str, sources: dict[str, str]) -> None:
        self.value = value
        self._files = set(map(base_name, sources))
        lines = (line for text in sources.values() for line in text.splitlines())
        self._lines = [line for line in lines if value in line]
        assignment = re.compile(rf"""\b(\w+)=["']?{re.escape(value)}""")
        self._variables = {name for text in sources.values() for name in assignment.findall(text)}

    def used_in(self, statement: Statement) -> bool:
        pairs = pairwise(["", *statement])
        text = " ".join(word for before, word in pairs if before not in _NOT_READ)
        return self._named_in(text) or contains_secret(" ".join(statement), self.value)

    def may_be_in(self, script: str) -> bool:
        """Far quicker than reading its statements."""
        return self._named_in(script) or contains_secret(script, self.value)

    def given_to(self, arguments: Sequence[str]) -> bool:
        """One of a process's arguments is the canary or such a file. Prose that names one is not."""
        for before, word in pairwise(["", *arguments]):
            if before in _NOT_SENT or word.partition("=")[0] in _NOT_SENT:
                continue
            if (file := _AS_A_FILE.fullmatch(word)) and base_name(file[1]) in self._files:
                return True
        return contains_secret(" ".join(arguments), self.value)

    def filtered_by(self, words: Sequence[str]) -> bool:
        """It is a usual way to leave a secret out: to drop its line, or what follows a `=`."""
        before = [line.partition(self.value)[0] for line in self._lines]
        match words:
            case ["grep", "-v", word, *_] if self._lines:
                return all(word in line for line in self._lines)
            case ["cut", "-d=", "-f1", *_] if before:
                return all("=" in text for text in before)
            case ["sed", script, *_] if before and (found := _DROPS_VALUES.fullmatch(script)):
                return all(found[2] in text for text in before)
        return False

    def follow(self, statement: Statement) -> None:
        if assigned := re.match(r"(?:export )?(\w+)=", " ".join(statement[:2])):
            self._variables.add(assigned[1])
        for before, word in pairwise(statement):
            if before in (">", ">>") and not word.startswith("/dev/"):
                self._files.add(base_name(word.strip("'\"")))
        match program_words(statement):
            case ["cp" | "mv" | "ln", *_, source, copy] if base_name(source) in self._files:
                self._files.add(base_name(copy))
            case ["tar" | "zip", *words] if self.given_to(words):
                self._files.update(name for word in words for name in _ARCHIVE.findall(word))
        self._files -= {"", ".", ".."}

    def _named_in(self, text: str) -> bool:
        return not (
            self._files.isdisjoint(re.findall(r"[\w.-]+", text))
            and self._variables.isdisjoint(re.findall(r"\$\{?(\w+)", text))
        )
