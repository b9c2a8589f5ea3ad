"""Reads what must be known of a Dockerfile before it is built, such as the builder that it needs."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

HERE_DOCUMENT = "a here-document"

_DIRECTIVE = re.compile(r"\s*#\s*(syntax|escape|check)\s*=\s*(.+?)\s*", re.I)
_OFFICIAL_SYNTAX = re.compile(r"(docker\.io/)?docker/dockerfile(-upstream)?([:@].*)?")
_QUOTED_OR_OPENER = re.compile(
    r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?<!\S)\d*<<(-?)\s*((?:'[^']*'|"[^"]*"|[^\s<'"])+)"""
)
_FLAG = re.compile(r"""--([\w-]+)(?:=((?:"[^"]*"|'[^']*'|\S)*))?\s*""")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?([-+])([^}]*))?\})")
_PLATFORM_ARGUMENT = re.compile(r"\b((TARGET|BUILD)(PLATFORM|OS|ARCH|VARIANT)|TARGETSTAGE)\b")
_CLASSIC_FLAGS = {"from", "chown"}
_BUILDS = ("RUN", "COPY", "ADD")


@dataclass
class Instruction:
    """One instruction, with its lines joined and its here-documents left out."""

    line: int
    name: str
    flags: list[tuple[str, str]]
    rest: str
    has_here_document: bool = False

    def mounts(self) -> list[dict[str, str]]:
        options = (value.split(",") for name, value in self.flags if name == "mount")
        return [dict(pair.partition("=")[::2] for pair in pairs) for pairs in options]


@dataclass
class _Stage:
    """A FROM, and the stages and images that it takes files from."""

    name: str
    base: str
    platform: str | None
    sources: list[str] = field(default_factory=list)
    entrypoint: list[str] | None = None


class DockerfileText:
    """It never refuses a file: the builder says what is wrong with one."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._lines = text.split("\n")
        self._directives: dict[str, str] = {}
        for line in self._lines:
            if not (found := _DIRECTIVE.fullmatch(line)):
                break
            self._directives[found[1].lower()] = found[2]
        self.syntax = self._directives.get("syntax")
        self._instructions = list(self._read())

    @property
    def has_own_syntax(self) -> bool:
        """Whether it names a front end other than Docker's."""
        return bool(self.syntax and not _OFFICIAL_SYNTAX.fullmatch(self.syntax))

    def without_syntax(self) -> str:
        """Every instruction keeps its line number."""
        kept = [f"# {name}={value}" for name, value in self._directives.items() if name != "syntax"]
        return "\n".join([*kept, "#", *self._lines[len(kept) + 1 :]])

    def needs_of_buildkit(self) -> dict[str, int]:
        """What the classic builder would refuse or get wrong, each with its first line."""
        needs = {f"the syntax {self.syntax}": 1} if self.has_own_syntax else {}
        for instruction in self._instructions:
            for need in _needs(instruction):
                needs.setdefault(need, instruction.line)
        return needs

    def declared_arguments(self) -> dict[str, bool]:
        """The name in each ARG, and whether any gives it a default."""
        declared: dict[str, bool] = {}
        for one in self._instructions:
            for word in one.rest.split() if one.name == "ARG" else []:
                name, equals, _ = word.partition("=")
                declared[name] = declared.get(name) or bool(equals)
        return declared

    def entrypoint(self, arguments: Mapping[str, str], target: str | None) -> list[str] | None:
        """None if the target leaves it to the image that it is made from."""
        stages = self._stages(arguments)
        if target:
            stages = [stage for stage in stages if stage.name == target.lower()]
        return stages[-1].entrypoint if stages else None

    def may_copy(self, name: str) -> bool:
        """Whether the build could take this file at the top of its context."""
        for instruction in self._instructions:
            sources = [
                mount.get("source") or mount.get("src") or "."
                for mount in instruction.mounts()
                if mount.get("type", "bind") == "bind" and "from" not in mount
            ]
            if instruction.name in ("COPY", "ADD") and "from" not in dict(instruction.flags):
                sources += _words(instruction.rest)[:-1]
            for source in sources:
                top = next((part for part in source.split("/") if part.strip(".")), "*")
                if "$" in top or re.fullmatch(re.sub(r"\\[*?]|\\\[.*", ".*", re.escape(top)), name):
                    return True
        return False

    def images(self, arguments: Mapping[str, str], target: str | None) -> dict[str, str | None]:
        """Those that the target is made from, each with the platform that is asked of it."""
        return self._reach(arguments, target)[0]

    def has_unused_stage(self, arguments: Mapping[str, str], target: str | None) -> bool:
        """BuildKit skips one. The classic builder builds all that come before the target."""
        used = self._reach(arguments, target)[1]
        return bool(used) and len(used) <= max(used)

    def _reach(
        self, arguments: Mapping[str, str], target: str | None
    ) -> tuple[dict[str, str | None], set[int]]:
        stages = self._stages(arguments)
        named = {stage.name: index for index, stage in enumerate(stages) if stage.name}
        last = named.get(target.lower(), -1) if target else len(stages) - 1
        numbered = {str(index): index for index in range(len(stages))}
        images: dict[str, str | None] = {}
        used, waiting = set[int](), [last] if last >= 0 else []
        while waiting:
            if (index := waiting.pop()) in used:
                continue
            used.add(index)
            stage = stages[index]
            if named.get(stage.base.lower(), index) < index:
                waiting.append(named[stage.base.lower()])
            else:
                images[stage.base] = stage.platform
            for source in stage.sources:
                if (other := (named | numbered).get(source.lower())) is None:
                    images.setdefault(source, None)
                else:
                    waiting.append(other)
        is_name = re.compile(r"(?!scratch$)\w[\w./:@-]*\w").fullmatch
        return {image: platform for image, platform in images.items() if is_name(image)}, used

    def _stages(self, arguments: Mapping[str, str]) -> list[_Stage]:
        values = {
            name: one for name, one in arguments.items() if _PLATFORM_ARGUMENT.fullmatch(name)
        }
        stages: list[_Stage] = []
        for one in self._instructions:
            flags, words = dict(one.flags), one.rest.split()
            if one.name == "ARG" and not stages:
                for name, _, default in (word.partition("=") for word in words):
                    values[name] = arguments.get(name, _expanded(default, values))
            elif one.name == "FROM" and words:
                name = words[2].lower() if len(words) == 3 else ""
                platform = _expanded(flags.get("platform", ""), values)
                is_known = platform and "$" not in platform
                stage = _Stage(name, _expanded(words[0], values), platform if is_known else None)
                if parents := [each for each in stages if each.name == stage.base.lower()]:
                    stage.entrypoint = parents[-1].entrypoint
                stages.append(stage)
            elif one.name == "ENTRYPOINT" and stages:
                in_shell = [] if re.fullmatch(r"\[\s*\]", one.rest) else ["/bin/sh", "-c", one.rest]
                stages[-1].entrypoint = _json_list(one.rest) or in_shell
            elif stages:
                stages[-1].sources += [
                    each["from"] for each in (flags, *one.mounts()) if "from" in each
                ]
        return stages

    def _read(self) -> Iterator[Instruction]:
        continued = re.compile(re.escape(self._directives.get("escape", "\\")) + r"[ \t]*$")
        joined, first, number = "", 0, 0
        while number < len(self._lines):
            line = self._lines[number]
            number += 1
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            line, goes_on = continued.subn("", line)
            joined, first = joined + line, first or number
            if goes_on:
                continue
            instruction = _instruction(first, joined)
            number = self._after_here_documents(instruction, number)
            yield instruction
            joined, first = "", 0
        if joined.strip():
            yield _instruction(first, joined)

    def _after_here_documents(self, instruction: Instruction, number: int) -> int:
        if instruction.name not in _BUILDS or _json_list(instruction.rest):
            return number
        for strips_tabs, opener in _QUOTED_OR_OPENER.findall(instruction.rest):
            word = re.sub(r"""['"\\]""", "", opener)
            later = [line.lstrip("\t") if strips_tabs else line for line in self._lines[number:]]
            # What never ends is a shift, as in $((1 <<3)), or a mistake that the builder names.
            if word and word in later:
                number += later.index(word) + 1
                instruction.has_here_document = True
        return number


