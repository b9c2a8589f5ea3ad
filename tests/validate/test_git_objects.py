"""The leak check reads git's objects itself. Git is the judge of what they hold."""

import zlib

import pytest

from orchestrate_scorers.workspace import File
from orchestrator._validate.git_objects import git_objects, linked_folders
from orchestrator._validate.validate import validate
from tests.support.git_history import commit, git
from tests.support.shell_packs import BROKEN, FIXED, repair_task, write_shell_pack


def files_in(folder):
    return {str(p): File(p.read_bytes()) for p in folder.rglob("*") if p.is_file()}


def history(folder, *options):
    """Versions that differ little, so that git stores chains of deltas, and a stash."""
    git(folder, "init", *options)
    lines = [f"This is the line {n}.\n" for n in range(8000)]
    for n in range(4):
        lines[7000 + 300 * n] = f"version {n}\n"
        commit(folder, f"Step {n}", {"big.txt": "".join(lines)})
    (folder / "big.txt").write_text("".join(lines) + "stashed\n")
    git(folder, "stash")
    git(folder, "reset", "--hard", "HEAD~2")


def as_git_reads(folder):
    listed = git(folder, "cat-file", "--batch-all-objects", "--batch-check").decode().splitlines()
    return {git(folder, "cat-file", kind, name) for name, kind, _ in map(str.split, listed)}


@pytest.mark.parametrize("names", ["sha1", "sha256"])
def test_loose_packed_and_deltified_objects_are_read_as_git_reads_them(tmp_path, names):
    history(tmp_path, f"--object-format={names}")
    expected = as_git_reads(tmp_path)
    assert set(git_objects(files_in(tmp_path))) == expected
    for by_offset in ("true", "false"):
        git(tmp_path, "-c", f"repack.useDeltaBaseOffset={by_offset}", "repack", "-adfk")
        [index] = tmp_path.glob(".git/objects/pack/*.idx")
        assert b"chain length" in git(tmp_path, "verify-pack", "-v", str(index))
        pack = {"renamed": File(index.with_suffix(".pack").read_bytes())}
        assert set(git_objects(pack)) == expected


def test_a_thin_bundle_is_read_with_its_base_or_without(tmp_path):
    history(tmp_path)
    git(tmp_path, "branch", "later", "HEAD@{1}")
    git(tmp_path, "bundle", "create", "later.bundle", "HEAD..later")
    bundle = {"later.bundle": File((tmp_path / "later.bundle").read_bytes())}
    newest = git(tmp_path, "show", "later:big.txt")
    assert newest not in git_objects(bundle)
    assert any(b"version 3" in data for data in git_objects(bundle))
    git(tmp_path, "clone", "--no-local", "--single-branch", ".", "earlier")
    assert newest in git_objects({**bundle, **files_in(tmp_path / "earlier")})


def test_damaged_objects_spoil_no_others(tmp_path):
    history(tmp_path)
    git(tmp_path, "gc")
    pack = next(tmp_path.glob(".git/objects/pack/*.pack")).read_bytes()
    sound = {"objects/ab/" + "c" * 38: File(zlib.compress(b"blob 5\0sound"))}
    for at in [*range(8, 200, 7), len(pack) // 2]:
        for damaged in (pack[:at], pack[:at] + b"\xff" + pack[at + 1 :]):
            assert b"sound" in git_objects({"p": File(damaged), **sound})


def test_linked_folders_are_relative_to_the_workspace():
    files = {
        "a/.git": File(b"gitdir: /srv/main/.git/worktrees/a\n"),
        "b/.git": File(b"../store", link=True),
        "c/.git/objects/info/alternates": File(b"# comment\n../../../d/objects\n"),
    }
    assert linked_folders(files) == ["/srv/main/.git", "d/objects", "store"]


def test_validate_finds_a_packed_fix_in_an_image_with_no_git(tmp_path):
    pack, repo = tmp_path / "pack", tmp_path / "pack/repo"
    repo.mkdir(parents=True)
    git(repo, "init", "--template=")
    for text in (BROKEN, FIXED):
        commit(repo, "A step", {"calc.py": text})
    git(repo, "gc")
    git(repo, "reset", "--hard", "HEAD~")
    (repo / ".git").rename(repo / "dotgit")
    setups = {
        "moved": "mv dotgit .git",
        "linked": "mv dotgit /tmp/store; echo 'gitdir: /tmp/store' > .git",
        "removed": "rm -r dotgit",
    }
    tasks = [repair_task(n, workspace={"folder": "repo", "setup": s}) for n, s in setups.items()]
    audit = validate(str(write_shell_pack(pack, tasks, shell={"tools": ["write_file"]})))
    leak = "The reference's fix is in the repository's git objects."
    assert [(f.task_id, f.message) for f in audit.findings] == [("moved", leak), ("linked", leak)]
