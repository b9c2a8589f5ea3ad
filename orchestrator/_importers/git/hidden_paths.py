"""Which of a repository's files are its tests, or decide how they are run."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from pathspec import GitIgnoreSpec

from orchestrate_scorers.workspace import Files
from orchestrator._errors import InputError

from .pack_files.run_tests import matches

_TESTS = """
    test tests __tests__ __snapshots__ testdata /testing /spec /t /fixtures /test*.py /test.* /test-*
    tests.* test_* *_test.* *_tests.* *.test.* *.spec.* *_spec.rb *Test.java *.bats
    run_tests* run-tests* runtests*
"""
# What a test runner loads by itself, or would load in place of its own modules.
_SETTINGS = """
    conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini setup.cfg pyproject.toml
    noxfile.py sitecustomize* usercustomize* *.pth *.dist-info *.egg-info
    /pytest.py /pytest /_pytest /unittest.py /unittest
"""
_SETTINGS_OF = {
    "make": "Makefile makefile GNUmakefile *.mk",
    "npm|npx|yarn|pnpm|jest|mocha|vitest": "package.json .npmrc .mocharc* jest.config.* vite*.config.*",
    "cargo": "Cargo.toml .cargo",
    "rake|rspec": "Rakefile .rspec",
}
_INTERPRETER = re.compile(r"(ba|da|z)?sh|source|\.|exec|python[\d.]*|node|perl|ruby|php|lua|make")
_NAMED_AS_TEST = re.compile(r"test|check|spec|verify", re.IGNORECASE)
# Narrower, since a command's arguments also name the code under test.
_ARGUMENT_NAMED_AS_TEST = re.compile(r"(^|/)(checks?|specs?|verify|expected|golden)([_./-]|$)")

Rules = list[tuple[str, bool]]
"""Regular expressions, each with whether it includes a path. The last that matches decides."""


def require_patterns(patterns: Sequence[str]) -> None:
    for pattern in patterns:
        try:
            GitIgnoreSpec.from_lines([pattern])
        except (ValueError, re.error):
            raise InputError(
                f"--test-path {pattern!r}: write it as a line of .gitignore."
            ) from None


def runs(program: str, text: str) -> bool:
    return bool(re.search(rf"(?<![\w.-])({program})(?![\w.-])", text))


def runner_text(command: str, files: Files) -> str:
    """The command, and the scripts that it is seen to run."""
    return "\n".join([command, *(files[path].text for path in _runner_files(command, files))])


def hidden_rules(command: str, before: Files, files: Files, users_own: Sequence[str]) -> Rules:
    text = runner_text(command, files)
    patterns = [*_TESTS.split(), *_SETTINGS.split()]
    for program, settings in _SETTINGS_OF.items():
        if runs(program, text):
            patterns += settings.split()
    # A file of a target's name would leave make with nothing to do.
    targets = [word for word in re.findall(r"\bmake +(\w[\w-]*)", command) if word not in files]
    named = {*_runner_files(command, before), *_runner_files(command, files), *targets}
    named |= _test_arguments(command, {**before, **files})
    exact = [(f"{re.escape(path)}$", True) for path in sorted(named)]
    return [*_rules(patterns), *exact, *_rules(users_own)]


def hidden(files: Files, rules: Rules) -> Files:
    return {path: file for path, file in files.items() if matches(rules, path)}


def _rules(patterns: Sequence[str]) -> Rules:
    parsed = GitIgnoreSpec.from_lines(patterns).patterns
    return [(one.regex.pattern, bool(one.include)) for one in parsed if one.regex]


def _test_arguments(command: str, files: Files) -> set[str]:
    """The files of tests or answers that the command names, by path, folder or module."""
    words = {posixpath.normpath(word) for word in re.findall(r"[\w./-]+", command)}
    names = words | {word.replace(".", "/") for word in words}
    return {
        path
        for name in filter(_ARGUMENT_NAMED_AS_TEST.search, names)
        for path in files
        if path in (name, f"{name}.py") or path.startswith(f"{name}/")
    }


def _runner_files(command: str, files: Files) -> list[str]:
    found = [path for path in _run_by(command) if path in files]
    if runs("make", command):
        found += [path for path in ("GNUmakefile", "makefile", "Makefile") if path in files]
    if runs("npm|yarn|pnpm", command) and "package.json" in files:
        found.append("package.json")
    for path in found:
        # A script also runs the program under test, which only its name tells from a test.
        found += [
            named
            for named in dict.fromkeys(_run_by(files[path].text))
            if named in files and named not in found and _NAMED_AS_TEST.search(named)
        ]
    return found


def _run_by(script: str) -> Iterator[str]:
    """The words that stand where a program or an interpreter's script would."""
    folder = ""
    for line in re.split(r"[\n;&|]+", script):
        words = [word.strip("\"'@(),") for word in line.split()]
        words = [word for word in words if word and "=" not in word and word[0] != "-"]
        if len(words) == 2 and words[0] == "cd":
            folder = words[1]
        for before, word in zip(["exec", *words], words, strict=False):
            if _INTERPRETER.fullmatch(posixpath.basename(before)) or before.startswith("$"):
                yield posixpath.normpath(word)
                yield posixpath.normpath(posixpath.join(folder, word))
