"""All that we rely on in Inspect beyond its public interface. No other module may do so.

Each reliance has a test in tests/inspect_/test_compat.py, which fails by name when Inspect changes.
This module is loaded before Inspect is, so it imports Inspect only for types.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import importlib
import re
import sys
import traceback
import types
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from .history import History, converted, current_history

if TYPE_CHECKING:
    from inspect_ai.event import Event, ModelEvent
    from inspect_ai.log import Transcript
    from inspect_ai.model import ChatMessage, Model, ModelCall
    from inspect_ai.tool import ToolParams

# Patches

ProviderGenerate = Callable[..., Coroutine[Any, Any, Any]]


def replace_generate(model: Model, generate: ProviderGenerate) -> None:
    """Sends each attempt at a model call to `generate`, in place of the provider's own.

    Inspect's hooks can watch a call, but cannot answer it, or change its reply or its error.
    """
    model.api.generate = generate  # type: ignore[method-assign]


@functools.cache
def before_model_calls(prepare: Callable[[Model], None]) -> None:
    """Hands `prepare` each model as it is called, whoever opened it. A hook gets only its name."""
    from inspect_ai.model import Model

    plain = Model._generate

    def generate(model: Model, *args: Any, **kwargs: Any) -> Any:
        prepare(model)
        return plain(model, *args, **kwargs)

    Model._generate = generate  # type: ignore[method-assign, assignment]


def schema_as_written(written: dict[str, Any], schema: dict[str, Any]) -> ToolParams:
    """Inspect's own would lose `title`, `const`, `oneOf` and more, and forbid further arguments.

    Every provider gets what it sends from `model_dump`. `schema` is a form that Inspect accepts.
    """
    # Inspect refuses a solver's tool if an argument has no description.
    described = {n: {"description": n} | one for n, one in schema["properties"].items()}
    parameters = _written_schema()(**{**schema, "properties": described})
    parameters._written = written
    return parameters  # type: ignore[no-any-return]


@functools.cache
def _written_schema() -> Any:
    from inspect_ai.tool import ToolParams

    class WrittenSchema(ToolParams):
        _written: dict[str, Any]

        def model_dump(self, **_: Any) -> dict[str, Any]:
            return copy.deepcopy(self._written)

    return WrittenSchema


def wrap_retry_rules(
    model: Model,
    should_retry: Callable[[Callable[[Exception], Any], Exception], Any],
    clients_error: Callable[[Exception], Exception],
) -> None:
    """`should_retry` gets the provider's own rule first. Only the client's error shows a stale key."""
    api: Any = model.api
    api.should_retry = functools.partial(should_retry, api.should_retry)
    is_auth_failure = api.is_auth_failure
    api.is_auth_failure = lambda error: is_auth_failure(clients_error(error))


def wrap_http_send(model: Model, wrapper: Callable[..., Awaitable[Any]]) -> None:
    """Sends each HTTP request of an SDK like OpenAI's to `wrapper`, with httpx's `send` put first."""

    def wrap(client: Any) -> None:
        http: Any = getattr(client, "_client", None)
        if hasattr(http, "send") and "send" not in vars(http):
            http.send = functools.partial(wrapper, http.send)

    _for_each_client(model, wrap)


def send_chat_unchecked(model: Model) -> None:
    """For the providers that Inspect builds on OpenAI's chat format. The request is the same.

    The SDK walks each message and tool beside its type, which is most of a call's cost, to convert
    what Inspect has already made plain. It sends an `extra_body` as it is.
    """

    def create(plain: Callable[..., Any], **request: Any) -> Any:
        given = {key: request.get(key) for key in ("messages", "tools")}
        ready = {key: value for key, value in given.items() if isinstance(value, list)}
        request.update(dict.fromkeys(ready, ()))
        request["extra_body"] = {**ready, **(request.get("extra_body") or {})}
        return plain(**request)

    def wrap(client: Any) -> None:
        if client and "create" not in vars(completions := client.chat.completions):
            completions.create = functools.partial(create, completions.create)

    if hasattr(model.api, "tools_to_openai"):
        _for_each_client(model, wrap)


def _for_each_client(model: Model, wrap: Callable[[Any], None]) -> None:
    api: Any = model.api
    initialize = api.initialize

    def initialize_and_wrap() -> None:
        initialize()
        wrap(getattr(api, "client", None))

    wrap(getattr(api, "client", None))
    api.initialize = initialize_and_wrap  # Some providers make their client late, or anew.


def edit_chat_requests(
    model: Model,
    edit_tool: Callable[[dict[str, Any]], None],
    edit_messages: Callable[[list[ChatMessage], list[dict[str, Any]]], None],
) -> None:
    """For the providers that Inspect builds on OpenAI's chat format. Others are left as they are."""
    api: Any = model.api
    if not hasattr(api, "tools_to_openai"):
        return
    write_tools, write_messages = api.tools_to_openai, api.messages_to_openai

    def tools(given: Any) -> Any:
        written = write_tools(given)
        for tool in written:
            edit_tool(tool["function"])
        return written

    async def edited(given: list[ChatMessage]) -> Any:
        written = await write_messages(given)
        edit_messages(given, written)
        return written

    async def messages(given: list[ChatMessage]) -> Any:
        # A subclass may write a message by what comes after it, or change it later.
        if not (history := current_history()) or type(api).__name__ != "OpenAICompatibleAPI":
            return await edited(given)
        written = history.known(messages, given)
        written += await edited(given[len(written) :])
        history.keep(messages, given, written)
        return _RememberedMessages(written)

    api.tools_to_openai, api.messages_to_openai = tools, messages


