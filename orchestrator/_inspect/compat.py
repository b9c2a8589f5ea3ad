"""All that we rely on in Inspect beyond its public interface. No other module may do so.

Each reliance has a test in tests/inspect_/test_compat.py, which fails by name when Inspect changes.
This module is loaded before Inspect is, so it imports Inspect only for types.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import re
import sys
import traceback
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from typing import TYPE_CHECKING, Any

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
    api: Any = model.api
    initialize = api.initialize

    def wrap() -> None:
        http: Any = getattr(getattr(api, "client", None), "_client", None)
        if hasattr(http, "send") and "send" not in vars(http):
            http.send = functools.partial(wrapper, http.send)

    def initialize_and_wrap() -> None:
        initialize()
        wrap()

    wrap()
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

    async def messages(given: list[ChatMessage]) -> Any:
        written = await write_messages(given)
        edit_messages(given, written)
        return written

    api.tools_to_openai, api.messages_to_openai = tools, messages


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


@contextlib.contextmanager
def hide_sdks(names: Iterable[str]) -> Iterator[None]:
    """Import Inspect inside this, and it takes these providers' SDKs for not installed.

    It notes on import which are installed, and loads them all in the first sample.
    """
    hidden = set(names) - set(sys.modules)
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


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
