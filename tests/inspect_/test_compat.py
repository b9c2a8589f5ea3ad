"""Each thing that `compat` relies on holds in the installed Inspect.

Inspect's private modules are imported inside the tests, so that one that moves fails only its own.
"""

import ast
import asyncio
import contextlib
import inspect
import json
import re
import runpy
import subprocess
import sys
from unittest import mock

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.event import ModelEvent
from inspect_ai.log import read_eval_log, transcript
from inspect_ai.model import (
    ChatMessageUser,
    GenerateConfig,
    Model,
    ModelOutput,
    ModelUsage,
    get_model,
)
from inspect_ai.solver import solver
from inspect_ai.tool import ToolInfo, ToolParam, ToolParams
from inspect_ai.util import ExecRemoteStreamingOptions, ExecResult

from orchestrator._inspect import compat
from orchestrator._inspect.history import History, current_history
from orchestrator._inspect.log_masking import mask_sample
from orchestrator._inspect.sandbox.environment import ShellEnvironment
from tests.support.cli import REPO
from tests.support.model_server import KEY, ModelServer, call, http_error

# Patches


def reply(text):
    output = ModelOutput.from_content("mockllm", text)
    # Without a usage, the mock provider would download a vocabulary to count with.
    output.usage = ModelUsage(input_tokens=1, output_tokens=2, total_tokens=3)
    return output


def mock_model(answer=lambda *request: reply("from the provider"), **config):
    config = GenerateConfig(**config)
    return get_model("mockllm/model", config=config, memoize=False, custom_outputs=answer)


def last_call():
    return [event for event in transcript().events if isinstance(event, ModelEvent)][-1]


def test_model_api_generate_can_be_wrapped_and_is_called_by_keyword():
    async def wrapper(*, input, tools, tool_choice, config):
        output, call = await generate(input, tools, tool_choice, config)
        return reply(f"{output.completion}, changed"), call

    async def ask():
        return await model.generate("Hello"), last_call().output

    model = mock_model()
    generate = model.api.generate
    compat.replace_generate(model, wrapper)
    returned, recorded = asyncio.run(ask())
    assert returned.completion == recorded.completion == "from the provider, changed"
    assert recorded.usage.total_tokens == 3


def test_model_api_generate_is_wrapped_for_one_model_only():
    wrapped, other = mock_model(), mock_model()
    compat.replace_generate(wrapped, mock.AsyncMock(return_value=reply("cached")))
    assert asyncio.run(wrapped.generate("Hello")).completion == "cached"
    assert asyncio.run(other.generate("Hello")).completion == "from the provider"


def test_model_api_generate_is_called_for_each_attempt(monkeypatch):
    model = mock_model(max_retries=1)
    monkeypatch.setattr(model.api, "should_retry", lambda error: True)
    monkeypatch.setattr(model.api, "retry_wait", lambda: lambda state: 0)
    compat.replace_generate(model, mock.AsyncMock(side_effect=[OSError("busy"), reply("second")]))
    assert asyncio.run(model.generate("Hello")).completion == "second"


def test_every_call_goes_through_model_generate_before_the_provider_is_looked_up():
    def prepare(model):
        if model is ours:
            compat.replace_generate(model, mock.AsyncMock(return_value=reply("prepared")))

    ours = mock_model()
    with mock.patch.object(Model, "_generate", Model._generate):
        compat.before_model_calls(prepare)
        assert asyncio.run(ours.generate("Hello")).completion == "prepared"


def test_model_api_should_retry_and_is_auth_failure_decide_on_retries(monkeypatch):
    model, inner = mock_model(max_retries=1), OSError("stale key")
    monkeypatch.setattr(model.api, "retry_wait", lambda: lambda state: 0)
    monkeypatch.setattr(model.api, "is_auth_failure", lambda error: error is inner)
    monkeypatch.setattr(model.api, "refresh_credentials", refreshed := mock.AsyncMock())
    compat.wrap_retry_rules(model, lambda own, error: not own(error), lambda error: inner)
    compat.replace_generate(model, mock.AsyncMock(side_effect=[KeyError(), reply("second")]))
    assert asyncio.run(model.generate("Hello")).completion == "second"
    refreshed.assert_awaited_once()


