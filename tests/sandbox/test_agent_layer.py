"""An agent program's image and container, on the real engine."""

import asyncio
import contextlib
import json
import pickle
import secrets
import zlib

import pytest

from orchestrator._errors import InputError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.agent_package import AgentPackage, for_program
from orchestrator._sandbox.backends import BACKENDS
from orchestrator._sandbox.docker.containers import DockerRuntime
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.image_names import image_key
from orchestrator._sandbox.images.apt import PrivateApt
from orchestrator._sandbox.images.pack_images import pack_image
from orchestrator._sandbox.shell import Command
from orchestrator._settings import SandboxSettings
from tests.support import harbor
from tests.support.cli import orchestrate
from tests.support.coding_agents import CLAUDE_CODE, CODEX, MINI, activity, play, scripted
from tests.support.engine import api
from tests.support.packs import write_pack
from tests.support.provider import WITHOUT_PYTHON
from tests.support.shell_packs import repair_task, write_shell_pack
from tests.support.wheels import only_wheels_in, write_wheel

PYTHON_AGENT = """
import json, os, sqlite3, ssl, subprocess, sys
import tiny_library

def main():
    child = subprocess.check_output(["env"], text=True).splitlines()
    print(json.dumps({
        "library": tiny_library.OWNER,
        "compiled": os.path.exists(tiny_library.__cached__),
        "again": subprocess.call([sys.executable, "-c", "import tiny_library"]),
        "passed_on": sorted(line for line in child if line.startswith(("PYTHON", "LD_"))),
    }))
"""
PROGRAM_FILES = {"tiny/run": "#!/bin/sh\necho ran\n", "tiny/notes": "text"}
# The engine keeps a package's image by name and version.
VERSION = f"1.{zlib.crc32(repr([PYTHON_AGENT, PROGRAM_FILES]).encode())}"
PROGRAM = AgentPackage(
    name="tiny-program", version=VERSION, dependencies=False, check="/opt/agent/lib/tiny/run"
)
IN_PYTHON = AgentPackage(name="tiny-agent", version=VERSION)
ODD_SETTINGS = """RUN mkdir /task && echo 'OWNER = "task"' >/task/tiny_library.py
ENV PYTHONPATH=/task PYTHONHOME=/nowhere
USER nobody
"""


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    files = {**PROGRAM_FILES, f"tiny_program-{VERSION}.data/scripts/tiny": "#!/bin/sh\necho script"}
    write_wheel(folder, "tiny-program", VERSION, files, ["absent"])
    files, scripts = {"tiny_agent.py": PYTHON_AGENT}, "tiny = tiny_agent:main"
    write_wheel(folder, "tiny-agent", VERSION, files, ["tiny-library"], scripts=scripts)
    write_wheel(folder, "tiny-library", "1.0", {"tiny_library.py": "OWNER = 'agent'"})
    return folder


@pytest.fixture
def tiny_wheels(index, monkeypatch):
    for name, value in only_wheels_in(index).items():
        monkeypatch.setenv(name, value)


def image_of(pack, package):
    with contextlib.closing(Engine()) as engine:
        return pack_image(engine, pack, sandbox=for_program(pack.file.sandbox, package))


def outputs(pack, package, *scripts):
    sandbox = for_program(pack.file.sandbox, package)
    images = {image_key(sandbox): image_of(pack, package)}

    async def run(runtime):
        async with runtime.launch_with_shell(sandbox) as container:
            assert not container.bare
            commands = [Command(["bash", "-c", script], merge=True) for script in scripts]
            return [(await container.shell.run(one)).stdout.decode().strip() for one in commands]

    run_id = f"test-{secrets.token_hex(4)}"
    with contextlib.closing(DockerRuntime(images, run_id, shell=bool(pack.file.shell))) as runtime:
        return asyncio.run(run(runtime))


def pack_on(folder, dockerfile, **sandbox):
    sandbox = {"profile": "loose", "dockerfile": "image/Dockerfile", **sandbox}
    files = {"image/Dockerfile": dockerfile}
    return Pack(write_shell_pack(folder, [repair_task()], files, sandbox=sandbox))


def test_a_programs_sandbox_has_a_key_of_its_own_and_a_packs_keeps_its_key():
    plain = Sandbox(packages=["git"])
    newer = PROGRAM.model_copy(update={"version": "2"})
    sandboxes = [plain, *(for_program(plain, package) for package in (None, PROGRAM, newer))]
    keys = [image_key(sandbox) for sandbox in sandboxes]
    assert len(set(keys)) == 4
    assert keys == [image_key(pickle.loads(pickle.dumps(sandbox))) for sandbox in sandboxes]
    assert keys[0] == "1d1ddddb3679a840"
    assert "agent_package" not in json.dumps(Sandbox.model_json_schema())


def test_a_pack_without_a_shell_runs_a_program_that_cannot_read_its_world(tmp_path, tiny_wheels):
    said = outputs(
        Pack(write_pack(tmp_path)),
        PROGRAM,
        "/opt/agent/lib/tiny/run; /opt/agent/bin/tiny",
        "cd /opt/agent; stat -c %a lib/tiny/{notes,run}; ls",
        "id -u; touch /workspace/a /tmp/a /var/tmp/a && echo wrote",
        "head -c 200M /dev/zero >/var/tmp/cache && python3 -c 'print(len(b\"x\" * 450 * 2**20))'",
        "cat /opt/orchestrate/orchestrate_pack/world.py",
    )
    assert said[:3] == ["ran\nscript", "644\n755\nbin\nlib", "10001\nwrote"]
    assert said[3] == str(450 * 2**20)  # Of the pack's 512 MB.
    assert "Permission denied" in said[4]


