"""Pulls an image, with the credentials that `docker pull` would use."""

import hashlib
import json
import subprocess

import docker
import structlog
from docker import auth

from orchestrator._errors import EngineError, EngineRefusal
from orchestrator._files.locks import machine_lock

from ..docker.engine import Engine, engine_errors
from .engine_stream import messages

_HELPER_SECONDS = 60

log = structlog.get_logger()


def image_id(engine: Engine, image: str) -> str | None:
    """None if the engine does not have it."""
    with engine_errors(f"look for {image}"):
        try:
            return str(engine.api.inspect_image(image)["Id"])
        except docker.errors.NotFound:
            return None


def pull_if_missing(engine: Engine, image: str, platform: str | None = None) -> None:
    if image_id(engine, image):
        return
    with machine_lock(f"pull-{hashlib.sha256(image.encode()).hexdigest()[:16]}"):
        if not image_id(engine, image):
            _pull(engine, image, platform)


def _pull(engine: Engine, image: str, platform: str | None) -> None:
    log.info("Pulling an image", image=image)
    with engine_errors(f"pull {image}"):
        repository, tag = docker.utils.parse_repository_tag(image)
        credentials, trouble = _credentials(auth.resolve_repository_name(repository)[0])
        query = {"fromImage": repository, "tag": tag or "latest", "platform": platform}
        headers = {"X-Registry-Auth": auth.encode_header(credentials)}
        try:
            for _ in messages(engine, "/images/create", query, headers):
                pass
        except EngineRefusal as error:
            raise EngineError(f"The engine could not pull {image}: {error}{trouble}") from None


def _credentials(registry: str) -> tuple[dict[str, str], str]:
    """With what went wrong in getting them, which matters only if the registry wants some."""
    config = auth.load_config()
    stored = auth.AuthConfig({"auths": config.auths}).resolve_authconfig(registry) or {}
    if not (name := config.get_credential_store(registry)):
        return stored, ""
    helper = f"docker-credential-{name}"
    server = auth.INDEX_URL if registry == auth.INDEX_NAME else registry
    try:
        return _from_helper(helper, server) or stored, ""
    except (OSError, subprocess.TimeoutExpired) as error:
        why = "is not on PATH" if isinstance(error, FileNotFoundError) else f"failed ({error})"
    except subprocess.CalledProcessError as error:
        if "credentials not found" in error.stdout:
            return stored, ""
        why = f"failed ({(error.stderr or error.stdout).strip()[-300:]})"
    except (ValueError, KeyError, TypeError):
        why = "gave an answer that cannot be read"
    return stored, f"\n{helper}, which your Docker config names for {registry}, {why}."


def _from_helper(helper: str, server: str) -> dict[str, str]:
    """The client's own way has no time-out, and lets the helper write to our stderr."""
    done = subprocess.run(
        [helper, "get"],
        input=server,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_HELPER_SECONDS,
        check=True,
    )
    answer = json.loads(done.stdout)
    if not answer["Secret"]:
        return {}
    if answer["Username"] == "<token>":
        return {"serveraddress": server, "identitytoken": answer["Secret"]}
    return {"serveraddress": server, "username": answer["Username"], "password": answer["Secret"]}
