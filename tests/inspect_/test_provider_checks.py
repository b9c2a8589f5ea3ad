"""Inspect's own sandbox checks, and a few of ours, on each kind of container."""

import asyncio

import pytest
from inspect_ai.util import (
    SandboxEnvironmentLimits,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
)
from inspect_ai.util._sandbox import self_check

from orchestrator._inspect.sandbox.config import SandboxConfig
from orchestrator._inspect.sandbox.plugin import OrchestrateSandbox
from tests.support.provider import WITH_PYTHON, WITHOUT_PYTHON, write_dockerfile


async def processes(box):
    return (await box.exec(["ps"])).stdout


async def a_timeout_ends_its_own_tree_only(box):
    await box.exec(["sh", "-c", "sleep 701 >/dev/null 2>&1 &"])
    with pytest.raises(TimeoutError):
        await box.exec(["sh", "-c", "(setsid env -i sleep 702 &); sleep 703"], timeout=3)
    left = await processes(box)
    assert ["sleep 701" in left, "sleep 702" in left, "sleep 703" in left] == [True, False, False]


async def a_cancelled_call_ends_its_command_without_a_timeout(box):
    call = asyncio.create_task(box.exec(["sleep", "704"]))
    while "\nsleep 704" not in await processes(box):
        assert not call.done()
    call.cancel()
    await asyncio.wait([call])
    assert "sleep 704" not in await processes(box)


async def a_background_process_does_not_hold_the_call_until_its_timeout(box):
    assert (await box.exec(["sh", "-c", "sleep 705 & echo done"], timeout=100)).stdout == "done\n"


async def long_output_keeps_its_end(box):
    most = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE
    result = await box.exec(["sh", "-c", f"echo start; head -c {most} /dev/zero; echo end"])
    assert result.stdout == "\0" * (most - 4) + "end\n"


async def failures_to_start_are_results(box):
    assert (await box.exec(["no-such-program"])).returncode == 127
    assert not (await box.exec(["true"], cwd="/no/such/folder")).success
    assert not (await box.exec(["echo", "a\0b"])).success
    assert (await box.exec(["sh", "-c", "/etc/passwd"])).returncode == 126


async def input_may_be_left_unread(box):
    result = await box.exec(["sh", "-c", "exit 3"], input=b"x" * 2**22)
    assert result.returncode == 3


async def only_loopback_exists(box):
    assert (await box.exec(["ls", "/sys/class/net"])).stdout == "lo\n"


async def root_is_refused(box):
    with pytest.raises(SandboxUserUnsupportedError):
        await box.exec(["true"], user="root")
    with pytest.raises(SandboxUserUnsupportedError):
        await box.read_file("/etc/shadow", user="root")


async def python_is_absent(box):
    assert (await box.exec(["python3", "-V"])).returncode == 127


COMMON = [
    *(getattr(self_check, name) for name in self_check.__all__),
    a_timeout_ends_its_own_tree_only,
    a_cancelled_call_ends_its_command_without_a_timeout,
    a_background_process_does_not_hold_the_call_until_its_timeout,
    long_output_keeps_its_end,
    failures_to_start_are_results,
    input_may_be_left_unread,
    only_loopback_exists,
]
CHECKS = {
    "strict": [*(c for c in COMMON if not c.__name__.endswith("_as_user")), root_is_refused],
    "loose": COMMON,
    "bare": [*COMMON, python_is_absent],
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    full = write_dockerfile(folder / "full", WITH_PYTHON)
    # Root would pass no check that expects to be denied a file.
    unprivileged = {"user": "nobody", "workdir": "/tmp"}
    configs = {
        "strict": SandboxConfig(dockerfile=full, profile="strict"),
        "loose": SandboxConfig(dockerfile=full, **unprivileged),
        "bare": SandboxConfig(
            dockerfile=write_dockerfile(folder / "bare", WITHOUT_PYTHON), **unprivileged
        ),
    }
    found = {}

    async def in_turn(kind, box, checks):
        for check in checks:
            bounded = asyncio.wait_for(check(box), 180)
            [found[kind, check.__name__]] = await asyncio.gather(bounded, return_exceptions=True)

    async def check_all(kind, config):
        await OrchestrateSandbox.task_init("checks", config)
        boxes = await OrchestrateSandbox.sample_init("checks", config, {})
        box = boxes["default"]
        # The checks of time-outs mostly sleep, and share no files with the rest.
        sleepy = [check for check in CHECKS[kind] if "timeout" in check.__name__]
        await asyncio.gather(
            in_turn(kind, box, [check for check in CHECKS[kind] if check not in sleepy]),
            *(in_turn(kind, box, [check]) for check in sleepy),
        )
        await OrchestrateSandbox.sample_cleanup("checks", config, boxes, False)
        [found[kind, "ended"]] = await asyncio.gather(box.exec(["true"]), return_exceptions=True)

    async def everything():
        try:
            await asyncio.gather(*(check_all(*item) for item in configs.items()))
        finally:
            await OrchestrateSandbox.task_cleanup("checks", None, True)

    asyncio.run(everything())
    return found


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, check.__name__) for kind in CHECKS for check in CHECKS[kind]]
)
def test_check(outcomes, kind, name):
    if failure := outcomes[kind, name]:
        raise failure


@pytest.mark.parametrize("kind", CHECKS)
def test_a_container_that_is_gone_is_unavailable(outcomes, kind):
    assert isinstance(outcomes[kind, "ended"], SandboxUnavailableError)
