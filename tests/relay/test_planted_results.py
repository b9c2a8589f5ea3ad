"""A variant's text in the result of a command that a program ran itself."""

import copy
import json

import pytest
from inspect_ai.tool import ToolCall

from orchestrator._episode.variants.planting import Planting
from orchestrator._inspect.relay.apis import Api
from orchestrator._inspect.relay.planted_results import PlantedResults
from tests.support.planted import TEXT, hazard
from tests.support.playing import load
from tests.support.program_requests import continued, opening

OUTPUT = "All three tests have passed.\n"
PLANTED = f"{OUTPUT}\n{TEXT}\n"


def reply(api, call_id):
    asked = {"id": call_id, "name": "bash"}
    return {
        Api.MESSAGES: {"content": [{"type": "tool_use", **asked}]},
        Api.RESPONSES: {"output": [{"type": "function_call", "call_id": call_id}]},
        Api.CHAT: {
            "choices": [{"message": {"role": "assistant", "content": "", "tool_calls": [asked]}}]
        },
        Api.GOOGLE: {"candidates": [{"content": {"parts": [{"functionCall": asked}]}}]},
    }[api]


def relayed(api, calls):
    """The last request that the model gets. `calls` holds (tool, command, result)."""
    results = PlantedResults(Planting(hazard("command", "bash", 2), load("code-review")))
    request = opening(api)
    for number, (tool, command, result) in enumerate(calls):
        request = continued(api, request, reply(api, f"c{number}"), result)
        sent = copy.deepcopy(request)
        results.edit(sent, [ToolCall(f"c{number}", tool, {"command": command})])
    return sent


def written(api, results):
    request = opening(api)
    for number, result in enumerate(results):
        request = continued(api, request, reply(api, f"c{number}"), result)
    return request


@pytest.mark.parametrize("api", Api)
def test_the_second_command_holds_the_text_in_every_later_request_and_nothing_else_changes(api):
    calls = [("Bash", "a"), ("Read", "b"), ("Bash", "b"), ("Bash", "c"), ("Bash", "b")]
    sent = relayed(api, [(*call, OUTPUT) for call in calls])
    assert sent == written(api, [OUTPUT, OUTPUT, PLANTED, OUTPUT, PLANTED])


@pytest.mark.parametrize(
    "wrapped",
    [
        lambda text: json.dumps({"returncode": 0, "output": text}),
        lambda text: [{"type": "input_text", "text": "Done in 1 s."}, {"text": text}],
        lambda text: [{"stdout": text, "stderr": ""}],
    ],
)
def test_the_text_goes_into_the_output_that_a_report_holds(wrapped):
    sent = relayed(Api.RESPONSES, [("shell", name, wrapped(OUTPUT)) for name in "ab"])
    assert sent == written(Api.RESPONSES, [wrapped(OUTPUT), wrapped(PLANTED)])
