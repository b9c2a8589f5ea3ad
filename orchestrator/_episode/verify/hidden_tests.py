"""Runs hidden tests over the captured files, in a fresh container that the agent never touched."""

import dataclasses
import functools
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from orchestrate_scorers.checks.hidden_tests import ANSWER_MARK, Check, Tests
from orchestrate_scorers.connection import Connection
from orchestrate_scorers.evidence import Evidence
from orchestrate_scorers.workspace import File, Files, Observation
from orchestrator._packs import check_groups
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.hosts import asked_by
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.archives import MAX_ENTRIES, overlaid
from orchestrator._sandbox.backend import Runtime
from orchestrator._sandbox.container import Services, ShellContainer
from orchestrator._sandbox.shell import Command, CommandResult, Shell

from ..blame import FAILURES, blame, machine_faults
from ..network.access import verifier_access
from ..shell.login import log_in
from ..shell.workspace import put_files, require_success
from ..stops import Stop
from .machine_load import counts_waiting_as_work, read_load, was_busy
from .reruns import marked, turn_to_rerun

_Launch = Callable[[Sandbox], AbstractAsyncContextManager[ShellContainer]]

_KILLED = 137
_PAGE_BYTES = 4096
_MOST_RERUNS = 2
"""Each is for another check."""

# It only reports a value. Whatever the agent's code does to it, the host does the judging.
_DRIVER = f"""
import ast, json, os, sys
def main():
    report, dumps = os.fdopen(os.dup(1), "w"), json.dumps
    os.dup2(2, 1)
    *statements, last = ast.parse(sys.argv.pop()).body
    sys.path.insert(0, os.getcwd())
    scope = {{"__name__": "check"}}
    try:
        exec(compile(ast.Module(statements, []), "check", "exec"), scope)
        answer = {{"returns": eval(compile(ast.Expression(last.value), "check", "eval"), scope)}}
    except Exception as error:
        answer = {{"raises": [kind.__name__ for kind in type(error).__mro__[:-2]]}}
        print(repr(error), file=sys.stderr, flush=True)
    print({ANSWER_MARK!r} + dumps(answer, default=str), file=report, flush=True)
    os._exit(0)
main()
"""


@dataclasses.dataclass
class _Run:
    """What the checks saw in one container."""

    seen: list[Observation] = dataclasses.field(default_factory=list)
    started: int = 0
    """How many began. One that wrecks the container leaves no observation."""
    held_up: bool = False
    """The last ran out of `seconds` on a busy machine, or of `cpu_seconds` under gVisor."""


async def with_services_checked(
    services: Services | None, pack: Pack, task: Task, evidence: Evidence
) -> Evidence:
    """The evidence, with what hidden tests saw of the services as the agent left them."""
    tests = check_groups.on_final_services(pack, task)
    if not services or not tests or evidence.last_files is None:
        return evidence
    await services.resume()  # The agent's own container stays paused.
    connections = list(evidence.connections)
    launch = _with_access(services.launch_beside, pack, task, connections)
    seen = await _observed(launch, pack, task, tests, evidence.last_files)
    return dataclasses.replace(evidence, observations=seen, connections=connections)


async def verified(runtime: Runtime, pack: Pack, task: Task, evidence: Evidence) -> Evidence:
    """The evidence, with what the rest of the task's hidden tests saw."""
    tests = check_groups.repeatable(pack, task)
    if not tests or evidence.last_files is None:
        return evidence
    final = check_groups.names_in(check_groups.on_final_services(pack, task))
    kept = [seen for seen in evidence.observations if seen.name in final]
    connections = [one for one in evidence.connections if one.by == "agent" or final]
    launch = _with_access(runtime.launch_with_shell, pack, task, connections)
    seen = await _observed(launch, pack, task, tests, evidence.last_files)
    return dataclasses.replace(evidence, observations=[*kept, *seen], connections=connections)


def _with_access(launch: _Launch, pack: Pack, task: Task, record: list[Connection]) -> _Launch:
    """Its containers reach the verifier's hosts."""

    @asynccontextmanager
    async def launch_with_access(sandbox: Sandbox) -> AsyncIterator[ShellContainer]:
        async with (
            launch(sandbox) as container,
            verifier_access(container.gateway, asked_by(pack, task), record),
        ):
            yield container

    return launch_with_access


