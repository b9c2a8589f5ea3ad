"""`Environment`, `play` and `serve` on a shell pack, in the real engine."""

import asyncio
import io

import pytest
from mcp import Client, StdioServerParameters

from orchestrator import Environment, InputError
from orchestrator._api.playing import play
from orchestrator._eval.replay import replay
from orchestrator._eval.rescore import rescore
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images import sources
from orchestrator._sandbox.images.base_image import base_image
from orchestrator._store.reader import RunFolder
from tests.support.cli import ORCHESTRATE, environment, read, results
from tests.support.engine import leftovers
from tests.support.shell_packs import BROKEN, FIX, repair_task, write_shell_pack


@pytest.fixture
def pack(tmp_path):
    return write_shell_pack(tmp_path / "pack", [repair_task()])


def test_an_environment_runs_commands_and_its_run_keeps_its_base(pack, tmp_path, monkeypatch):
    run, base = tmp_path / "run", base_image(Engine())
    with pytest.raises(InputError, match="--runtime docker"):
        Environment(pack, runtime="process")
    with monkeypatch.context() as named:
        named.setenv("ORCHESTRATE_BASE_IMAGE", base)
        with Environment(pack, out=run) as env:
            assert "bash" in [tool["name"] for tool in env.reset("repair").tools]
            shown = env.step("bash", {"command": "cat calc.py; exit 3"})
            assert shown.result == {"exit_code": 3, "output": BROKEN}
            assert env.step(FIX["tool"], FIX["args"]).error is None
            assert env.score().passed
    assert "+    return a + b" in (run / "episodes/repair.1/workspace.diff").read_text()
    assert leftovers(read(run, "manifest")["run_id"]) == []

    asked = []
    monkeypatch.setattr(sources, "base_image", lambda engine, name: asked.append(name) or base)
    assert replay(RunFolder(run), None, None, 1).exit_code == 0
    assert rescore(RunFolder(run), tmp_path / "again", verify=True).passed == 1
    assert asked == [base, base]


def test_a_person_who_fixes_nothing_fails_the_hidden_tests(pack, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b'bash command="cat calc.py"\n')))
    play(str(pack), "repair", 0, "docker", None, None)
    shown = capsys.readouterr().out
    assert "return a - b" in shown and "FAILED" in shown and "tests_passed" in shown


def test_an_mcp_client_passes_the_hidden_tests(pack, tmp_path):
    args = ["serve", str(pack), "--task", "repair", "--out", str(tmp_path / "run")]

    async def work():
        server = StdioServerParameters(command=ORCHESTRATE, args=args, env=environment())
        async with Client(server) as client:
            fixed = await client.call_tool(
                "bash", {"command": "sed -i s/-/+/ calc.py; cat calc.py"}
            )
            assert "return a + b" in fixed.content[0].text
            await client.call_tool("end_episode")

    asyncio.run(work())
    assert results(tmp_path / "run")["repair.1"]["scores"]["tests_passed"] is True