class _RememberedMessages(list[Any]):
    """All but the newest are the very ones of the last turn."""


def using(history: History) -> contextlib.AbstractContextManager[None]:
    """Around a model call. It is not used while a hook is on, which may change an old message."""
    from inspect_ai.hooks._hooks import get_all_hooks

    if any(hook.enabled() for hook in get_all_hooks()):
        return contextlib.nullcontext()
    _record_only_new_messages()
    return history.in_use()


@functools.cache
def _record_only_new_messages() -> None:
    """Where a `History` is in use, Inspect's records of a call share the last call's messages.

    It would serialise each message again to see if it had changed, validate it again, and copy
    the whole request.
    """
    from inspect_ai.event import ModelEvent
    from inspect_ai.model import ModelCall, _model

    snapshot_all, create = _model._snapshot_messages, ModelCall.create
    validate_event = ModelEvent.__init__

    def snapshots(messages: list[ChatMessage]) -> list[ChatMessage]:
        if current_history():
            return _RememberedMessages(converted(_model._snapshot_message, messages))
        return snapshot_all(messages)

    def init_event(event: ModelEvent, /, **fields: Any) -> None:
        if isinstance(messages := fields.get("input"), _RememberedMessages):
            validate_event(event, **{**fields, "input": []})
            event.input += messages
        else:
            validate_event(event, **fields)

    def create_call(request: Any, response: Any, filter: Any = None, time: Any = None) -> ModelCall:
        def recorded(message: Any) -> Any:
            alone: Any = create({"messages": [message]}, None, filter).request["messages"]
            return alone[0]

        messages = request.get("messages") if isinstance(request, dict) else None
        if not isinstance(messages, _RememberedMessages):
            return create(request, response, filter, time)
        call = create({**request, "messages": []}, response, filter, time)
        call.request["messages"] = converted(recorded, messages, purpose=create_call)
        return call

    _model._snapshot_messages = snapshots
    ModelEvent.__init__ = init_event  # type: ignore[method-assign, assignment]
    ModelCall.create = staticmethod(create_call)  # type: ignore[method-assign]


def edit_chat_replies(model: Model, edit_call: Callable[[Any], None]) -> None:
    """For the same providers. `edit_call` gets each of the SDK's tool calls, even from a stream."""
    api: Any = model.api
    if not hasattr(api, "chat_choices_from_completion"):
        return
    read_choices = api.chat_choices_from_completion

    def choices(completion: Any, tools: Any) -> Any:
        for choice in completion.choices:
            for call in choice.message.tool_calls or []:
                edit_call(call)
        return read_choices(completion, tools)

    api.chat_choices_from_completion = choices


def rewrite_transcript(
    transcript: Transcript, edit_event: Callable[[Event], None], edit_text: Callable[[str], str]
) -> None:
    """Changes a running sample's events and attachments in place, and so what is logged.

    Inspect has no hook that can change a sample before its log is written.
    """
    for event in transcript.events:
        edit_event(event)
    attachments = transcript.attachments
    attachments.update({name: edit_text(text) for name, text in attachments.items()})


overwrite_field = object.__setattr__
"""Sets a field of one of Inspect's records, even a frozen one, with no validation."""


# Work that a worker has no use for


@contextlib.contextmanager
def hide_sdks(names: Iterable[str]) -> Iterator[None]:
    """Inside this, Inspect takes these providers' SDKs for not installed.

    It would load all that are in the first sample, which takes seconds.
    """
    from inspect_ai.model import _assistant_internal

    flags = [f"_HAS_{name.upper()}" for name in names]
    with _replaced(_assistant_internal, **dict.fromkeys(flags, False)):
        yield


