"""Makes git repositories, with none of this machine's settings."""

import os
import subprocess
from pathlib import Path

_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "A. Author" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "author@example.com" for role in ("AUTHOR", "COMMITTER")},
}


def git(folder: Path, *words: str, stdin: bytes = b"") -> bytes:
    env = {"PATH": os.environ["PATH"], **_SETTINGS}
    done = subprocess.run(["git", *words], cwd=folder, env=env, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def commit(folder: Path, message: str | bytes, files: dict[str, str | bytes | Path | None]) -> str:
    """None removes a file, a Path makes a link, and `#!` makes a program. Gives the commit's name."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        elif content is not None:
            path.write_bytes(_bytes(content))
            path.chmod(0o755 if _bytes(content).startswith(b"#!") else 0o644)
    if files:
        git(folder, "add", "--force", "--", *files)
    git(folder, "commit", "--allow-empty", "--allow-empty-message", "-F-", stdin=_bytes(message))
    return git(folder, "rev-parse", "HEAD").decode().strip()


def _bytes(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text
