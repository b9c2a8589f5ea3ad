"""The real Claude Code and Codex on the models of other makers."""

import json

import pytest

from tests.support.coding_agents import CHAT_ONLY, CLAUDE_CODE, CODEX, play, writing
from tests.support.model_server import SIGNATURE, Call, Reply, call, http_error
from tests.support.shell_packs import FIXED, repair_task, write_shell_pack

pytestmark = pytest.mark.slow

FIX = writing("calc.py", FIXED)
FULL = http_error(400, "This model's maximum context length is 8192 tokens.")
FIX_IN_CODE_MODE = f"await tools.exec_command({json.dumps({'cmd': FIX})})"


def solved(agent, model, replies, folder):
    """The requests that the model got."""
    pack, left = write_shell_pack(folder / "pack", [repair_task()]), iter(replies)
    run = play(pack, agent, lambda _: next(left, "Done."), folder / "run", model=model)
    assert run.outcome("repair")[:3] == ("scored", "final_answer", True), run["repair"]
    return run.server.requests


def test_claude_code_searches_slips_and_compacts_on_a_local_model(tmp_path):
    replies = [
        Reply(calls=[call("ToolSearch", query="select:NotebookEdit")], reasoning="Hm."),
        [Call("Bash", '{"command": "ls')],
        FULL,
        FULL,  # The relay asks again without the program's cap on output.
        "<summary>The repair is still to do.</summary>",
        [call("Bash", command=FIX)],
    ]
    first, searched, slipped, *_, last = solved(CLAUDE_CODE, CHAT_ONLY, replies, tmp_path)

    offered = [[tool["function"]["name"] for tool in r.body["tools"]] for r in (first, searched)]
    assert set(offered[1]) - set(offered[0]) == {"NotebookEdit"}
    assert searched.messages[2]["reasoning_content"] == "Hm."
    assert "INVALID_JSON" in slipped.texts("tool")[-1]
    assert "The repair is still to do." in last.goal
    assert [message["role"] for message in last.messages].count("system") == 1


def test_claude_code_returns_geminis_signature(tmp_path):
    def sign(body):
        body["candidates"][0]["content"]["parts"][0]["thoughtSignature"] = SIGNATURE

    replies = [Reply(calls=[call("Bash", command=FIX)], edit=sign)]
    *_, last = solved(CLAUDE_CODE, "google/gemini-3-pro-preview", replies, tmp_path)

    (part,) = last.messages[1]["parts"]
    assert (part["functionCall"]["name"], part["thoughtSignature"]) == ("Bash", SIGNATURE)


def test_codex_uses_its_free_form_tool_through_chat_completions(tmp_path):
    replies = [[call("exec", input=FIX_IN_CODE_MODE)]]
    *_, last = solved(CODEX, "openai-api/local/gpt-6.1-sol", replies, tmp_path)

    assert last.path == "/v1/chat/completions"
    assert [message["role"] for message in last.messages] == ["system", "user", "assistant", "tool"]


def test_codex_returns_claudes_thinking(tmp_path):
    replies = [Reply(calls=[call("exec_command", cmd=FIX)], reasoning="Hm.")]
    *_, last = solved(CODEX, CLAUDE_CODE.model, replies, tmp_path)

    thought, use = last.messages[1]["content"]
    assert (thought["thinking"], thought["signature"]) == ("Hm.", SIGNATURE)
    assert use["input"] == {"cmd": FIX}