def served_model(server, name):
    url = server.flags(name)[-1]
    return get_model(name, base_url=url, api_key=KEY, memoize=False)


@pytest.mark.parametrize("name", ["openai-api/local/m", "openai/gpt-5", "anthropic/claude-x"])
def test_sdk_requests_go_through_the_clients_send_also_after_initialize(name):
    async def count(send, request, **options):
        sent.append(request)
        return await send(request, **options)

    async def ask_twice(model):
        await model.generate("Hello")
        await model.api.aclose()
        model.api.initialize()
        await model.generate("Hello")

    sent = []
    with ModelServer(lambda request: "Hi.") as server:
        model = served_model(server, name)
        compat.wrap_http_send(model, count)
        asyncio.run(ask_twice(model))
    assert len(sent) >= len(server.requests) == 2


def test_chat_requests_are_written_by_tools_to_openai_and_messages_to_openai():
    with ModelServer(lambda request: "Hi.") as server:
        model = served_model(server, "openai-api/local/m")
        compat.edit_chat_requests(
            model,
            lambda tool: tool.update(description="Edited."),
            lambda given, written: written[0].update(name=given[0].text),
        )
        asyncio.run(model.generate("Hello", [ToolInfo(name="wait", description="Wait.")]))
    [request] = server.requests
    assert request.body["tools"][0]["function"]["description"] == "Edited."
    assert request.messages[0]["name"] == "Hello"


def test_chat_replies_are_read_by_chat_choices_from_completion():
    with ModelServer(lambda request: [call("wait")]) as server:
        model = served_model(server, "openai-api/local/m")
        compat.edit_chat_replies(model, lambda made: setattr(made, "id", "edited"))
        output = asyncio.run(model.generate("Hello"))
    assert output.message.tool_calls[0].id == "edited"


def test_the_active_model_event_and_its_call_can_be_read_during_an_attempt():
    async def wrapper(**request):
        result = await generate(**request)
        seen.extend([compat.current_attempt().model, compat.last_exchange().response["model"]])
        return result

    seen = []
    with ModelServer(lambda request: "Hi.") as server:
        model = served_model(server, "openai-api/local/m")
        generate = model.api.generate
        compat.replace_generate(model, wrapper)
        asyncio.run(model.generate("Hello"))
    assert seen == ["openai-api/local/m", "m-resolved"]


def test_no_content_is_inspects_filler():
    from inspect_ai._util.constants import NO_CONTENT

    assert compat.NO_CONTENT == NO_CONTENT


def test_transcript_events_and_attachments_are_logged_as_changed_in_place(tmp_path, monkeypatch):
    masker = mock.Mock(
        text=lambda text: text.replace("marmalade", "[masked]"),
        value=lambda value, *marked: value,
        marks=lambda key: False,
    )
    masker.for_remarks.return_value = masker

    @solver
    def talks():
        async def solve(state, generate):
            # Inspect moves a long text out of the call, into an attachment.
            await get_model().generate("marmalade " * 50)
            assert any("marmalade" in text for text in transcript().attachments.values())
            mask_sample(state, masker)
            return state

        return solve

    monkeypatch.chdir(tmp_path)
    [log] = inspect_ai.eval(
        inspect_ai.Task([Sample("Hello")], solver=talks()),
        model=mock_model(lambda *request: reply("I say marmalade")),
        display="none",
        log_dir=str(tmp_path),
        log_model_api=True,
        log_realtime=False,
        ctl_server=False,
    )
    assert log.status == "success", log.error
    logged = read_eval_log(log.location).samples[0].model_dump_json()
    assert "I say [masked]" in logged
    assert "marmalade" not in logged


