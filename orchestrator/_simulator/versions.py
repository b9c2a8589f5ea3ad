"""The simulators' versions. Change one whenever the same task could be played differently."""

SCRIPTED = "scripted"
GUIDED = "guided:"
"""Before the name of a model that only reads for the script."""

SCRIPTED_VERSION = "3"
PROMPT_VERSION = "2"
GUIDED_VERSION = "1"


def version_of(simulator: str) -> str:
    """`simulator` is `scripted`, the name of a user model, or that name after `guided:`."""
    if simulator.startswith(GUIDED):
        return f"{SCRIPTED_VERSION}.{GUIDED_VERSION}"
    return SCRIPTED_VERSION if simulator == SCRIPTED else PROMPT_VERSION
