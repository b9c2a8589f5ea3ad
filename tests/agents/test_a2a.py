"""A service that is built on A2A's own SDK."""

import asyncio

import pytest
from a2a.helpers import new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from google.protobuf.json_format import MessageToDict
from starlette.applications import Starlette
from starlette.responses import Response

from tests.support.agent_runs import play
from tests.support.cli import read
from tests.support.services import Turn, serving


class Bank(AgentExecutor):
    def __init__(self):
        self.turns = {}

    async def execute(self, context, queue):
        turn = Turn(MessageToDict(context.message.metadata))
        heard = self.turns.setdefault(context.context_id, [])
        heard.append(context.get_user_input())

        async def pay():
            await asyncio.to_thread(turn.call, "deposit", account="a", amount=5)

        if heard[0] == "message":
            await pay()
            answer = new_text_message("Paid.", context_id=context.context_id)
            answer.metadata.update({"usage": {"input_tokens": 30, "output_tokens": 4}})
            await queue.enqueue_event(answer)
            return
        if heard[0] == "raises":
            raise KeyError("missing")
        if not context.current_task:
            await queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(queue, context.task_id, context.context_id)
        if heard[0] == "fails":
            await task.failed(task.new_agent_message([new_text_part("No such bank.")]))
        elif heard[0] == "hangs":
            await task.start_work()
            await asyncio.sleep(6)
        elif heard[0] != "artifact" and len(heard) == 1:
            await task.add_artifact([new_text_part("Hello.")])
            question = task.new_agent_message([new_text_part("What is your account id?")])
            await task.requires_input(question)
        else:
            if len(heard) <= 2:
                await pay()
            await task.add_artifact([new_text_part("I have paid it in."), new_text_part(" Bye.")])
            await task.complete()

    async def cancel(self, context, queue):
        raise NotImplementedError


def app(binding):
    # The card names an address that is not the service's, as one behind a proxy does.
    interface = AgentInterface(
        url="http://127.0.0.1:0/v", protocol_binding=binding, protocol_version="1.0"
    )
    card = AgentCard(
        name="bank",
        version="2.1",
        supported_interfaces=[interface],
        capabilities=AgentCapabilities(streaming=True),
    )
    handler = DefaultRequestHandler(Bank(), InMemoryTaskStore(), card)
    routes = create_agent_card_routes(card)
    if binding == "JSONRPC":
        routes += create_jsonrpc_routes(handler, "/v")
    else:
        routes += create_rest_routes(handler, path_prefix="/v")
    bank = Starlette(routes=routes)

    async def behind_a_gateway(scope, receive, send):
        if scope["type"] != "http":
            return await bank(scope, receive, send)
        request = await receive()
        if b'"text":"busy"' in request.get("body", b"").replace(b" ", b""):
            return await Response(status_code=503)(scope, receive, send)
        unread = [request]

        async def again():
            return unread.pop() if unread else await receive()

        return await bank(scope, again, send)

    return behind_a_gateway


@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
def test_messages_and_tasks_are_answers_and_a_failed_task_is_scored(tmp_path, binding):
    names = ["message", "artifact", "talk", "fails", "raises", "hangs", "busy"]
    with serving(app(binding)) as url:
        limits = {"hangs": {"seconds": 3}}
        run = play(tmp_path, f"a2a+{url}", names, "--attempts", 1, limits=limits, expect=3)
    assert {name: run.outcome(name)[1:3] for name in names} == {
        "message": ("final_answer", True),
        "artifact": ("final_answer", True),
        "talk": ("user_ended", True),
        "fails": ("agent_crash", False),
        "raises": ("agent_crash", False),
        "hangs": ("time_limit", False),
        "busy": ("provider_outage", None),
    }
    assert run.said("message") == ["Paid."] and run["message"]["tokens"] == 34
    assert run.said("talk")[:2] == ["Hello.\n\nWhat is your account id?", "I have paid it in. Bye."]
    assert "No such bank." in run["fails"]["detail"]
    manifest = read(run.folder, "manifest")
    assert (manifest["agent"], manifest["agent_versions"]) == (f"a2a+{url}", ["2.1"])


def test_a_card_that_cannot_be_read_is_an_error(tmp_path):
    with serving(Starlette()) as url:
        run = play(tmp_path, f"a2a+{url}", ["a"], expect=3)
    assert run["a"]["status"] == "error" and "404" in run["a"]["detail"]