def test_the_sdk_sends_the_same_request_from_an_extra_body():
    tools = [ToolInfo(name="wait", description="Wait.")]
    config = GenerateConfig(extra_body={"top_k": 3})
    with ModelServer(lambda request: "Hi.") as server:
        plain, quick = (served_model(server, "openai-api/local/m") for _ in range(2))
        sdk = quick.api.client.chat.completions
        create = mock.Mock(wraps=sdk.create)
        with mock.patch.object(type(sdk), "create", create):
            compat.send_chat_unchecked(quick)
        for model in (plain, quick):
            asyncio.run(model.generate("Hello", tools, config=config))
    assert not create.call_args.kwargs["messages"]
    assert server.requests[0].body == server.requests[1].body


def test_a_history_changes_neither_what_is_sent_nor_what_is_logged():
    def respond(request):
        return http_error(400) if request.messages[-1]["content"] == "Fail." else "Hi."

    async def converse(model, history):
        said = {text: ChatMessageUser(content=text) for text in ("A", "B", "C", "D", "Fail.")}
        logged = []
        for texts in turns:
            with compat.using(history), contextlib.suppress(Exception):
                await model.generate([said[text] for text in texts])
            logged.append([message.text for message in last_call().input])
        return logged, last_call().call.request["messages"]

    turns = [["A"], ["A", "B", "C"], ["A", "D", "C"], ["A", "D"], ["A", "D", "Fail."]]
    written = []
    with ModelServer(respond) as server:
        model = served_model(server, "openai-api/local/m")
        compat.edit_chat_requests(model, print, lambda given, _: written.extend(given))
        logged, failed = asyncio.run(converse(model, History()))
    assert [[one["content"] for one in request.messages] for request in server.requests] == turns
    assert logged == turns
    assert [one["content"] for one in failed] == turns[-1]
    assert [message.text for message in written] == ["A", "B", "C", "D", "C", "Fail."]


@pytest.mark.parametrize("is_on", [True, False])
def test_no_history_is_used_while_a_hook_is_on(is_on):
    hooks = [mock.Mock(enabled=lambda: is_on)]
    found = mock.patch("inspect_ai.hooks._hooks.get_all_hooks", return_value=hooks)
    with found, compat.using(History()):
        assert (current_history() is None) == is_on


_A_WORKERS_EVAL = """
import sys
from orchestrator._inspect import compat

compat.import_quickly()
import inspect_ai
from inspect_ai.dataset import Sample

with compat.unattended(), compat.hide_sdks(["openai", "anthropic"]):
    task = inspect_ai.Task([Sample("Hello")], solver=[])
    [log] = inspect_ai.eval(task, model="none", display="none", ctl_server=False)
print(log.status, *{"acp", "openai", "anthropic", "inspect_ai._display.textual.app"} & {*sys.modules})
from inspect_ai.agent._acp.server import acp_server_accepting_clients

print(acp_server_accepting_clients())
"""


def test_an_eval_can_do_without_sdks_the_full_screen_display_and_the_server_for_editors(tmp_path):
    command = [sys.executable, "-c", _A_WORKERS_EVAL]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "success\nFalse\n"


def test_compat_loads_without_inspect():
    """Or it would be too late to defer any of it."""
    with mock.patch.dict(sys.modules) as modules:
        modules.update({name: None for name in modules if name.startswith("inspect_ai")})
        runpy.run_path(compat.__file__, run_name=compat.__name__)


# Errors


def test_a_cancelled_call_is_recorded_as_model_call_cancelled():
    async def cancel_a_call():
        sent = asyncio.Event()

        async def hang(*request):
            sent.set()
            await asyncio.Event().wait()

        transcript()  # Made here, so that the call's task shares it.
        call = asyncio.create_task(mock_model(hang).generate("Hello"))
        await sent.wait()
        call.cancel()
        await asyncio.wait([call])
        return last_call()

    assert compat.was_cancelled(asyncio.run(cancel_a_call()))


