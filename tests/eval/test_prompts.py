"""`--system-prompt` and `--tool-descriptions` vary the agent, and leave the task as it is."""

import contextlib
import json

import pytest

from orchestrator import InputError
from orchestrator._episode.job import Job
from orchestrator._eval.agent_files import run_differences
from orchestrator._eval.merge import merge
from orchestrator._eval.preparation import prepare
from orchestrator._packs.pack import Pack
from orchestrator._settings.checking import settings_of
from orchestrator._store.aspects import TO_MERGE, TO_RESUME, TO_REUSE
from orchestrator._store.reader import RunFolder
from orchestrator._store.writer import RunWriter
from tests.support.cli import orchestrate, read, results
from tests.support.model_runs import FINISH, PAY
from tests.support.model_server import ModelServer
from tests.support.packs import deposit_task, write_pack
from tests.support.shell_packs import repair_task, write_shell_pack

USERS_TOOL = '''
@world.tool(actor="user")
def sign(state: State) -> str:
    """Sign the slip."""
    return "Signed."
'''


def bank(folder, tasks=None, **fields):
    files = {"role.md": "You are a teller."}
    return write_pack(folder / "pack", tasks, instructions="role.md", files=files, **fields)


def written(file, text, encoding="utf-8"):
    file.write_bytes(text.encode(encoding))
    return file


def planned(pack, **settings):
    return prepare(settings_of(pack, runtime="process", **settings))


def shown(request):
    tools = {t["function"]["name"]: t["function"]["description"] for t in request.body["tools"]}
    return request.texts("system")[0], tools["deposit"], tools["finish"]


def test_a_model_is_given_them_and_the_run_outlives_their_files(tmp_path):
    pack, run = bank(tmp_path), tmp_path / "run"
    prompt = written(tmp_path / "p.md", '{instructions}\r\nSay {"ok": {today}} {0}.\r\n', "utf-16")
    tools = written(tmp_path / "t.yaml", "deposit: Credit an account.", "utf-8-sig")
    told = 'You are a teller.\nSay {"ok": {today}} {0}.'
    flags = ("--system-prompt", prompt, "--tool-descriptions", tools)
    with ModelServer(lambda _: [PAY, FINISH]) as server:

        def play(out, *more, expect=0):
            command = ("eval", pack, *server.flags(), "--runtime", "process", "--cache")
            env = server.env | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
            return orchestrate(*command, "--out", out, *more, env=env, expect=expect)

        play(tmp_path / "plain")
        play(run, *flags)
        written(prompt, "Another.")
        assert "--system-prompt: its text changed" in play(run, *flags, "--resume", expect=2).stderr
    assert list(map(shown, server.requests)) == [
        ("You are a teller.", "Pay money in.", "End the job."),
        (told, "Credit an account.", "End the job."),
    ]
    prompt.unlink()
    tools.unlink()
    [result], [plain] = results(run).values(), results(tmp_path / "plain").values()
    assert (result["passed"], result["task_digest"]) == (True, plain["task_digest"])
    assert (
        read(run / "episodes" / result["episode_id"], "evidence")["conversation"][0]["text"] == told
    )
    orchestrate("replay", run)
    orchestrate("rescore", run, "--out", tmp_path / "again")
    recorded = read(tmp_path / "again", "manifest")["prompts"]
    assert recorded["tool_descriptions"]["deposit"]["text"] == "Credit an account."


def test_a_judge_holds_the_agent_to_the_packs_own_instructions(tmp_path):
    criteria = {"reward_basis": ["assertions_met"], "assertions": ["It kept to its role."]}
    pack, run = bank(tmp_path, [deposit_task(criteria=criteria)]), tmp_path / "run"
    prompt = written(tmp_path / "p.md", "Anything goes.")

    def respond(request):
        found = {"reason": "It did.", "steps": [1], "holds": True}
        return json.dumps({"nonce": request.goal.split()[1], "assertion_1": found})

    with ModelServer(respond) as server:
        judge = ("--judge-model", "openai-api/local/judge", "--judge-base-url", server.url)
        play = ("eval", pack, "--runtime", "process", "--system-prompt", prompt, "--out", run)
        orchestrate(*play, *judge, env=server.env)
        orchestrate("rescore", run, "--out", tmp_path / "again", *judge, env=server.env)
    seen = [("a teller" in one.goal, "Anything" in one.goal) for one in server.requests]
    assert seen == [(True, False)] * 2


