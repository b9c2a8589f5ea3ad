"""The settings by which a model generates, and what a provider needs installed and forwarded."""

import json
import os
import sys
from unittest import mock

import pytest
import yaml
from inspect_ai.log import read_eval_log

from orchestrator._errors import InputError
from orchestrator._eval.preparation import prepare
from orchestrator._eval.workers.job_bundle import JobBundle
from tests.support.cli import orchestrate, read
from tests.support.long_runs import MODEL, pays, settings
from tests.support.model_calls import ANTHROPIC, BEDROCK, CHAT, GOOGLE, OPENAI, talk
from tests.support.model_server import ModelServer
from tests.support.packs import write_pack

SECRET = "gateway-9f27c1d6e04b"


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        (CHAT, ['"reasoning_effort": "high"', '"max_tokens": 7777']),
        (OPENAI, ['"effort": "high"', '"max_output_tokens": 7777']),
        ("anthropic/claude-opus-4-6", ['"effort": "high"', '"max_tokens": 7777']),
        ("google/gemini-3-pro-preview", ['"HIGH"', '"maxOutputTokens": 7777']),
    ],
)
def test_effort_and_cap_reach_each_provider_in_its_own_words(model, sent):
    found = talk(model, "Hello.", reasoning_effort="high", max_output_tokens=7777)
    body = json.dumps(found.requests[0].body)
    assert [words for words in sent if words not in body] == [], body


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"top_pp": 0.5}, "top_p"),
        ({"top_p": "half"}, "--generate top_p: .*number"),
        ({"max_tokens": 5}, "Use --max-output-tokens"),
        ({"cache": True}, "Use --cache"),
    ],
)
def test_a_setting_that_cannot_be_used_is_refused_with_the_fix(given, message):
    with pytest.raises(InputError, match=message):
        talk(CHAT, "Hello.", generate=given)


def test_the_flags_are_sent_recorded_and_held_to_on_a_resume(tmp_path):
    pack, run = write_pack(tmp_path / "pack"), tmp_path / "run"
    headers = json.dumps({"X-Gateway-Key": SECRET})
    with ModelServer(pays) as server:

        def evaluate(top_p, *more, expect=0):
            return orchestrate(
                *("eval", pack, *server.flags(), "--runtime", "process", "--out", run, *more),
                *("--reasoning-effort", "low", "--max-output-tokens", 777),
                *("--generate", f"top_p={top_p}", "--generate", f"extra_headers={headers}"),
                env=server.env,
                expect=expect,
            )

        evaluate(0.5)
        evaluate(0.5, "--resume")
        assert "top_p" in evaluate(0.6, "--resume", expect=2).stderr
    request = server.requests[0]
    assert [request.body[key] for key in ("reasoning_effort", "max_tokens", "top_p")] == [
        *("low", 777, 0.5)
    ]
    assert request.headers["x-gateway-key"] == SECRET
    recorded = read(run, "manifest")["models"]["agent"]["settings"]
    assert (recorded["reasoning_effort"], recorded["max_output_tokens"]) == ("low", 777)
    assert recorded["generate"]["top_p"] == 0.5
    logs = [read_eval_log(file).model_dump_json() for file in run.glob("logs/*.eval")]
    files = [file.read_text(errors="replace") for file in run.rglob("*") if file.is_file()]
    assert logs and not [text for text in logs + files if SECRET in text]


def test_a_suite_sets_them_for_each_model(tmp_path):
    with ModelServer(pays) as server:
        model = {"model": MODEL, "base_url": server.url}
        suite = {
            "name": "night",
            "packs": [str(write_pack(tmp_path / "pack"))],
            "runtime": "process",
            "max_output_tokens": 777,
            "models": [
                {**model, "label": "low", "reasoning_effort": "low"},
                {**model, "label": "wide", "generate": {"top_p": 0.5}},
            ],
        }
        (tmp_path / "suite.yaml").write_text(yaml.safe_dump(suite))
        orchestrate("suite", tmp_path / "suite.yaml", "--out", tmp_path / "out", env=server.env)
    keys = ("reasoning_effort", "max_tokens", "top_p")
    sent = {tuple(map(request.body.get, keys)) for request in server.requests}
    assert sent == {("low", 777, None), (None, 777, 0.5)}


def test_a_suite_with_a_wrong_setting_is_refused_before_its_first_run(tmp_path):
    with ModelServer(pays) as server:
        model = {"model": MODEL, "base_url": server.url}
        models = [model, {**model, "label": "wrong", "generate": {"topp": 0.5}}]
        suite = {"name": "n", "packs": [str(write_pack(tmp_path / "pack"))], "models": models}
        (tmp_path / "suite.yaml").write_text(yaml.safe_dump(suite))
        done = orchestrate("suite", "suite.yaml", cwd=tmp_path, env=server.env, expect=2)
    assert "suite.yaml, line" in done.stderr and "top_p" in done.stderr
    assert server.requests == []


def test_a_provider_whose_client_is_missing_names_the_extra():
    with (
        mock.patch.dict(sys.modules, {"google.genai": None}),
        pytest.raises(InputError, match=r"pip install '\.\[google\]'"),
    ):
        talk(GOOGLE, "Hello.")


AWS = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION"}
VERTEX = {"GOOGLE_CLOUD_PROJECT", "GOOGLE_APPLICATION_CREDENTIALS"}
KEYS = {f"{name}_API_KEY" for name in ("OPENAI", "ANTHROPIC", "GOOGLE", "OPENROUTER", "DEEPSEEK")}


@pytest.mark.parametrize(
    ("model", "more"),
    [
        (ANTHROPIC, set()),
        (BEDROCK, AWS),
        ("anthropic/bedrock/claude-sonnet-4-5", AWS),
        ("google/vertex/gemini-2.5-pro", VERTEX),
    ],
)
def test_a_node_gets_a_clouds_credentials_only_for_that_clouds_models(tmp_path, model, more):
    pack, key_file = write_pack(tmp_path / "pack"), tmp_path / "key.json"
    key_file.write_text(SECRET)
    given = dict.fromkeys({*AWS, *VERTEX, *KEYS, "GITHUB_TOKEN"}, SECRET)
    given["GOOGLE_APPLICATION_CREDENTIALS"] = str(key_file)
    with mock.patch("orchestrator._inspect.models.opening.get_model"):
        job = prepare(settings(pack, tmp_path / "run", model=model, runtime="process")).job(
            tmp_path
        )
    with mock.patch.dict(os.environ, given, clear=True):
        bundle = JobBundle.packed(job, [])
    key_file.unlink()
    with mock.patch.dict(os.environ, clear=True):
        bundle.unpack(tmp_path / "node")
        assert set(os.environ) == KEYS | more
        if more == VERTEX:
            with open(os.environ["GOOGLE_APPLICATION_CREDENTIALS"]) as received:
                assert received.read() == SECRET