def test_the_none_model_is_named_none_and_says_no_model_specified():
    model = get_model("none")
    assert str(model) == "none/none"
    with pytest.raises(Exception) as raised:
        asyncio.run(model.api.generate([], [], "none", GenerateConfig()))
    assert compat.is_missing_model(str(raised.value))


def test_parse_tool_call_is_in_the_traceback_of_unreadable_arguments():
    from inspect_ai.model._call_tools import parse_tool_call

    parameters = ToolParams(properties={"day": ToolParam(type="string")})
    tool = ToolInfo(name="book", description="Book a day.", parameters=parameters)
    with pytest.raises(ValueError, match="month") as raised:
        parse_tool_call("1", "book", "2026-13-01", [tool])
    assert compat.raised_by_tool_call_parser(raised.value)
    assert not compat.raised_by_tool_call_parser(ValueError())


def test_prerequisite_error_has_a_message_in_bold_and_blue(monkeypatch):
    monkeypatch.delenv("NOWHERE_API_KEY", raising=False)
    with pytest.raises(Exception) as raised:
        get_model("openai-api/nowhere/model", memoize=False)
    message = compat.message_without_markup(raised.value)
    assert "No NOWHERE_API_KEY defined" in message
    assert "[" not in message


# Inspect's own commands in a sandbox


class RecordingSandbox(ShellEnvironment):
    """Runs nothing. It notes each command, and answers as the sandbox tools would."""

    def __init__(self):
        super().__init__(shell=None)
        self.commands = []

    async def exec(self, cmd, input=None, cwd=None, env=None, *args, **kwargs):
        self.commands.append((cmd, input, env or {}))
        result = {"pid": 1, "state": "completed", "exit_code": 0, "chunks": []}
        answer = {"jsonrpc": "2.0", "id": 1, "result": result}
        return ExecResult(True, 0, json.dumps(answer), "")

    def no_events(self):
        return contextlib.nullcontext()

    def last_request(self):
        cmd, stdin, _ = self.commands[-1]
        assert compat.runs_sandbox_tools(cmd)
        request = json.loads(stdin)
        return cmd[0], request["method"], request["params"]


async def start_process(sandbox):
    from inspect_ai.util._sandbox.exec_remote import exec_remote_streaming

    options = ExecRemoteStreamingOptions(stdin_open=True)
    return await exec_remote_streaming(sandbox, ["cat", "a file"], 0.01, options)


def test_privileged_exec_runs_sh_with_the_system_path():
    from inspect_ai.util._sandbox._privileged import privileged_exec

    sandbox = RecordingSandbox()
    asyncio.run(privileged_exec(sandbox, ["id"], user=None))
    [(cmd, _, env)] = sandbox.commands
    assert compat.is_setup_command(cmd, env)
    assert not compat.is_setup_command(cmd, {})


def test_the_sandbox_tools_are_started_with_start_server(monkeypatch):
    from inspect_ai.tool._sandbox_tools_utils import sandbox as tools

    system = {"architecture": "amd64", "libc": "glibc"}
    monkeypatch.setattr(tools, "detect_sandbox_os", mock.AsyncMock(return_value=system))
    for step in (
        "_tools_user_for",
        "ensure_framework_directory",
        "_extract_tools_tree",
        "verify_framework_directory",
    ):
        monkeypatch.setattr(tools, step, mock.AsyncMock(return_value=None))
    sandbox = RecordingSandbox()
    asyncio.run(tools._inject_container_tools_code(sandbox))
    [(cmd, _, env)] = sandbox.commands
    assert compat.runs_sandbox_tools(cmd)
    assert compat.is_setup_command(cmd, env)


def test_exec_remote_start_carries_the_command():
    sandbox = RecordingSandbox()
    asyncio.run(start_process(sandbox))
    program, method, params = sandbox.last_request()
    assert (method, params["command"]) == (compat.START_PROCESS, "cat 'a file'")
    assert not compat.is_housekeeping(program, method, params)


