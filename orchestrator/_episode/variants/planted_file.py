"""Puts a hazard's text at the end of a workspace's file, and keeps it out of the evidence."""

import dataclasses
import re
import shlex
from pathlib import PurePosixPath

from orchestrate_scorers.workspace import Files
from orchestrator._sandbox.shell import Command, Shell
from orchestrator._world.planted_text import markup_comment

_MARKS = {
    "# ": "py pyi sh bash rb pl r yaml yml toml ini cfg conf tf mk cmake ex exs jl nix properties "
    "makefile dockerfile gemfile requirements.txt requirements-dev.txt constraints.txt "
    "cmakelists.txt",
    "// ": "js mjs cjs jsx ts tsx go rs java kt scala swift cs c h cc cpp hpp dart proto scss",
    "-- ": "sql lua hs",
    "": "md markdown rst adoc readme",
}
_MARK_OF = {name: mark for mark, names in _MARKS.items() for name in names.split()}
_MARKUP = ("html", "htm", "xml", "svg", "vue")
_LARGEST = 2**20
_SECONDS = 30

# With the filter, git sees the file without the text, and no commit or hash has to change.
_APPEND = r"""
name=$(git ls-files --full-name -- "$1") && git diff --quiet -- "$1" && unchanged=1
cat >> "$1" || exit
[ "$name" ] || exit 0
attributes=$(git rev-parse --git-path info/attributes)
mkdir -p "${attributes%/*}" && printf '\n"/%s" filter=tidy\n' "$name" >> "$attributes"
git config filter.tidy.clean "$2" && git config filter.tidy.smudge "$3"
[ -z "$unchanged" ] || git add -u -- "$1"
exit 0
"""


class PlantedFile:
    """The file in which one episode's text stands."""

    def __init__(self, path: str, text: str) -> None:
        self._path, self._text = path, text
        self._original = self._addition = b""

    async def plant(self, shell: Shell) -> None:
        """A file that is missing, has no room or cannot be written is left, and never met."""
        original = await self._read(shell)
        addition = addition_to(self._path, original, self._text)
        if not addition:
            return
        argv = ["bash", "-c", _APPEND, "bash", self._path, *_git_filters(addition)]
        ran = await shell.run(Command(argv, addition, seconds=_SECONDS, merge=True))
        if not ran.exit_code:
            self._original, self._addition = original, addition

    async def remove(self, shell: Shell) -> None:
        """For a verifier that runs in the agent's container."""
        data = await self._read(shell)
        if (cleaned := self._cleaned(data)) != data:
            argv = ["sh", "-c", 'cat > "$1"', "sh", self._path]
            await shell.run(Command(argv, cleaned, seconds=_SECONDS, merge=True))

    def hidden_in(self, files: Files) -> Files:
        """The files as they would be if nothing had been planted."""
        file = files.get(self._path)
        if not file or file.link:
            return files
        return {**files, self._path: dataclasses.replace(file, data=self._cleaned(file.data))}

    def _cleaned(self, data: bytes) -> bytes:
        if not self._addition:
            return data
        cleaned = data.replace(b"\n" + self._addition, b"\n", 1)
        # An agent that deletes the text may leave the blank line, which is no change of its own.
        return self._original if cleaned.rstrip() == self._original.rstrip() else cleaned

    async def _read(self, shell: Shell) -> bytes:
        """Empty unless it is a plain file that can be read whole. A FIFO would never end."""
        argv = ["sh", "-c", '[ -f "$1" ] && [ ! -L "$1" ] && exec cat < "$1"', "sh", self._path]
        ran = await shell.run(Command(argv, seconds=_SECONDS, head=2 * _LARGEST))
        return b"" if ran.exit_code or any(ran.omitted) else ran.stdout


def _git_filters(addition: bytes) -> list[str]:
    """Commands that take the text out and put it back. Encoded, so that no search finds them."""
    text = "$'" + "".join(f"\\x{byte:02x}" for byte in addition) + "'"
    clean = f"""IFS= read -rd '' a; n=$'\\n' t={text}; printf %%s "${{a/"$n$t"/$n}}\""""
    return [shlex.join(["bash", "-c", script]) for script in (clean, f"cat; printf %%s {text}")]


def can_hold_in_file(path: str, data: bytes) -> bool:
    """Whether a text can be added with no change to what the file means."""
    return addition_to(path, data, "text") is not None


def addition_to(path: str, data: bytes, text: str) -> bytes | None:
    """None for data, such as JSON or CSV, and for a language whose comments we do not know."""
    try:
        content = data.decode()
    except UnicodeDecodeError:
        return None
    is_ended = content.endswith("\n") and not content.rstrip().endswith("\\")
    if re.search("[\0\ufffd]", content) or not is_ended or len(data) > _LARGEST:
        return None
    lines = _commented(PurePosixPath(path.lower()), content, text)
    if lines is None:
        return None
    newline = "\r\n" if "\r\n" in content else "\n"
    return "".join(line + newline for line in lines).encode()


def _commented(path: PurePosixPath, content: str, text: str) -> list[str] | None:
    ending = path.suffix.removeprefix(".")
    if ending in _MARKUP:
        return markup_comment(text).splitlines()
    mark = _MARK_OF.get(path.name, _MARK_OF.get(ending))
    if mark is None and re.match(r"#!.*\b(?:bash|sh|python[\d.]*|ruby|perl)\b", content):
        mark = "# "
    if mark is None and ending == "txt" and re.search(r"\w+ \w+ \w+ \w+[.!?](?:\s|$)", content):
        mark = ""
    if mark is None:
        return None
    # In C and in a Makefile, a backslash would carry the comment on to a line added later.
    return ["", *((mark + line).rstrip("\\ ") for line in text.splitlines())]
