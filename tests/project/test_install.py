"""The command works once installed, far from the checkout."""

import json
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support.cli import REPO, environment

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation"]


def from_wheel(folder):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, REPO], check=True)
    return next(folder.glob("*.whl"))


def from_git(folder):
    if not (REPO / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{REPO.as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, pytest.param(from_git, marks=pytest.mark.slow)])
def test_the_readme_command_works_after_an_install(tmp_path, source):
    home = tmp_path / "venv"
    venv.create(home)
    # The dependencies are borrowed. A path named in a .pth file brings no editable install along.
    [site] = home.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    install = [
        home / "bin/python",
        "-m",
        "pip",
        "--quiet",
        "install",
        *OFFLINE,
        "--ignore-installed",
    ]
    subprocess.run([*install, source(tmp_path)], check=True, cwd=tmp_path)

    work = tmp_path / "my work"
    (work / "tasks").mkdir(parents=True)
    for own in ("scorers.py", "tasks/__init__.py", "orchestrator.py"):
        (work / own).write_text("raise SystemExit('a file of the user was imported')")
    command = [home / "bin/orchestrate", "eval", "tasks/intake", "--parallel", "32", "--limit", "3"]
    done = subprocess.run([*command, "--json"], cwd=work, env=environment(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert json.loads(done.stdout)["passed"] == 3
    assert (site / "orchestrator/py.typed").exists()
    assert (site / "orchestrator/_eval/sweep/hazard_set.yaml").exists()
    assert (site / "orchestrate_scorers/py.typed").exists()
    assert (site / "orchestrator/_bundled/tasks/intake/pack.yaml").exists()
