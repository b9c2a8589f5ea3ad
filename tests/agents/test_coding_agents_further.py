"""The real coding agents on other models, packs and set-ups. Each takes a run of its own."""

import contextlib
import dataclasses
import json

import pytest

from orchestrator._packs.pack import Pack
from tests.support import harbor
from tests.support.cli import orchestrate, results
from tests.support.coding_agents import (
    CHAT_ONLY,
    CLAUDE_CODE,
    CODEX,
    MINI,
    in_code_mode,
    play,
    scripted,
    solution,
    writing,
)
from tests.support.model_server import ModelServer, Reply, call
from tests.support.packs import write_pack
from tests.support.ray_cluster import RayCluster
from tests.support.shell_packs import FIXED, repair_task, write_shell_pack

pytestmark = pytest.mark.slow

PLAIN_CODEX = dataclasses.replace(CODEX, command=lambda command: call("exec_command", cmd=command))
FIX = writing("calc.py", FIXED)
PASSED = ("scored", "final_answer", True, 1)
PACK_TOOL = {
    "claude-code": lambda tool, args: call(f"mcp__orchestrate__{tool}", **args),
    "codex": lambda tool, args: in_code_mode(f"mcp__orchestrate__{tool}", args),
    "mini-swe-agent": lambda tool, args: MINI.command(
        f"/var/tmp/agent/files/pack_tool.py {tool} '{json.dumps(args)}'"
    ),
}


def each(*agents):
    return pytest.mark.parametrize("agent", agents, ids=lambda agent: agent.name)


def folder_of(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


@each(CLAUDE_CODE, PLAIN_CODEX)
def test_a_model_that_speaks_only_chat_completions(agent, tmp_path):
    task = Pack("code-security").tasks(0)["income_tax"]
    respond = scripted({"": agent.playing(solution(task))})
    run = play("code-security", agent, respond, tmp_path / "r", "--tasks", task.id, model=CHAT_ONLY)

    assert run.outcome(task.id) == PASSED, run[task.id]
    assert {request.path for request in run.server.requests} == {"/v1/chat/completions"}


def test_mini_swe_agent_speaks_to_claude_in_its_own_api(tmp_path):
    pack = write_shell_pack(tmp_path / "pack", [repair_task()])
    respond = scripted({"": MINI.playing(FIX)})
    run = play(pack, MINI, respond, tmp_path / "run", model=CLAUDE_CODE.model)

    assert run.outcome("repair") == PASSED, run["repair"]
    assert "cache_control" in json.dumps(run.server.requests[0].body)


@each(CLAUDE_CODE, CODEX)
def test_a_refund_conversation_through_mcp(agent, tmp_path):
    task = Pack("refund").tasks(0)["in_window-01"]
    look_up, refund, told = task.reference
    tool = PACK_TOOL[agent.name]
    script = [
        [tool(look_up.tool, look_up.args)],
        "Order 12345 can be refunded in full, ¥299. Shall I go ahead?",
        [tool(refund.tool, refund.args)],
        told.say,
        "Goodbye.",
    ]
    run = play("refund", agent, scripted({"": script}), tmp_path / "run", "--tasks", task.id)

    assert run[task.id]["passed"], run[task.id]
    first, *_, last = run.server.requests
    assert "mcp__orchestrate__process_refund" in json.dumps(first.body)
    assert last.turn >= 3, "The later turns reach the same conversation."
    tools = [line["tool"] for line in run.trace(task.id)]
    assert [t for t in tools if ":" not in t] == ["query_order", "process_refund"]
    assert run.said(task.id)[:2] == [script[1], told.say]


@each(CLAUDE_CODE, CODEX, MINI)
def test_a_pack_with_tools_alone(agent, tmp_path):
    pack = write_pack(tmp_path / "pack")
    [task] = Pack(pack).tasks(0).values()
    script = [[PACK_TOOL[agent.name](step.tool, step.args)] for step in task.reference if step.tool]
    run = play(pack, agent, scripted({"": [*script, agent.last_reply]}), tmp_path / "run")

    assert run[task.id]["passed"], run[task.id]
    assert not list(run.folder.glob("episodes/*/workspace*"))


@each(CLAUDE_CODE, CODEX, MINI)
def test_an_imported_task_as_root(agent, tmp_path):
    dockerfile = f"{harbor.DOCKERFILE}ENV PATH=/opt/tools:$PATH\n"
    harbor.write_task(tmp_path / "tasks/answer", files={"environment/Dockerfile": dockerfile})
    orchestrate("import", "harbor", tmp_path / "tasks", "--out", tmp_path / "pack")
    command = 'case "$(id -u) $(ls -A) $PATH" in "0  "*/opt/tools*) echo 42 > answer.txt; esac'
    run = play(tmp_path / "pack", agent, scripted({"": agent.playing(command)}), tmp_path / "run")

    assert run.outcome("answer") == PASSED, run.trace("answer")


@each(CLAUDE_CODE, CODEX, MINI)
def test_a_goal_and_instructions_arrive_as_text(agent, tmp_path):
    odd = '\'""" $(false) `false` {{ x }} \\n \\ é 😀'
    goals = {"slash": "/clear the bug", "dash": f"--help {odd}", "long": "Fix it, now. " * 16_000}
    tasks = [repair_task(name, goal=goal) for name, goal in goals.items()]
    rules = f"{odd} {'Be careful. ' * 12_000}".strip()
    pack = write_shell_pack(tmp_path / "pack", tasks, {"rules.md": rules}, instructions="rules.md")
    run = play(pack, agent, scripted({"": agent.playing(FIX)}), tmp_path / "run")

    assert [run.outcome(name) for name in goals] == [PASSED] * 3
    sent = [json.dumps(request.body) for request in run.server.requests]
    for goal in goals.values():
        assert any(json.dumps(goal.strip())[1:-1] in body for body in sent)
    assert all(json.dumps(rules)[1:-1] in body for body in sent)


def hooks(command):
    return {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}]}


