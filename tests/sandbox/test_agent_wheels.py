"""Fetching an agent's package on the host, with the real pip."""

import io
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import structlog

from orchestrator._errors import EngineError, InputError
from orchestrator._files.cache import clear
from orchestrator._sandbox.agent_package import AgentPackage
from orchestrator._sandbox.images.agent_wheels import CACHE, Platform, cached_wheels
from orchestrator._sandbox.images.wheel_archive import write_wheels
from tests.support.wheels import only_wheels_in, write_wheel

INTEL, ARM = Platform("x86_64"), Platform("aarch64")


@pytest.fixture
def index(tmp_path, monkeypatch):
    for name, value in only_wheels_in(tmp_path).items():
        monkeypatch.setenv(name, value)
    write_wheel(tmp_path, "tool", "1.0", {}, ["absent"], "py3-none-manylinux_2_17_aarch64")
    return tmp_path


def fetch(platform, name="tool", version="1.0"):
    with cached_wheels(AgentPackage(name=name, version=version), platform) as wheels:
        return wheels


def test_two_runs_fetch_once_for_the_images_machine_and_later_ones_need_no_index(index):
    cache = index / "cache/orchestrate/agents"
    interrupted = cache / "tool-1.0-aarch64-alone.partial-x"
    interrupted.mkdir(parents=True)
    (interrupted / "tool-1.0-py3-none-any.whl").write_text("half")
    with structlog.testing.capture_logs() as logs, ThreadPoolExecutor() as pool:
        first, second = pool.map(fetch, [ARM, ARM])
        next(index.glob("*.whl")).unlink()
        assert first == second == fetch(ARM)
    assert [wheel.name for wheel in first] == ["tool-1.0-py3-none-manylinux_2_17_aarch64.whl"]
    assert [line["package"] for line in logs] == ["tool==1.0"]
    assert not interrupted.exists()
    clear(CACHE)
    assert not list(cache.rglob("*.whl"))


def test_a_dependency_that_only_the_images_python_needs_is_fetched(index):
    there = "3.10"
    assert sys.version_info[:2] != (3, 10)
    write_wheel(index, "main", "1.0", {}, ["middle[more]", "unused; extra == 'dev'"])
    write_wheel(
        index, "middle", "1.0", {}, [f"old; python_version == '{there}' and extra == 'more'"]
    )
    write_wheel(index, "old", "1.0", {})
    wheels = fetch(Platform("x86_64", there), "main")
    assert [wheel.name.partition("-")[0] for wheel in wheels] == ["main", "middle", "old"]


@pytest.mark.parametrize(
    ("platform", "version", "said"),
    [
        (ARM, "9.9", "tool has no version 9.9 for Linux on aarch64.* such as: 1.0"),
        (INTEL, "1.0", "no wheel of tool for Linux on x86_64"),
        (Platform("aarch64", "3.11"), "1.0", "(?s)with Python 3.11.*must have wheels.*absent"),
    ],
)
def test_what_cannot_be_had_is_named(index, platform, version, said):
    with pytest.raises(InputError, match=said):
        fetch(platform, version=version)
    assert not [path for path in (index / "cache/orchestrate/agents").iterdir() if path.is_dir()]


def test_an_index_that_does_not_answer_is_not_taken_for_a_wrong_name(index, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/simple")
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "")
        monkeypatch.setenv("PIP_RETRIES", "1")
        with pytest.raises(EngineError, match=r"cannot reach its index.*PIP_FIND_LINKS"):
            fetch(INTEL)


def test_a_damaged_wheel_leaves_the_cache(index):
    (wheel,) = fetch(ARM)
    wheel.write_bytes(wheel.read_bytes()[:100])
    package = AgentPackage(name="tool", version="1.0")
    with pytest.raises(EngineError, match="Run again"), cached_wheels(package, ARM) as wheels:
        write_wheels(wheels, io.BytesIO(), python=False)
    assert not wheel.parent.exists()


def test_a_wheel_cannot_write_outside_the_agents_folder(tmp_path):
    write_wheel(tmp_path, "tool", "1.0", {"../../etc/passwd": ""})
    with pytest.raises(InputError, match="outside its folder"):
        write_wheels(list(tmp_path.iterdir()), io.BytesIO(), python=False)


def test_a_dependency_that_only_the_host_would_need_is_not_asked_for(index):
    host = "{}.{}".format(*sys.version_info)
    needs = [f"part>=2; python_version == '{host}'", "part<2; python_version == '3.10'"]
    write_wheel(index, "main", "1.0", {}, [*needs, "absent; platform_machine != 's390x'"])
    write_wheel(index, "part", "1.0", {})
    write_wheel(index, "part", "2.0", {})
    wheels = fetch(Platform("s390x", "3.10"), "main")
    assert [wheel.name.split("-")[:2] for wheel in wheels] == [["main", "1.0"], ["part", "1.0"]]
