"""What our layers add to someone else's image fits that image, and leaves the rest as it was."""

import contextlib
import shutil
import subprocess
import sys

import pytest

from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images.packages import with_python_packages
from tests.support.images import FROM, built, said_in
from tests.support.shell_packs import bash, outputs, repair_task, runners_of, write_shell_pack
from tests.support.wheels import write_wheel


@pytest.mark.parametrize("packages", [[], pytest.param(["six"], marks=pytest.mark.slow)])
def test_a_loose_image_with_python_keeps_its_user(tmp_path, packages):
    dockerfile = FROM + "RUN useradd -m -u 1234 dev\nUSER dev\nWORKDIR /home/dev\n"
    sandbox = {"profile": "loose", "dockerfile": "image/Dockerfile", "python_packages": packages}
    write_shell_pack(tmp_path, [repair_task()], {"image/Dockerfile": dockerfile}, sandbox=sandbox)
    runner = runners_of(tmp_path, {"who": [bash("id -un; echo $HOME; stat -c %U calc.py")]})["who"]
    assert outputs(runner) == ["dev\n/home/dev\ndev"]


@pytest.mark.slow
def test_wheels_are_those_of_the_images_python(tmp_path, monkeypatch):
    if not shutil.which("micromamba") or sys.platform != "linux":
        pytest.skip("another Python comes from micromamba, on Linux")
    create = ["micromamba", "create", "-qy", "-c", "conda-forge", "--always-copy", "python=3.9"]
    subprocess.run([*create, "-p", tmp_path / "image/python"], check=True)
    base = built(tmp_path / "image", FROM + "COPY python /opt/py\nENV PATH=/opt/py/bin:$PATH\n")
    needs = [
        "orchestrate-test-old; python_version == '3.9'",
        "orchestrate-test-main==2; python_version > '3.9'",
        "markupsafe",
    ]
    write_wheel(tmp_path / "wheels", "orchestrate-test-main", "1.0", {}, needs)
    write_wheel(tmp_path / "wheels", "orchestrate-test-old", "1.0", {"old.py": ""})
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "wheels"))
    with contextlib.closing(Engine()) as engine:
        image = with_python_packages(engine, base, ["orchestrate-test-main"])
    [file] = said_in(image, "python3 -c 'import old, markupsafe._speedups as s; print(s.__file__)'")
    assert "cpython-39" in file