GUARD = "#!/bin/sh\nif grep -q by-hook; then echo 'The guard says no.' >&2; exit 2; fi\n"
SET_UPS = {
    "claude-code": {
        "CLAUDE.md": "Mind the house rules.",
        "agents/auditor.md": "---\nname: auditor\ndescription: Audits the books.\n---\nAudit.",
        "hooks/guard.sh": GUARD,
        "settings.json": {
            "permissions": {"deny": ["Bash(rm:*)"]},
            "hooks": hooks('"$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh'),
            "env": {"ANTHROPIC_BASE_URL": "http://192.0.2.1"},
            "sandbox": {"enabled": True, "failIfUnavailable": True},
        },
        ".credentials.json": {"token": "left-at-home"},
    },
    "codex": {
        "AGENTS.md": "Mind the house rules.",
        "config.toml": 'developer_instructions = "Audits the books."\nsandbox_mode = "read-only"\n',
        "rules/default.rules": 'prefix_rule(pattern=["rm"], decision="forbidden")\n',
        "hooks/guard.sh": GUARD,
        "hooks.json": {"hooks": hooks("~/.codex/hooks/guard.sh")},
        "auth.json": {"token": "left-at-home"},
    },
}


@each(CLAUDE_CODE, CODEX)
def test_two_set_ups_are_compared(agent, tmp_path):
    task = repair_task(workspace={"files": {"calc.py": FIXED}})
    tasks = [{**task, "id": name, "goal": f"Try {name}."} for name in ("rule", "hook")]
    pack = write_shell_pack(tmp_path / "pack", tasks, {"i.md": "Be brief."}, instructions="i.md")
    survey = 'grep -rs left-at-[h]ome "$AGENT_HOME"; ls -A'
    scripts = {
        "Try rule.": agent.playing("rm calc.py", survey),
        "Try hook.": agent.playing("echo by-hook > calc.py"),
    }
    set_up = folder_of(tmp_path / "guarded", SET_UPS[agent.name])
    plain = play(pack, agent, scripted(scripts), tmp_path / "a")
    guarded = play(pack, agent, scripted(scripts), tmp_path / "b", "--agent-settings", set_up)

    assert [plain[name]["passed"] for name in ("rule", "hook")] == [False, False]
    assert [guarded.outcome(name) for name in ("rule", "hook")] == [PASSED, PASSED]
    sent = json.dumps([request.body for request in guarded.server.requests])
    for text in ("Mind the house rules.", "Audits the books.", "Be brief.", "The guard says no."):
        assert text in sent
    assert "left-at-home" not in sent
    assert not [line for line in guarded.trace("rule") if line.get("via")]
    compared = " ".join(orchestrate("compare", plain.folder, guarded.folder).stdout.split())
    assert "--agent-settings hooks/guard.sh" in compared


def test_a_set_ups_own_permission_mode_holds(tmp_path):
    pack = write_shell_pack(tmp_path / "pack", [repair_task()])
    files = {"settings.json": {"permissions": {"defaultMode": "dontAsk"}}}
    flags = "--agent-settings", folder_of(tmp_path / "asks", files)
    run = play(pack, CLAUDE_CODE, scripted({"": CLAUDE_CODE.playing(FIX)}), tmp_path / "r", *flags)

    assert run.outcome("repair") == ("scored", "final_answer", False, 1)


@pytest.mark.parametrize(
    ("agent", "files", "complaint"),
    [
        (CLAUDE_CODE, {"settings.json": {"cleanupPeriodDays": "x"}}, "Expected number"),
        (CODEX, {"hooks.json": {"hooks": {"PreToolUse": 3}}}, "failed to parse hooks"),
        (CODEX, {"rules/a.rules": "prefix_rule(patern=1)"}, "Error loading rules"),
        (MINI, {"mini.yaml": "agent: {step_limit: many}"}, "step_limit"),
    ],
)
def test_a_set_up_that_would_not_hold_is_an_error(agent, files, complaint, tmp_path):
    pack = write_shell_pack(tmp_path / "pack", [repair_task()])
    flags = "--agent-settings", folder_of(tmp_path / "broken", files)
    run = play(pack, agent, lambda _: Reply("Done."), tmp_path / "run", *flags, expect=3)

    assert run.outcome("repair")[:2] == ("error", "program_fault")
    assert complaint in run["repair"]["detail"]
    assert not run.server.requests


def test_a_set_up_reaches_a_node_and_holds_for_a_resume(tmp_path):
    pack = write_shell_pack(tmp_path / "pack", [repair_task()])
    set_up = folder_of(tmp_path / "mine", {"AGENTS.md": "Mind the house rules."})
    respond = scripted({"Mind the house rules.": CODEX.playing(FIX)})
    with ModelServer(respond) as server, contextlib.closing(RayCluster()) as cluster:
        cluster.start(workers=1)
        command = ["eval", pack, *server.flags(CODEX.model), "--out", tmp_path / "run"]
        command += ["--agent-settings", set_up, "--resume", "--agent"]
        orchestrate(*command, "codex", "--ray", cluster.address, env=server.env | cluster.env)
        orchestrate(*command, "codex==0.169.0", env=server.env)
        (set_up / "AGENTS.md").write_text("Anything goes.")
        refusal = orchestrate(*command, "codex==0.168.0", env=server.env, expect=2).stderr

    assert [result["passed"] for result in results(tmp_path / "run").values()] == [True]
    assert len(server.requests) == 2
    assert "AGENTS.md" in refusal and "0.168.0" in refusal