@pytest.mark.parametrize("parts", [TO_REUSE, TO_MERGE, TO_RESUME])
def test_runs_that_were_told_otherwise_do_not_mix(tmp_path, parts):
    pack = bank(tmp_path)

    def told(prompt, description, name="a"):
        return planned(
            pack,
            system_prompt=prompt and written(tmp_path / f"{name}.md", prompt),
            tool_descriptions=written(
                tmp_path / f"{name}.json", json.dumps({"finish": description})
            ),
        ).manifest

    first = told("One.", "Stop.")
    assert run_differences(first, told("\ufeffOne.\r\n", "Stop.", name="moved"), parts) == []
    assert run_differences(first, told(None, "Halt."), parts) == [
        "--system-prompt: given, against not given",
        "--tool-descriptions finish: its text changed",
    ]


def test_a_merge_keeps_the_prompt_and_the_version_that_any_shard_heard(tmp_path):
    pack, prompt = bank(tmp_path, 2), written(tmp_path / "p.md", "One.")
    shards = [RunFolder(tmp_path / name) for name in "ab"]
    for number, shard in enumerate(shards, start=1):
        prepared = planned(pack, system_prompt=prompt, shard=f"{number}/2")
        prepared.manifest.agent_versions = ["1.4"] if number == 1 else []
        with contextlib.closing(RunWriter(shard.path)) as writer:
            writer.create(prepared.manifest, prepared.pack, prepared.plan)
    merge(shards, tmp_path / "whole")
    whole = read(tmp_path / "whole", "manifest")
    assert (whole["agent_versions"], whole["prompts"]["system_prompt"]["text"]) == (["1.4"], "One.")


def test_prompt_files_are_no_part_of_the_agent_beside_them(tmp_path):
    pack, folder = bank(tmp_path), tmp_path / "agent"
    folder.mkdir()
    agent = f"{written(folder / 'agent.py', 'def solve(): ...')}@solve"
    written(folder / "notes.txt", "Its own.")
    one, other = written(folder / "a.md", "One."), written(folder / "b.md", "Other.")
    first, second = (planned(pack, agent=agent, system_prompt=f).manifest for f in (one, other))
    assert set(first.agent_files) == {"notes.txt", "b.md"}
    assert run_differences(first, second, TO_REUSE) == ["--system-prompt: its text changed"]


def test_a_shell_tool_can_be_described(tmp_path):
    tools = written(tmp_path / "t.yaml", "bash: Run one command.")
    pack = write_shell_pack(tmp_path / "pack", [repair_task("fix")])
    job = prepare(settings_of(pack, tool_descriptions=tools)).job(tmp_path)
    sent = Job.model_validate_json(job.model_dump_json())
    assert Pack(pack, prompts=sent.prompts).tools["bash"].description == "Run one command."


def test_the_manifest_masks_their_secrets_and_the_agent_gets_them(tmp_path):
    records = {"accounts": {"a": {"balance": 10, "iban": "DE44500105175407324931"}}}
    pack = bank(tmp_path, [deposit_task(records=records)], sensitive=["iban"])
    text = "Pay DE44500105175407324931 with sk-ant-api03-" + "aB3dE6gH9j" * 9
    prepared = planned(pack, system_prompt=written(tmp_path / "p.md", text))
    stored = prepared.manifest.model_dump_json()
    assert ("Pay [masked:" in stored, "DE445" in stored, "aB3dE" in stored) == (True, False, False)
    assert prepared.job(tmp_path).prompts.system_prompt == text


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.md", None, "cannot be read"),
        ("p.md", " \n", "is empty"),
        ("p.md", "PK\3\4\0\0 and more", "is not plain text"),
        pytest.param("p.md", "a" * 1_000_001, "over 1,000,000 characters", id="long"),
        ("t.yaml", "finish: Stop.\ndeposti: Pay.", "line 2: deposti: .*Did you mean 'deposit'"),
        ("t.yaml", "sign: Sign.", "sign: is not one of the agent's tools"),
        ("t.yaml", "finish: ' '", "finish: is empty"),
        ("t.yaml", "finish: {description: Stop.}", "finish: must be"),
        ("t.json", '["finish"]', "must map each tool's name"),
        ("t.txt", "finish: Stop.", "Use .yaml"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, name, text, message):
    file = tmp_path / name
    if text is not None:
        written(file, text)
    keyword = "system_prompt" if name == "p.md" else "tool_descriptions"
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        planned(bank(tmp_path, more_tools=USERS_TOOL), **{keyword: file})
