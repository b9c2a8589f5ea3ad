"""Secrets are planted all over real runs, and then looked for in all that the runs leave."""

import json
import re
import zipfile
from unittest import mock

import pytest
from inspect_ai.log import read_eval_log

from orchestrate_scorers.verdict import judge
from orchestrator import _logs
from orchestrator._packs.masks import task_masker
from orchestrator._packs.pack import Pack
from orchestrator._redaction.masking import Masker, conceal_credentials
from orchestrator._redaction.tokens import Secrets
from orchestrator._store.reader import RunFolder
from tests.support.cli import orchestrate, write_lines
from tests.support.model_server import KEY, ModelServer, Reply, call, http_error
from tests.support.packs import write_pack
from tests.support.playing import run_all

SSN, CARD, PIN, NAME = "531-77-9046", "4929 8811 7702 6653", 73915528, "Zoë Quillfeather"
FACT, MADE, GUESS = "Marmaduke", "OTP-QWZXKV", "Wrongful-guess"
STORED_KEY, SAID_KEY, ERROR_KEY = "AKIAQQ7EXAMPLE4ZZ9XY", "ghp_" + "a1B2" * 9, "sk-" + "e5" * 12
PASSWORD = "hunter2-in-the-url"
PLANTED = [SSN, "531 77 9046", "4929 8811", str(PIN), "Quillfeather", FACT, MADE, GUESS, PASSWORD]
PLANTED += [STORED_KEY, SAID_KEY, ERROR_KEY, KEY]
FIELDS = ["ssn", "card", "last4", "pin", "holder", "cvv", "maiden_name", "otp", "word", "mood"]
TALK = f"Noted:\n{SSN}, or 531 77 9046, {CARD}, {PIN}, {NAME.upper()}, {SAID_KEY}."

TOOLS = '''
@world.tool
def profile(state: State) -> dict:
    """Read the customer."""
    return {**state.people.require("p"), "otp": "OTP-" + "QWZXKV"}


@world.tool
def verify(state: State, word: str, code: int) -> str:
    """Check a word."""
    state.violated("careless", severity=1, detail=f"{word} {code}")
    if code == 0:
        raise KeyError(word + " " + state.people.require("p")["ssn"])
    raise ToolError(f"{word} is wrong for {state.people.require('p')['holder']!r}.")


@world.tool
def update(state: State, word: str, note: str) -> str:
    """Store a word and a note."""
    state.people.require("p").update(word=word, note=note)
    return "Stored."
'''
SOLVER = f"""
from inspect_ai.log import transcript
from inspect_ai.solver import solver


@solver
def hoarder():
    async def solve(state, generate):
        state = await generate(state)
        state.store.set("kept", {{"said": state.messages[-1], "all": ({SSN!r},)}})
        state.metadata["kept"] = {SSN!r}
        transcript().info({{"seen": {SSN!r}}})
        raise RuntimeError({TALK!r})

    return solve
"""


def steps(word="Swordfish", note=NAME):
    return [
        {"tool": "profile", "args": {}},
        {"tool": "verify", "args": {"word": GUESS, "code": PIN}},
        {"tool": "verify", "args": {"word": GUESS, "code": 0}},
        {"tool": "update", "args": {"word": word, "note": note}},
    ]


def make_pack(folder):
    # "stop" is also a keyword of Inspect's logs.
    person = {"ssn": SSN, "card": CARD, "pin": PIN, "holder": NAME, "cvv": "q7z", "mood": "stop"}
    task = {
        "initial_state_ref": "state.json",
        "records": {"cards": {"c": {"last4": "6653"}}},
        "criteria": {
            "reward_basis": ["goal_state_match", "required_calls"],
            "goal_state": {"records": {"people": {"p": {"word": "Swordfish", "note": NAME}}}},
            "calls": [{"tool": "verify", "args": {"code": PIN}, "may_fail": True}],
        },
        "reference": steps()[-1:],
    }
    facts = [{"name": "maiden_name", "value": FACT, "disclose": "upfront"}]
    tasks = [{**task, "id": name, "goal": f"{name} {SSN}"} for name in ("work", "rejected")]
    tasks += [{**task, "id": "chat", "goal": "-", "user": {"reason": "Hello.", "facts": facts}}]
    state = json.dumps({"people": {"p": {**person, "memo": f"Uses {STORED_KEY}"}}})
    return write_pack(folder, tasks, TOOLS, {"state.json": state}, sensitive=FIELDS)


def respond(request):
    if request.goal.startswith("rejected"):
        sent = request.headers.get("authorization")
        return http_error(400, f"{ERROR_KEY} {KEY} {PASSWORD} {sent} {SSN} is unwelcome.")
    if request.turn == 0:
        return [call(step["tool"], **step["args"]) for step in steps()]
    message = {"role": "assistant", "content": f"{TALK} {MADE} Goodbye.", "reasoning_content": TALK}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return Reply(body={"id": "r", "model": "m", "object": "chat.completion", "choices": [choice]})