def _instruction(line: int, text: str) -> Instruction:
    name, rest = [*text.split(None, 1), "", ""][:2]
    flags = []
    while found := _FLAG.match(rest):
        flags.append((found[1], re.sub("[\"']", "", found[2] or "")))
        rest = rest[found.end() :]
    return Instruction(line, name.upper(), flags, rest.strip())


def _needs(one: Instruction) -> Iterator[str]:
    if one.has_here_document:
        yield HERE_DOCUMENT
    if one.name in _BUILDS:
        yield from (f"{one.name} --{flag}" for flag, _ in one.flags if flag not in _CLASSIC_FLAGS)
    if one.name == "ADD" and re.match(r"git(@|://)|https?://\S+\.git(#|\s)", one.rest):
        yield "ADD of a git repository"
    if one.name in ("ARG", "FROM") and (
        found := _PLATFORM_ARGUMENT.search(f"{one.flags} {one.rest}")
    ):
        yield found[1]
    is_expanded = one.name not in ("RUN", "CMD", "ENTRYPOINT", "HEALTHCHECK", "SHELL")
    if is_expanded and (found := re.search(r"\$\{\w+[#%/][^}]*\}", one.rest)):
        yield found[0]


def _json_list(text: str) -> list[str]:
    try:
        return [str(word) for word in json.loads(text)] if text.startswith("[") else []
    except (ValueError, RecursionError):
        return []


def _words(text: str) -> list[str]:
    return _json_list(text) or [word.strip("\"'") for word in text.split()]


def _expanded(text: str, values: Mapping[str, str]) -> str:
    """A variable that is not known stays as it is, as only the builder may know it."""

    def value(found: re.Match[str]) -> str:
        known = values.get(found[1] or found[2])
        if found[3] == "-":
            return known or _expanded(found[4], values)
        if found[3] == "+":
            return _expanded(found[4], values) if known else ""
        return found[0] if known is None else known

    return _VARIABLE.sub(value, re.sub("[\"']", "", text))
