"""How `--agent` finds a program, and what `--agent-settings` takes in. No container starts."""

import json
import os
import re

import pytest
from structlog.testing import capture_logs

from orchestrator._agents.ready_made import ready_made
from orchestrator._episode.job import Job
from orchestrator._errors import InputError
from orchestrator._eval.agent_files import run_differences
from orchestrator._eval.preparation import prepare
from orchestrator._settings.checking import settings_of
from orchestrator._store.aspects import TO_RESUME
from orchestrator._suite.file import read_suite
from orchestrator._suite.names import run_name
from tests.support.packs import write_pack
from tests.support.shell_packs import repair_task, write_shell_pack

HOME = "/var/tmp/agent/home"


@pytest.fixture
def prepared(tmp_path):
    repairs = write_shell_pack(tmp_path / "pack", [repair_task()])

    def made(agent="claude-code", files=None, pack=repairs, folder="mine", **more):
        for name, content in (files or {}).items():
            file = tmp_path / folder / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
            more["agent_settings"] = tmp_path / folder
        return prepare(settings_of(pack, agent=agent, **{"model": "openai/any", **more}))

    return made


def differences(one, other):
    return run_differences(one.manifest, other.manifest, TO_RESUME)


def test_a_version_is_part_of_the_agent(prepared):
    pinned, older = prepared("codex"), prepared("codex==0.168.0")

    assert older.program.package.requirement == "openai-codex-cli-bin==0.168.0"
    assert differences(pinned, prepared("codex==0.169.0")) == []
    assert differences(pinned, older) == ["agent version: ['0.169.0'], against ['0.168.0']"]
    assert pinned.manifest.agent_program["images"] != older.manifest.agent_program["images"]


def test_a_copy_of_a_ready_made_file_is_the_same_program(prepared, tmp_path):
    assert list(ready_made()) == ["claude-code", "codex", "mini-swe-agent"]
    for name, file in ready_made().items():
        (tmp_path / "copy.yaml").write_text(file.read_text())
        assert prepared(str(tmp_path / "copy.yaml")).program == prepared(name).program


def test_a_packs_own_agent_of_that_name_wins(prepared, tmp_path):
    own = {"own.py": "async def play(seat): ...\n"}
    pack = write_pack(tmp_path / "own", files=own, agents={"codex": "own.py"})

    assert prepared("codex", pack=pack, model=None).program is None


def test_a_file_keeps_its_own_value_of_a_later_variable(prepared, tmp_path):
    (tmp_path / "a.yaml").write_text("command: x\nenv: {AGENT_MODEL: mine, MCP_URL: mine}")
    run = prepared(str(tmp_path / "a.yaml"))
    variables = run.program.variables("gpt", run.pack)

    assert (variables["AGENT_MODEL"], variables["MCP_URL"]) == ("mine", "mine")


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"agent": "codex==latest"}, "one version of openai-codex-cli-bin"),
        ({"agent": "codex=="}, "such as 0.169.0"),
        ({"agent": "codx==1.0"}, "codex"),
        ({"model": None}, "needs a model"),
        ({"pack": "intake", "runtime": "process", "limit": 1}, "Use --runtime docker"),
        ({"agent": "mini-swe-agent", "pack": "refund"}, "is a conversation"),
        ({"agent": "react", "files": {"CLAUDE.md": "x"}}, "is for a coding agent"),
        ({"agent_settings": "nowhere"}, "nowhere: is not a folder"),
        ({"files": {"AGENTS.md": "x"}}, "nothing that claude-code reads. Add one of: CLAUDE.md"),
        ({"files": {"CLAUDE.md": "x", ".claude/settings.json": "{}"}}, "the .claude inside it"),
        ({"files": {"settings.json": '{\n"a": 1,\n}'}}, "settings.json, line "),
        ({"agent": "codex", "files": {"config.toml": "a = 1\nb ="}}, "config.toml, line 2"),
        ({"files": {"CLAUDE.md": "x", "big": bytes(17 * 2**20)}}, "16 MiB, at big"),
    ],
)
def test_what_cannot_work_is_refused(prepared, given, complaint):
    with pytest.raises(InputError, match=re.escape(complaint)):
        prepared(**given)


