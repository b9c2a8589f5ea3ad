"""The part of the pack format that says how a Dockerfile is built."""

from typing import Annotated

from pydantic import AfterValidator, Field

from .strict import Strict

PackPath = Annotated[str, AfterValidator(lambda path: path.replace("\\", "/"))]


class Build(Strict):
    """What `docker build` would be given besides the Dockerfile."""

    context: PackPath | None = Field(None, description="Default: the Dockerfile's folder.")
    args: dict[str, str] = {}
    target: str | None = Field(None, description="A stage. Default: the last.")
