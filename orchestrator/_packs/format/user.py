"""The part of the pack format that describes a task's simulated user."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from orchestrator._settings import Persona as Persona

from .strict import Strict, added_later

PERSONAS: tuple[Persona, ...] = get_args(Persona)


class Topic(Strict):
    """Something that the agent may ask the user for."""

    name: str = Field(description="What it is, such as order_id. Its words count as cues.")
    cues: list[str] = Field([], description="Other words or phrases that ask for it.")


class Fact(Topic):
    """Something that the user knows, and when they will say it."""

    value: str | int | float
    disclose: Literal["upfront", "when_asked", "when_pressed", "never"] = Field(
        "when_asked", description="when_pressed withholds it the first time that it is asked for."
    )
    phrasings: list[str] = Field([], description="Ways to say it. {value} stands for the value.")
    mistaken: str | int | float | None = Field(
        None, description="Given first by mistake, and corrected in the user's next turn."
    )


class Action(Topic):
    """Something that the user does with a tool of its own, when the agent asks for it."""

    tool: str
    args: dict[str, Any] = {}


class User(Strict):
    """The simulated user: what they want, what they know and how they behave."""

    persona: Persona = "cooperative"
    reason: str | None = Field(None, description="Why they call, in their own words.")
    openings: list[str] = Field(
        [], description="First messages to choose from. Default: the reason."
    )
    facts: list[Fact] = []
    unknown: list[Topic] = Field([], description="What the user does not know.")
    pushback: list[str] = Field([], description="Said in turn, each time the agent refuses.")
    declines: list[str] = Field([], description="Cues of an offer that the user says no to.")
    follow_ups: list[str] = Field(
        [], description="Further requests, each once the last is settled."
    )
    actions: list[Action] = []
    instructions: str = Field("", description="Free text for a model user.")
    prompt: str | None = added_later(
        None, "A model user's whole system prompt, in which {instructions} stands for those."
    )
    stop_words: list[Annotated[str, Field(pattern=r"\S")]] = added_later(
        [], "With a `prompt`: a message that holds one of these ends the episode at once."
    )
    greeting: Annotated[str, Field(pattern=r"\S")] | None = added_later(
        None, "What the agent is taken to have said before the user's first message."
    )
    tools: list[str] | None = added_later(
        None, "Those of the user's tools that a model user is offered. Default: all."
    )

    @model_validator(mode="after")
    def _has_a_part(self) -> Self:
        if not self.reason and not self.instructions:
            raise ValueError("needs a 'reason', or 'instructions' for a model user. Add one.")
        return self

    @model_validator(mode="after")
    def _prompt_stands_alone(self) -> Self:
        if self.prompt is None:
            if self.stop_words:
                raise ValueError("'stop_words' are those of a 'prompt'. Add one, or remove them.")
            return self
        if not self.stop_words:
            raise ValueError("needs 'stop_words': those with which its 'prompt' says to leave.")
        if "{instructions}" not in self.prompt:
            raise ValueError("its 'prompt' lacks {instructions}. Put that where they belong.")
        told = {"instructions", "prompt", "stop_words", "greeting", "tools"}
        if untold := self.model_dump(exclude_defaults=True).keys() - told:
            raise ValueError(
                f"a user with a 'prompt' is never told its '{min(untold)}'. "
                "Say that in its 'instructions' instead."
            )
        return self

    @property
    def needs_model(self) -> bool:
        """Free text alone is more than the scripted user can play."""
        return not self.reason