def test_a_set_up_is_part_of_the_agent_wherever_it_lies(prepared):
    one = prepared(files={"CLAUDE.md": "Be careful.\n"})
    copied = prepared(files={"CLAUDE.md": b"\xef\xbb\xbfBe careful.\r\n"}, folder="copy")
    other = prepared(files={"CLAUDE.md": "Be quick.\n"}, folder="other")

    assert differences(one, copied) == []
    for changed in (other, prepared()):
        assert differences(one, changed) == ["agent files --agent-settings CLAUDE.md: changed"]


def test_credentials_and_history_stay_at_home(prepared, tmp_path):
    settings = {"env": {"ANTHROPIC_AUTH_TOKEN": "private-value", "MAX_THINKING_TOKENS": "10000000"}}
    private = [".credentials.json", "history.jsonl", "projects/a/b.jsonl", ".claude.json", ".env"]
    files = {"settings.json": json.dumps(settings), "skills/a/logo.png": b"\x89PNG\0\xff"}
    run = prepared(files={**files, **dict.fromkeys(private, "private-value")})
    sent = Job.model_validate_json(run.job(tmp_path).model_dump_json()).set_up

    assert list(sent) == list(files)
    assert sent["skills/a/logo.png"].data == b"\x89PNG\0\xff"
    kept = {"ANTHROPIC_AUTH_TOKEN": "removed", "MAX_THINKING_TOKENS": "10000000"}
    assert json.loads(sent["settings.json"].data) == {"env": kept}


def test_a_hook_is_found_however_it_was_named(prepared, tmp_path):
    folders = ["~/.claude", "$HOME/.claude", '"${CLAUDE_PROJECT_DIR}"/.claude', "./.claude"]
    folders += [".claude", "/Users/ada/.claude", str(tmp_path / "mine")]
    untouched = [
        "Edit(~/.claude/hooks/guard.sh)",
        "~/.claude/absent.sh",
        "a/.claude/hooks/guard.sh",
    ]
    named = [f"sh {folder}/hooks/guard.sh" for folder in folders]
    files = {"settings.json": json.dumps(named + untouched), "hooks/guard.sh": "#!/bin/sh\r\n"}
    set_up = prepared(files=files).set_up

    moved = [f"sh {HOME}/hooks/guard.sh"] * len(folders)
    assert json.loads(set_up["settings.json"].data) == moved + untouched
    assert (set_up["hooks/guard.sh"].data, set_up["hooks/guard.sh"].executable) == (
        b"#!/bin/sh\n",
        True,
    )


def test_a_hook_whose_script_is_not_in_the_folder_is_warned_of(prepared):
    commands = ["~/.claude/hooks/here.sh", "sh ~/.claude/hooks/gone.sh", "$HOME/bin/guard", "true"]
    hooks = {"PreToolUse": [{"hooks": [{"command": command} for command in commands]}]}
    with capture_logs() as logs:
        prepared(files={"settings.json": json.dumps({"hooks": hooks}), "hooks/here.sh": "true"})

    named = [log["event"].partition("names ")[2].partition(",")[0] for log in logs]
    assert named == ["~/.claude/hooks/gone.sh", "$HOME/bin/guard"]


@pytest.mark.parametrize(("target", "complaint"), [("gone", "no file"), (".", "holds it")])
def test_a_link_that_cannot_be_followed_is_refused(prepared, tmp_path, target, complaint):
    (tmp_path / "mine").mkdir()
    os.symlink(target, tmp_path / "mine/hooks")
    with pytest.raises(InputError, match=f"hooks: .*{complaint}"):
        prepared(files={"CLAUDE.md": "x"})


def test_a_suite_names_its_runs_after_their_set_ups(tmp_path):
    entry = {"agent": "codex==0.169.0", "model": "openai/gpt"}
    models = [entry, {**entry, "agent_settings": "set-ups/strict"}]
    file = tmp_path / "suite.json"
    file.write_text(json.dumps({"name": "n", "packs": ["refund"], "models": models}))
    suite, _ = read_suite(file)
    runs = [(who, suite.run_settings(suite.packs[0], who, file, {})) for who in suite.models]

    assert runs[1][1].agent.settings == tmp_path / "set-ups/strict"
    assert [run_name("refund", who, None, settings) for who, settings in runs] == [
        "refund--codex-0.169.0-openai-gpt",
        "refund--codex-0.169.0-openai-gpt--strict",
    ]
