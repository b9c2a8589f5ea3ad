"""τ²-bench's task format. A key that is unknown here is refused, since it might decide a score."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Tag

from orchestrate_scorers.evidence import Actor
from orchestrator._files import NullIsAbsent
from orchestrator._packs.format.pack_file import TaskId

Side = Literal["assistant", "user"]
Basis = Literal["DB", "COMMUNICATE", "ENV_ASSERTION", "ACTION", "NL_ASSERTION"]


class _Part(NullIsAbsent, extra="forbid", frozen=True, strict=True):
    """τ² writes null for every field that is unset."""


class Action(_Part, extra="ignore"):
    """A gold action: a tool call that the agent or the user is expected to make."""

    name: str
    arguments: dict[str, Any]
    requestor: Side = "assistant"
    compare_args: list[str] | None = None

    @property
    def actor(self) -> Actor:
        return "user" if self.requestor == "user" else "agent"


class FunctionCall(_Part):
    """A call to one of the world's functions, which need not be a tool."""

    env_type: Side
    func_name: str
    arguments: dict[str, Any]


class EnvAssertion(FunctionCall):
    """A function of the final state, and the value that it must return."""

    assert_value: bool = True
    message: str = ""


class Patches(_Part):
    """A task's changes to the two databases."""

    agent_data: dict[str, Any] = {}
    user_data: dict[str, Any] = {}


class InitialState(_Part):
    """How a task's start differs from the domain's."""

    initialization_data: Patches = Patches()
    initialization_actions: list[FunctionCall] = []
    message_history: list[Any] = []


class Criteria(_Part):
    """What a task checks, and which of the checks decide the reward."""

    actions: list[Action] | None = None
    env_assertions: list[EnvAssertion] | None = None
    communicate_info: list[str] = []
    nl_assertions: list[str] = []
    reward_basis: list[Basis] = ["DB", "COMMUNICATE"]


class Instructions(_Part):
    """The user's instructions, where they are given in parts."""

    domain: str = ""
    reason_for_call: str
    known_info: str = ""
    unknown_info: str = ""
    task_instructions: str = ""


class Scenario(_Part):
    """What the simulated user is told."""

    persona: str = ""
    instructions: Annotated[
        Annotated[Instructions, Tag("parts")] | Annotated[str, Tag("text")],
        Discriminator(lambda value: "text" if isinstance(value, str) else "parts"),
    ]


class SourceTask(_Part):
    """One entry of a domain's tasks.json."""

    id: TaskId
    user_scenario: Scenario
    initial_state: InitialState = InitialState()
    evaluation_criteria: Criteria = Criteria()
    user_tools: list[str] | None = None
    required_documents: list[str] = []
    # Notes for people, and the prompt for τ²'s mode without a user.
    description: Any = None
    issues: Any = None
    annotations: Any = None
    ticket: Any = None