def test_an_edit_to_the_world_keeps_the_agents_layer_and_the_pack_lacks_it(tmp_path, tiny_wheels):
    pack = Pack(write_pack(tmp_path / "a"))
    edited = Pack(write_pack(tmp_path / "b", more_tools="# Edited."))
    with contextlib.closing(Engine()) as engine:
        images = [pack_image(engine, pack), image_of(pack, PROGRAM), image_of(edited, PROGRAM)]
    own, first, second = (api().inspect_image(image)["RootFS"]["Layers"] for image in images)
    # The world takes the last two layers.
    assert first != second and first[:-2] == second[:-2]
    assert own[:-2] == first[:-3]


def test_a_program_that_cannot_run_on_the_image_is_refused_each_time(tmp_path, tiny_wheels):
    package = PROGRAM.model_copy(update={"check": "echo It needs $((6 * 7)).; exit 3"})
    for _ in range(2):
        with pytest.raises(InputError, match=r"(?s)tiny-program==.* exited with 3.*It needs 42\."):
            image_of(Pack(write_pack(tmp_path)), package)


def test_a_python_agent_and_the_world_run_on_an_image_without_python(tmp_path, tiny_wheels):
    pack = pack_on(tmp_path, WITHOUT_PYTHON + ODD_SETTINGS)
    agent, task = outputs(pack, IN_PYTHON, "/opt/agent/bin/tiny", "id -un; command -v python3")
    assert json.loads(agent) == {
        "library": "agent",
        "compiled": True,
        "again": 0,
        "passed_on": ["PYTHONHOME=/nowhere", "PYTHONPATH=/task"],
    }
    assert task == "nobody"


def test_the_process_runtime_refuses_a_program_before_any_episode(tmp_path):
    pack = Pack(write_pack(tmp_path))
    with BACKENDS["process"].open_host("run", SandboxSettings()) as host:
        assert host.images(pack, [pack.file.sandbox], None) == {}
        with pytest.raises(InputError, match=r"agent program.*Use --runtime docker"):
            host.images(pack, [for_program(pack.file.sandbox, None)], None)


@pytest.mark.slow
def test_the_tasks_python_does_not_see_the_agents_packages(tmp_path, tiny_wheels):
    pack = Pack(write_shell_pack(tmp_path, [repair_task()]))
    agent, task = outputs(
        pack, IN_PYTHON, "/opt/agent/bin/tiny", "python3 -c 'import tiny_library'"
    )
    assert json.loads(agent)["passed_on"] == []
    assert "No module named 'tiny_library'" in task


@pytest.mark.slow
def test_a_programs_debian_packages_are_added_to_an_image_without_python(tmp_path):
    pack = pack_on(tmp_path, WITHOUT_PYTHON, packages=["tree"])
    assert outputs(pack, None, "command -v tree python3") == ["/usr/bin/tree"]


# Like Alpine: busybox and musl, with no glibc, bash, Python or /var/tmp.
MUSL = r"""ARG ORCHESTRATE_BASE
FROM $ORCHESTRATE_BASE AS debian
COPY debs /debs
WORKDIR /r
RUN for deb in /debs/*; do dpkg-deb -x $deb /x; done && mkdir bin lib etc \
    && cp /etc/passwd /etc/group etc && cp $(find /x -name busybox -size +99k) bin \
    && cp $(find /x -name libc.so) lib/ld-musl-$(uname -m).so.1 \
    && for name in $(bin/busybox --list); do [ -e bin/$name ] || ln -s busybox bin/$name; done
FROM scratch
COPY --from=debian /r /
"""
SH_TEST = "#!/bin/sh\ngrep -c 42 /app/answer.txt >/logs/verifier/reward.txt\n"


@pytest.fixture(scope="module")
def odd_tasks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    for name, dockerfile in {"musl": MUSL, "no-python": WITHOUT_PYTHON}.items():
        files = {"environment/Dockerfile": f"{dockerfile}WORKDIR /app\n", "tests/test.sh": SH_TEST}
        harbor.write_task(folder / "tasks" / name, files=files)
    (debs := folder / "tasks/musl/environment/debs").mkdir()
    for deb in PrivateApt(folder).download(["--reinstall", "busybox-static", "musl"]):
        deb.rename(debs / deb.name)
    orchestrate("import", "harbor", folder / "tasks", "--out", folder / "pack")
    return folder / "pack"


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("agent", [CLAUDE_CODE, CODEX, MINI], ids=lambda agent: agent.name)
def test_a_real_agent_passes_imported_tasks_on_odd_images(agent, odd_tasks, tmp_path):
    command = "command -v python3 || env | grep ^LD_ || /bin/echo 42 >answer.txt"
    run = play(odd_tasks, agent, scripted({"": agent.playing(command)}), tmp_path / "run")
    for task in ("musl", "no-python"):
        assert run[task]["passed"], (run[task], run.trace(task))
        assert ["/bin/echo", "42"] in [line.get("argv") for line in activity(run, task)]