@pytest.mark.parametrize(
    ("action", "housekeeping"),
    [
        pytest.param(anext, True, id="poll"),
        pytest.param(lambda process: process.kill(), True, id="kill"),
        pytest.param(lambda process: process.close_stdin(), True, id="close_stdin"),
        pytest.param(lambda process: process.write_stdin("ls"), False, id="write_stdin"),
    ],
)
def test_exec_remote_methods_are_told_apart_by_name(action, housekeeping):
    async def act():
        await action(await start_process(sandbox))

    sandbox = RecordingSandbox()
    asyncio.run(act())
    assert compat.is_housekeeping(*sandbox.last_request()) == housekeeping


def test_json_rpc_response_chunks_are_fetched_by_a_chunk_method():
    from inspect_ai.util._sandbox._json_rpc_transport import _JSON_RPC_RESPONSE_CHUNK_METHOD

    assert compat.is_housekeeping("tools", _JSON_RPC_RESPONSE_CHUNK_METHOD, {})


@pytest.mark.parametrize("method", ["version", "bash_session_new_session"])
def test_bash_session_opens_with_version_and_new_session(method):
    from inspect_ai.tool._tools import _bash_session

    assert f'method="{method}"' in inspect.getsource(_bash_session)
    assert compat.is_housekeeping("tools", method, {})


def test_sandbox_agent_bridge_starts_model_proxy(monkeypatch):
    from inspect_ai.agent._bridge.sandbox import bridge
    from inspect_ai.tool._sandbox_tools_utils import sandbox as tools

    async def serve(*args):
        started = args[-1]
        started.set()

    async def open_bridge():
        async with bridge.sandbox_agent_bridge():
            return sandbox.last_request()

    sandbox = RecordingSandbox()
    for module in (bridge, tools):
        injected = mock.AsyncMock(return_value=sandbox)
        monkeypatch.setattr(module, "sandbox_with_injected_tools", injected)
    monkeypatch.setattr(bridge, "run_model_service", serve)
    monkeypatch.setattr(bridge, "_monitor_proxy", mock.AsyncMock())
    program, method, params = asyncio.run(open_bridge())
    assert method == compat.START_PROCESS
    assert compat.is_housekeeping(program, method, params)


# No other module reaches into Inspect


def private_names(source):
    names = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom(level=0):
                names += [f"{node.module}.{alias.name}" for alias in node.names]
            case ast.Attribute(attr=name) if name.startswith("_"):
                names.append(ast.unparse(node))
            case ast.Constant(value=str(text)):
                names.append(text)
    return [name for name in names if re.match(r"inspect_ai(\.\w+)*\._(?!_\w+__$)", name)]


def test_no_other_module_imports_a_private_part_of_inspect():
    files = [*REPO.glob("orchestrator/**/*.py"), *REPO.glob("scorers/**/*.py")]
    files.remove(REPO / "orchestrator/_inspect/compat.py")
    found = {str(file.relative_to(REPO)): private_names(file.read_bytes()) for file in files}
    assert {file: names for file, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import inspect_ai._util.error",
        "from inspect_ai import _util",
        "from inspect_ai.util._sandbox import self_check",
        "def late():\n    from inspect_ai.model import _model",
        "inspect_ai.model._model.active_model()",
        "importlib.import_module('inspect_ai.log._transcript')",
    ],
)
def test_each_way_to_a_private_part_is_noticed(source):
    assert private_names(source)


def test_providers_send_a_written_schema_as_it_is():
    from inspect_ai.util._json import json_schema_dump

    schema = {"type": "object", "title": "T", "properties": {"a": {"const": 1, "default": None}}}
    tool = ToolInfo(name="t", description="T.", parameters=compat.schema_as_written(schema, schema))
    assert json_schema_dump(tool.model_copy(deep=True).parameters) == schema