@contextlib.contextmanager
def unattended() -> Iterator[None]:
    """For an eval that has no display, and that no editor can attach to.

    Inspect would still lay out its panels each second, and open an editor's session for each sample.
    """
    from inspect_ai._display.rich import display
    from inspect_ai.agent._acp.transport import _acp_live_active

    def nothing(*_: Any) -> str:
        return ""

    token = _acp_live_active.set(True)  # A session inside another does nothing.
    try:
        with _replaced(display, tasks_live_status=nothing, tasks_results=nothing):
            yield
    finally:
        _acp_live_active.reset(token)


@contextlib.contextmanager
def _replaced(module: types.ModuleType, **values: Any) -> Iterator[None]:
    before = {name: value for name, value in vars(module).items() if name in values}
    vars(module).update({name: values[name] for name in before})
    try:
        yield
    finally:
        vars(module).update(before)


def import_quickly() -> None:
    """Imports Inspect, in a process with no terminal.

    Every eval would load the full-screen display and the server for editors, in over a second.
    """
    from pydantic._internal import _fields

    _defer("inspect_ai._display.textual.display", TextualDisplay=type("TextualDisplay", (), {}))
    _defer(_EDITOR_SERVER, acp_server=_editor_server)
    # To make help for a command of Inspect's, pydantic would look for the source of every module.
    with _replaced(_fields, extract_docstrings_from_cls=lambda *_, **__: {}):
        importlib.import_module("inspect_ai")


_EDITOR_SERVER = "inspect_ai.agent._acp.server"


def _editor_server(**options: Any) -> Any:
    if options["transport"]:
        return _real_module(_EDITOR_SERVER).acp_server(**options)
    return contextlib.nullcontext()


class _DeferredModule(types.ModuleType):
    """Has stand-ins for a few of a module's names, and loads the module for any other."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(_real_module(self.__name__), name)


def _defer(name: str, **stand_ins: Any) -> None:
    module = _DeferredModule(name)
    vars(module).update(stand_ins)
    sys.modules.setdefault(name, module)


def _real_module(name: str) -> types.ModuleType:
    if isinstance(sys.modules.get(name), _DeferredModule):
        del sys.modules[name]
    return importlib.import_module(name)


# The attempt at a model call that is under way

NO_CONTENT = "(no content)"
"""What Inspect puts in place of an empty reply."""


def current_attempt() -> ModelEvent | None:
    from inspect_ai.log._samples import _active_model_event

    return _active_model_event.get()


def last_exchange() -> ModelCall | None:
    """The attempt's latest request and its reply, which a provider that raises does not return."""
    from inspect_ai.log._samples import active_model_event_call

    return active_model_event_call()


# Errors, for which Inspect has no public types


def was_cancelled(call: ModelEvent) -> bool:
    return "model call cancelled" in (call.error or "")[:50]


def is_missing_model(error_text: str) -> bool:
    return "No model specified" in error_text


def raised_by_tool_call_parser(error: BaseException) -> bool:
    """Inspect reads arguments as JSON or YAML, and lets some of the parsers' errors out."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_code.co_name == "parse_tool_call" for frame, _ in frames)


def message_without_markup(error: BaseException) -> str:
    """Inspect styles its message for the terminal when a key or a package is missing."""
    return re.sub(r"\[/?(bold|blue)[a-z ]*\]", "", str(getattr(error, "message", error)))


# Inspect's own commands in a sandbox, for which it has no public mark

START_PROCESS = "exec_remote_start"
"""The method by which Inspect asks its sandbox tools to run a command."""

_SETUP_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
_SANDBOX_TOOLS = re.compile(r"/var/tmp/\.[\w-]+/inspect-sandbox-tools")
_HOUSEKEEPING = re.compile(r"poll|kill|close_stdin|chunk|version|new_session")


def runs_sandbox_tools(cmd: list[str]) -> bool:
    """Whether this is the program that Inspect installs. It takes a JSON-RPC request on stdin."""
    return bool(cmd and _SANDBOX_TOOLS.fullmatch(cmd[0]))


def is_setup_command(cmd: list[str], env: dict[str, str]) -> bool:
    """Whether Inspect is probing the sandbox, or installing or starting its tools."""
    if cmd[:2] == ["/bin/sh", "-c"] and env.get("PATH") == _SETUP_PATH:
        return True
    return cmd[1:] == ["start-server"] and runs_sandbox_tools(cmd)


def is_housekeeping(program: str, method: str, params: dict[str, Any]) -> bool:
    """Whether a request to the sandbox tools only manages a process, or starts the model proxy."""
    return bool(_HOUSEKEEPING.search(method)) or params.get("command") == f"{program} model_proxy"
