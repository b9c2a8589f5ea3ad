"""All that we rely on in Inspect beyond its public interface. No other module may do so.

Each reliance has a test in tests/inspect_/test_compat.py, which fails by name when Inspect changes.
This module is loaded before Inspect is, so it imports Inspect only for types.
"""

from __future__ import annotations

import contextlib
import functools
import re
import sys
import traceback
from collections.abc import Callable, Coroutine, Iterable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from inspect_ai.event import Event, ModelEvent
    from inspect_ai.log import Transcript
    from inspect_ai.model import Model

# Patches

ProviderGenerate = Callable[..., Coroutine[Any, Any, Any]]


def wrap_generate(model: Model, wrapper: ProviderGenerate) -> None:
    """Sends each attempt at a model call to `wrapper`, with the provider's `generate` put first.

    Inspect's hooks can watch a call, but cannot answer it, or change its reply or its error.
    """
    api = model.api
    api.generate = functools.partial(wrapper, api.generate)  # type: ignore[method-assign]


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


# Errors, for which Inspect has no public types


def was_cancelled(call: ModelEvent) -> bool:
    return "model call cancelled" in (call.error or "")[:50]


def is_missing_model(error_text: str) -> bool:
    return "No model specified" in error_text


def raised_by_tool_call_parser(error: BaseException) -> bool:
    """Inspect reads arguments as JSON or YAML, and lets some of the parsers' errors out."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_code.co_name == "parse_tool_call" for frame, _ in frames)


def provider_status(error: BaseException) -> int | None:
    """The HTTP status, from an SDK's error or from the one in which Inspect wraps it."""
    status = getattr(error, "status_code", None)
    return status if isinstance(status, int) else None


def provider_message(error: BaseException) -> str:
    """Inspect's own message quotes the request, and with it words that the agent chose."""
    return getattr(error, "provider_message", None) or str(error)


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


def is_process_poll(cmd: list[str], stdin: str | bytes | None) -> bool:
    return isinstance(stdin, str) and '"exec_remote_poll"' in stdin and cmd[1:] == ["exec"]
