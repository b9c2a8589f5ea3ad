"""What every back end must do. One that joins `BACKENDS` is held to all of it."""

import asyncio
import contextlib
import secrets
from typing import get_args

import pytest

from orchestrator._episode.episode import open_episode
from orchestrator._episode.stops import Fault, Stop
from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.archives import ArchiveTooLarge
from orchestrator._sandbox.backends import BACKENDS
from orchestrator._sandbox.shell import Command
from orchestrator._settings import RuntimeName, SandboxSettings
from orchestrator._world import hashing
from tests.support.oci import require_oci
from tests.support.packs import write_pack
from tests.support.shell_packs import repair_task, write_shell_pack

TOOLS = '''
CALLS = []

@world.tool
def count(state: State) -> int:
    """Count calls in the process's own memory."""
    print("noise on stdout")
    CALLS.append(1)
    return len(CALLS)

@world.tool
def echo(state: State, text: str) -> str:
    """Say it back."""
    return text

@world.tool
def die(state: State) -> str:
    """End the world's process."""
    os.write(2, b"last words")
    os._exit(7)
'''


@pytest.fixture(scope="module", params=BACKENDS)
def backend(request):
    if request.param == "oci":
        require_oci()
    return BACKENDS[request.param]


@contextlib.contextmanager
def runtime_for(backend, pack):
    run_id = f"test-{secrets.token_hex(4)}"
    with backend.open_host(run_id, SandboxSettings()) as host:
        assert all(isinstance(version, str) for version in host.versions().values())
        images = host.images(pack, [pack.file.sandbox], None)
        with contextlib.closing(
            backend.runtime(pack, images, run_id, SandboxSettings())
        ) as runtime:
            yield runtime
        host.sweep()


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return Pack(write_pack(tmp_path_factory.mktemp("pack"), more_tools=TOOLS))


@pytest.fixture(scope="module")
def runtime(backend, pack):
    with runtime_for(backend, pack) as runtime:
        yield runtime


async def played(runtime, pack, *calls):
    async with open_episode(runtime, pack, "pay", 0) as episode:
        for tool, args in calls:
            await episode.call(tool, args)
        return await episode.freeze()


def test_every_choice_of_runtime_has_a_back_end():
    assert set(get_args(RuntimeName)) == set(BACKENDS)


def test_a_call_changes_the_state_that_is_frozen(runtime, pack):
    evidence = asyncio.run(played(runtime, pack, ("deposit", {"account": "a", "amount": 5})))
    assert evidence.last_state == {"accounts": {"a": {"balance": 15}}}
    expected = pack.first_state(pack.tasks(0)["pay"]).with_records(evidence.last_state)
    assert evidence.trace[0].state_after_hash == expected.hash


def test_each_episode_has_a_fresh_world_even_if_it_was_expected(runtime, pack):
    async def together():
        runtime.expect(pack.file.sandbox, 3, 2)
        twice = [("count", {})] * 2
        return await asyncio.gather(*(played(runtime, pack, *twice) for _ in range(4)))

    assert [[line.result for line in one.trace] for one in asyncio.run(together())] == [[1, 2]] * 4


def test_the_channel_carries_any_text_whole(runtime, pack):
    text = "é\0\r\n\u2028😀" * 20_000
    [line] = asyncio.run(played(runtime, pack, ("echo", {"text": text}))).trace
    assert hashing.digest(line.result) == hashing.digest(text)


def test_a_world_that_dies_is_no_failure_of_the_agent(runtime, pack):
    with pytest.raises(Fault, match="last words") as caught:
        asyncio.run(played(runtime, pack, ("die", {})))
    assert caught.value.ending.stop is Stop.CONTAINER_LOST
    assert asyncio.run(played(runtime, pack, ("count", {}))).trace[0].result == 1


def test_the_agents_code_runs_isolated_or_not_at_all(backend, tmp_path):
    pack = Pack(write_shell_pack(tmp_path / "pack", [repair_task()]))
    if not backend.isolates:
        for attempt in (
            backend.require_playable,
            lambda pack: backend.runtime(pack, {}, "test", SandboxSettings()),
        ):
            with pytest.raises(InputError, match="runs the agent's code"):
                attempt(pack)
        return

    async def use(runtime):
        async with runtime.launch_with_shell(pack.file.sandbox) as container:
            script = f"cat > note; ln -s /etc link; test -e {tmp_path}; exit $((3 + $?))"
            for shell in (container.shell, container.engine_shell):
                ran = await shell.run(Command(["sh", "-c", script], b"x" * 5000))
                assert ran.exit_code == 4, "the host's files are in reach"
            await container.pause()
            files = await container.capture(container.shell.login.cwd, 2**20)
            with pytest.raises(ArchiveTooLarge):
                await container.capture(container.shell.login.cwd, 100)
            await container.resume()
            assert (await container.shell.run(Command(["echo", "on"]))).stdout == b"on\n"
        return files

    backend.require_playable(pack)
    with runtime_for(backend, pack) as runtime:
        files = asyncio.run(use(runtime))
    assert (files["note"].data, files["link"].link) == (b"x" * 5000, True)
