"""Builds Dockerfiles on the real engine, and looks into the images."""

import contextlib
import secrets

from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.docker.probe import output_of
from orchestrator._sandbox.images.dockerfiles import dockerfile_image

FROM = "ARG ORCHESTRATE_BASE\nFROM $ORCHESTRATE_BASE\n"


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def said_in(image, command):
    with contextlib.closing(Engine()) as engine:
        return output_of(engine, image, ["sh", "-c", command]).decode().splitlines()


def built(folder, dockerfile, files=None, *, fresh=False, **options):
    """`fresh`: an image from an earlier run of the tests will not do."""
    comment = f"# {secrets.token_hex(4)}\n" if fresh else ""
    write_files(folder, {"Dockerfile": dockerfile + comment, **(files or {})})
    with contextlib.closing(Engine()) as engine:
        return dockerfile_image(engine, folder / "Dockerfile", **options)
