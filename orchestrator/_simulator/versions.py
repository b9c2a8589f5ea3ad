"""The simulators' versions. Change one whenever the same task could be played differently."""

SCRIPTED = "scripted"

SCRIPTED_VERSION = "2"
PROMPT_VERSION = "2"


def version_of(simulator: str) -> str:
    """`simulator` is `scripted`, or the name of a user model."""
    return SCRIPTED_VERSION if simulator == SCRIPTED else PROMPT_VERSION