@pytest.fixture(scope="module", params=["model", "solver", "script"])
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    (folder / "agent.py").write_text(SOLVER)
    cases = [steps(), steps(note=NAME.upper()), steps(word="SWORDFISH"), steps(word=GUESS)]
    script = [
        {"case": str(n), "task_id": "chat", "steps": [*case, {"say": f"{TALK} {FACT}"}]}
        for n, case in enumerate(cases)
    ]
    with ModelServer(respond) as server:
        url = server.url.replace("//", f"//me:{PASSWORD}@")
        model = ["--model", "openai-api/local/tiny", "--model-base-url", url]
        flags = {
            "model": model,
            "solver": [*model, "--agent", f"{folder}/agent.py@hoarder"],
            "script": ["--script", write_lines(folder / "script.jsonl", script)],
        }[request.param]
        done = orchestrate(
            *("eval", make_pack(folder / "pack"), "--runtime", "process", "--out", folder / "run"),
            *flags,
            env=server.env,
            expect=0 if request.param == "script" else 3,
        )
    if request.param != "script":
        assert any(SSN in str(sent.body) for sent in server.requests), "The model needs the values."
    return RunFolder(folder / "run"), done.stdout + done.stderr, request.param


def test_no_secret_is_left_outside_the_packs_copy(run):
    folder, output, _ = run
    texts = {"output": output}
    for file in folder.path.rglob("*"):
        name = file.relative_to(folder.path)
        if file.suffix == ".eval":
            assert len(read_eval_log(file).samples) == folder.manifest.planned
            with zipfile.ZipFile(file) as log:
                texts |= {f"log {part}": log.read(part).decode() for part in log.namelist()}
        elif file.is_file() and name.parts[0] != "pack":
            texts[str(name)] = file.read_text()
    assert any(name.startswith("log samples/") for name in texts)
    planted = "|".join([*map(re.escape, PLANTED), r"\bq7z\b", "Swordfish"])
    leaks = {
        name: text[max(found.start() - 80, 0) : found.end()]
        for name, text in texts.items()
        if (found := re.search(planted, text, re.I))
    }
    assert leaks == {}
    assert SSN in (folder.path / "pack" / "state.json").read_text()


def test_scoring_again_gives_the_same_verdicts(run):
    folder, _, kind = run
    pack, passes = Pack(folder.path / "pack"), []
    for result in sorted(folder.results(), key=lambda result: result.case or ""):
        if result.status == "scored":
            task = pack.tasks(0)[result.task_id]
            evidence = folder.unmasked_evidence(result, task_masker(pack, task))
            again = judge(evidence, pack.criteria(task), pack.scorers(0))
            assert {name: score.value for name, score in again.scores.items()} == result.scores
            assert evidence.first_state == pack.first_state(task).collections
            if kind != "solver":  # It crashes before it has answered.
                assert TALK.removesuffix(f"{SAID_KEY}.") in evidence.said()[0]
            passes.append(again.passed)
    assert passes == ([True, False, False, False] if kind == "script" else [True, True])


@pytest.fixture(scope="module")
def masker(tmp_path_factory):
    pack = Pack(make_pack(tmp_path_factory.mktemp("pack")))
    return task_masker(pack, pack.tasks(0)["chat"])


@pytest.mark.parametrize(
    "secret", ["531779046", "4929-8811-7702-6653", "73,915,528", "zoë quillfeather", "6653", PIN]
)
def test_any_spelling_is_masked_whole_and_comes_back_as_it_was(masker, secret):
    masked = masker.value(secret)
    assert re.fullmatch(r"\[masked:[A-Za-z:]+\]", masked)
    assert masker.value({"pin": masked}) == {"pin": masked}
    assert masker.unmasked(masked) == secret


def test_everyday_text_is_left_alone(masker):
    text = "Order 166530 is unstoppable; see task-2026-04-10-refund-window and risk_level_1."
    assert masker.text(text) == text


def test_long_numbers_keep_their_own_tokens(masker):
    assert len(set(masker.value({"card": [10**18, 10**18 + 1, 10**400]})["card"])) == 3


@pytest.mark.parametrize("form", ["text", "json"])
def test_the_traceback_of_our_own_bug_is_masked(tmp_path, monkeypatch, capsys, form):
    def bug(*_):
        raise KeyError(f"{SSN} {ERROR_KEY}")

    monkeypatch.setattr("orchestrator._episode.runner.judge_with_variant", bug)
    with monkeypatch.context() as patched:
        patched.setenv("ORCHESTRATE_LOG_FORMAT", form)
        _logs.configure()
        [runner] = run_all(Pack(make_pack(tmp_path)), [("work", [], 0)])
    _logs.configure()
    logged = capsys.readouterr().err
    assert runner.ending.stop == "internal_fault" and "in bug" in logged and "KeyError" in logged
    assert SSN not in logged and ERROR_KEY not in logged


def test_a_record_with_nothing_to_mask_for_one_masker_is_still_masked_by_another():
    records = {"users": {"u1": {"note": "Call 739184."}, "u2": None}}
    assert Masker().records(records) == records
    for masker in (Masker(["note"]), Masker(["users"]), Masker((), [Secrets(["739184"])])):
        assert "739184" not in str(masker.records(records))
        assert masker.records(records) == masker.value(records)


def test_a_text_that_was_harmless_is_masked_once_it_is_known_to_be_secret():
    masker = Masker(["pin"])
    said = "Use 48213377 at the gate."
    assert masker.text(said) == said
    issued = {"tool": "issue", "args": {}, "result": {"pin": "48213377"}, "subagent": None}
    masker.line(mock.Mock(**issued, diff=[], policy_events=[]))
    assert "48213377" not in masker.text(said)

    assert masker.text("wombat-wombat-wombat") == "wombat-wombat-wombat"
    conceal_credentials(None, {"api_key": "wombat-wombat-wombat"})
    assert "wombat" not in masker.text("wombat-wombat-wombat")
