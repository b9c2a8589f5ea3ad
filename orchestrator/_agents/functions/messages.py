"""What a worker and a function send each other: one line of JSON for each message."""

from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from orchestrator._episode.job import Frozen
from orchestrator._episode.reported_usage import ReportedUsage
from orchestrator._episode.stops import Stop


class Message(Frozen):
    """The base of them all."""

    def line(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"


class Opening(Message):
    """The worker's first."""

    instructions: str
    goal: str
    tools: list[dict[str, Any]]
    history: list[dict[str, Any]] = []


class Answer(Message):
    """The worker's answer to a Call or a Say, in the order in which they came."""

    result: Any = None
    error: str | None = None
    is_over: bool = False


class Call(Message):
    """The function calls a tool."""

    kind: Literal["call"] = "call"
    tool: str
    args: Any = None
    unusable: str | None = None
    """Why the arguments could not be sent."""


class Say(Message):
    """The function speaks to the user."""

    kind: Literal["say"] = "say"
    text: str


class Used(Message):
    """The function reports its usage."""

    kind: Literal["used"] = "used"
    usage: ReportedUsage


class Prompted(Message):
    """The function reports its model's system prompt."""

    kind: Literal["prompted"] = "prompted"
    text: str


class Informed(Message):
    """The function has read its history."""

    kind: Literal["informed"] = "informed"


class Waited(Message):
    """Other episodes have kept the function from running, for this long in all."""

    kind: Literal["waited"] = "waited"
    seconds: float


class Ended(Message):
    """The function has returned or raised."""

    kind: Literal["ended"] = "ended"
    answer: str = ""
    stop: Stop = Stop.FINAL_ANSWER
    detail: str = ""
    read_instructions: bool = True
    is_idle: bool = True
    """False where it has left its process unfit for another episode."""


FromFunction = Call | Say | Used | Prompted | Informed | Waited | Ended

FROM_FUNCTION: TypeAdapter[FromFunction] = TypeAdapter(
    Annotated[FromFunction, Field(discriminator="kind")]
)
