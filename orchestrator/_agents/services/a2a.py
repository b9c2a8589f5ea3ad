"""Turns sent to a service that speaks A2A, through that protocol's own SDK."""

import asyncio
import uuid
from typing import Any

import httpx2
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.helpers import new_data_part, new_text_part
from a2a.types import (
    AgentCard,
    GetTaskRequest,
    Message,
    Part,
    Role,
    SendMessageRequest,
    Task,
    TaskState,
)
from a2a.utils.constants import TransportProtocol
from google.protobuf.json_format import MessageToDict, MessageToJson

from orchestrator._episode.stops import Stop

from .answers import read_usage, read_version
from .client import ServiceClient
from .turns import Answer, Dropped, NoAnswer, Turn

_POLL_SECONDS = 0.25
_AT_WORK = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)
_ANSWERED = (
    TaskState.TASK_STATE_COMPLETED,
    TaskState.TASK_STATE_INPUT_REQUIRED,
    TaskState.TASK_STATE_REJECTED,
)


class A2AConversation:
    """One episode, as one of the service's contexts."""

    def __init__(self, url: str, http: ServiceClient) -> None:
        self._url, self._http = httpx2.URL(url), http
        self._client: Client | None = None
        self._context_id = ""
        self._open_task_id = ""
        self._heard: set[tuple[str, str]] = set()
        """An open task comes back with all its artifacts, of which only the new are said."""

    async def ask(self, turn: Turn) -> Answer:
        self._client = self._client or await self._connected()
        try:
            return await self._ask(self._client, turn)
        except NoAnswer:
            raise
        except Exception as error:  # The SDK raises all kinds at an answer that it cannot read.
            detail = f"The service's A2A answer is an error: {type(error).__name__}: {error}"
            raise NoAnswer(Stop.AGENT_CRASH, detail) from None

    async def _connected(self) -> Client:
        """A card that we cannot use says nothing of the agent, which has not seen its task."""
        try:
            return await self._connect()
        except Exception as error:
            if isinstance(error, NoAnswer) and error.ending.stop is Stop.PROVIDER_OUTAGE:
                raise
            stop = Stop.PROVIDER_OUTAGE if isinstance(error, Dropped) else Stop.PROVIDER_REJECTED
            detail = f"the agent's card cannot be read, or offers no JSON-RPC or HTTP+JSON: {error}"
            raise NoAnswer(stop, detail) from None

    async def _ask(self, client: Client, turn: Turn) -> Answer:
        [response] = [one async for one in client.send_message(self._request(turn))]
        if response.HasField("message"):
            self._context_id = response.message.context_id or self._context_id
            self._open_task_id = ""
            return self._answer(_text(response.message.parts), response.message)
        task = response.task
        while task.status.state in _AT_WORK:
            await asyncio.sleep(_POLL_SECONDS)
            task = await client.get_task(GetTaskRequest(id=task.id))
        return self._answer(self._words_of(task), task.status.message, task)

    async def _connect(self) -> Client:
        path = self._url.path.rstrip("/")
        if not path.endswith(".json"):
            path += "/.well-known/agent-card.json"
        origin = str(self._url.copy_with(path="/", query=None))
        resolver = A2ACardResolver(self._http, origin)
        self._card: AgentCard = await resolver.get_agent_card(path, {"params": self._url.params})
        for interface in self._card.supported_interfaces:
            # A card often names the address that its server binds, and could name any host at all.
            interface.url = str(self._url.copy_with(path=httpx2.URL(interface.url).path))
        bindings: list[str] = [TransportProtocol.JSONRPC, TransportProtocol.HTTP_JSON]
        config = ClientConfig(
            streaming=False, httpx_client=self._http, supported_protocol_bindings=bindings
        )
        return ClientFactory(config).create(self._card)

    def _request(self, turn: Turn) -> SendMessageRequest:
        episode = turn.model_dump(exclude={"messages"})
        message = Message(
            message_id=str(uuid.uuid4()),
            context_id=self._context_id,
            task_id=self._open_task_id,
            role=Role.ROLE_USER,
            parts=[new_text_part(turn.messages[-1]["content"])],
            metadata=episode,
        )
        if "application/json" in self._card.default_input_modes:
            message.parts.append(new_data_part(episode))
        return SendMessageRequest(message=message)

    def _words_of(self, task: Task) -> str:
        state, words = task.status.state, _text(task.status.message.parts)
        if state not in _ANSWERED:
            name = TaskState.Name(state).removeprefix("TASK_STATE_").lower()
            raise NoAnswer(Stop.AGENT_CRASH, f"The service's task ended as {name}. {words}".strip())
        if task.id != self._open_task_id:
            self._heard.clear()
        self._context_id = task.context_id
        self._open_task_id = task.id if state == TaskState.TASK_STATE_INPUT_REQUIRED else ""
        made = [(artifact.artifact_id, _text(artifact.parts, "")) for artifact in task.artifacts]
        texts = [text for key, text in made if (key, text) not in self._heard]
        self._heard.update(made)
        if not texts and not words and task.history and task.history[-1].role == Role.ROLE_AGENT:
            words = _text(task.history[-1].parts)
        return "\n\n".join(filter(None, dict.fromkeys([*texts, words])))

    def _answer(self, text: str, *sources: Message | Task) -> Answer:
        usages = (MessageToDict(source.metadata).get("usage") for source in sources)
        usage = read_usage(next(filter(None, usages), None))
        return Answer(text, usage, read_version(self._card.version))


def _text(parts: Any, between: str = "\n") -> str:
    """An artifact's parts are often the pieces of one streamed text."""
    return between.join(filter(None, map(_part_text, parts)))


def _part_text(part: Part) -> str:
    if part.HasField("data"):
        return str(MessageToJson(part.data, indent=None, ensure_ascii=False))
    return str(part.text)
