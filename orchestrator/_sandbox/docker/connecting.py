"""Finds the engine as the `docker` program does, and chooses the client for it."""

import os
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docker
import requests
from docker.context.config import get_current_context_name

from orchestrator._errors import EngineError

from .clients import DockerClient, PodmanClient
from .ssh import SshAdapter, SshFailed

_FIRST_CONTACT_SECONDS = 15
_USUAL = "unix:///var/run/docker.sock"
_NO_ENGINE_ADVICE = """Either:
  - start Docker (Docker Desktop, or `sudo systemctl start docker`), and check that your user may
    use it (`docker ps`);
  - point DOCKER_HOST or a Docker context at an engine that is running; or
  - add `--runtime process`, which needs no engine but isolates nothing."""


@dataclass(frozen=True)
class Endpoint:
    """Where an engine is."""

    url: str
    tls: Any = None
    context: str | None = None

    @property
    def is_local(self) -> bool:
        return self.url.startswith(("unix:", "http+unix:", "npipe:"))

    def __str__(self) -> str:
        return f"{self.url}, the Docker context '{self.context}'" if self.context else self.url


def find_endpoint() -> Endpoint:
    try:
        name = os.environ.get("DOCKER_CONTEXT") or get_current_context_name() or "default"
        if os.environ.get("DOCKER_HOST") or name == "default":
            given = docker.utils.kwargs_from_env()
            return Endpoint(given.get("base_url", _USUAL), given.get("tls"))
        context = docker.ContextAPI.get_context(name)
    except docker.errors.TLSParameterError:
        raise EngineError(
            "DOCKER_TLS_VERIFY or DOCKER_CERT_PATH is set, but ca.pem, cert.pem and key.pem are not "
            f"all in {os.environ.get('DOCKER_CERT_PATH') or '~/.docker'}."
        ) from None
    except Exception as error:
        raise EngineError(f"Docker's settings cannot be read: {error}") from None
    # The client would go to the local engine without a word.
    if context is None or not context.Host:
        raise EngineError(f"There is no Docker context '{name}'. `docker context ls` lists them.")
    return Endpoint(context.Host, context.TLSConfig or _server_only_tls(context), name)


def connect(endpoint: Endpoint, most_kept: int) -> DockerClient:
    ssh = SshAdapter(endpoint.url, most_kept) if endpoint.url.startswith("ssh://") else None

    def client(kind: type[DockerClient], version: str) -> DockerClient:
        api = kind(
            _USUAL if ssh else endpoint.url,
            version,
            _FIRST_CONTACT_SECONDS,
            tls=not ssh and endpoint.tls,
            max_pool_size=most_kept,
        )
        if ssh:
            api.mount("http+docker://", ssh)
        # Looking up proxies costs more than a local request. And REQUESTS_CA_BUNDLE would take the
        # place of the engine's own authority.
        api.trust_env = False
        if api.base_url.startswith(("http://", "https://")):
            api.proxies = requests.utils.get_environ_proxies(api.base_url)
        return api

    try:
        first = client(DockerClient, docker.constants.MINIMUM_DOCKER_API_VERSION)
        found = first.version(api_version=False)
        if not ssh:
            first.close()
        is_podman = any("Podman" in part["Name"] for part in found.get("Components") or [])
        return client(PodmanClient if is_podman else DockerClient, found["ApiVersion"])
    except Exception as error:
        if ssh:
            ssh.close()
        cause = _root_cause(error)
        said = f"No Docker Engine answers at {endpoint}"
        if isinstance(cause, SshFailed):
            raise EngineError(f"{said}. {cause}.") from None
        why = getattr(cause, "strerror", None) or cause
        if isinstance(cause, ssl.SSLError):
            raise EngineError(f"{said} ({why}). Check the TLS certificates.") from None
        raise EngineError(f"{said} ({why}). {_NO_ENGINE_ADVICE}") from None


def _server_only_tls(context: Any) -> Any:
    """The client sees TLS only in a context that has a client certificate too."""
    authority = Path(context.tls_path, "docker", "ca.pem")
    if not authority.is_file():
        return None
    skips = context.endpoints["docker"]["SkipTLSVerify"]
    return docker.tls.TLSConfig(ca_cert=str(authority), verify=not skips)


def _root_cause(error: BaseException) -> BaseException:
    while not isinstance(error, SshFailed) and (cause := error.__cause__ or error.__context__):
        error = cause
    return error