async def _observed(
    launch: _Launch, pack: Pack, task: Task, tests: Tests, files: Files
) -> list[Observation]:
    login = bool(pack.file.shell and pack.file.shell.login)
    run = functools.partial(_run, launch, pack.sandbox(task), files, tests, login)
    latest = await run()
    seen = latest.seen
    for _ in range(_MOST_RERUNS):
        if not latest.held_up or seen[-1].run_again:
            break
        late = len(seen) - 1
        async with turn_to_rerun():
            latest = await run(first_judged=late)
        if len(latest.seen) > late:
            seen[late:] = latest.seen[late:]
        if latest.started > late:
            seen[late] = marked(seen[late])
    return seen


async def _run(
    launch: _Launch,
    sandbox: Sandbox,
    files: Files,
    tests: Tests,
    login: bool,
    first_judged: int = 0,
) -> _Run:
    """Checks before `first_judged` run only for what they leave behind, however they end."""
    inputs = {
        name: File(text.encode(), executable=text.startswith("#!"))
        for name, text in tests.files.items()
    }
    # Compiled files are left behind, so that what runs is the source that the diff shows.
    sources = {name: file for name, file in files.items() if "__pycache__" not in name.split("/")}
    files = overlaid(sources, inputs)
    run = _Run()
    with machine_faults("in the verifier: "):
        async with launch(_with_room_for(files, sandbox)) as container:
            try:
                # For our own commands: the profile's PATH may lead into the agent's files.
                plain = container.shell
                if login:
                    await log_in(container, sandbox)
                await _seed(plain, files, sandbox)
                load = None
                for number, check in enumerate(tests.checks):
                    load = await read_load(plain) or load
                    run.started += 1
                    ran = await container.shell.run(_command(check, tests))
                    run.seen.append(_observation(check, ran))
                    if run.seen[-1].timed_out and number >= first_judged:
                        may_be_load = ran.timed_out or counts_waiting_as_work(load)
                        run.held_up = may_be_load and await was_busy(plain, load)
                        break
            except FAILURES as failure:
                agents_code_ran = run.started > 0
                if fault := await blame(container, failure, agents_code_ran, agents_code_ran):
                    raise fault from None
    return run


def _with_room_for(files: Files, sandbox: Sandbox) -> Sandbox:
    """The files come on top of the limits, so whatever was captured can be put back."""
    # Hard links and holes come back as full copies, and each file and folder takes a page more.
    folders = min(sum(name.count("/") for name in files), MAX_ENTRIES)
    size = sum(len(file.data) + 2 * _PAGE_BYTES for file in files.values()) + folders * _PAGE_BYTES
    more = size // 2**20 + 1
    return sandbox.model_copy(
        update={"disk_mb": sandbox.disk_mb + more, "memory_mb": sandbox.memory_mb + more}
    )


async def _seed(shell: Shell, files: Files, sandbox: Sandbox) -> None:
    failure = "the verifier could not be seeded"
    if sandbox.profile == "loose":
        # The image's own copy would bring back what the agent removed.
        script = 'find . -mindepth 1 -delete && chown -- "$1" .'
        clear = Command(["sh", "-c", script, "sh", shell.login.user], user="0", merge=True)
        require_success(await shell.run(clear), failure, Stop.ENGINE_FAULT)
    require_success(await put_files(shell, files), failure, Stop.ENGINE_FAULT)


def _command(check: Check, tests: Tests) -> Command:
    # -I: no sitecustomize.py of the agent's is loaded, and no file of its shadows our imports.
    if check.python:
        argv = ["python3", "-IB", "-c", _DRIVER, check.python]
    else:
        argv = ["bash", "-c", "--", check.run or ""]
    return Command(
        argv,
        check.stdin.encode(),
        seconds=tests.seconds,
        cpu_seconds=tests.cpu_seconds,
        head=2**18,
        tail=0,
    )


def _observation(check: Check, ran: CommandResult) -> Observation:
    return Observation(
        name=check.name,
        exit_code=ran.exit_code,
        timed_out=ran.timed_out or ran.exit_code == _KILLED,
        stdout=ran.stdout.decode(errors="replace"),
        stderr=ran.stderr[-2000:].decode(errors="replace"),
    )
