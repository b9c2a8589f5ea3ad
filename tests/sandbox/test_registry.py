"""Private images, from a real registry on loopback, with credentials from a helper."""

import contextlib
import json
import os
import shutil
import socket
import subprocess

import pytest

from orchestrator._errors import EngineError
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images.pulling import pull_if_missing
from tests.support.cli import wait_for
from tests.support.engine import api
from tests.support.images import FROM, built, write_files

PASSWORD = "open sesame"
HTPASSWD = "ada:$2b$04$C.5/FYRxReEr70xWrW0ffO77lyImdzDljKj0mnPb0XGnatDnaEnva\n"
HELPERS = {
    "vault": f"""echo '{json.dumps({"Username": "ada", "Secret": PASSWORD})}'""",
    "locked": "echo the keychain is locked >&2; exit 1",
    "garbled": "echo hello",
}


@pytest.fixture
def configure(tmp_path, monkeypatch):
    for name, line in HELPERS.items():
        write_files(tmp_path, {f"docker-credential-{name}": f"#!/bin/sh\n{line}\n"})
        (tmp_path / f"docker-credential-{name}").chmod(0o755)
    usual = os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    plugins = {"cliPluginsExtraDirs": [f"{usual}/cli-plugins"]}
    return lambda **config: write_files(tmp_path, {"config.json": json.dumps(plugins | config)})


@pytest.fixture(scope="module")
def private_image(tmp_path_factory):
    if not shutil.which("docker-registry"):
        pytest.skip("Debian's docker-registry is not installed")
    folder = tmp_path_factory.mktemp("registry")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
        "http": {"addr": f"127.0.0.1:{port}"},
        "auth": {"htpasswd": {"realm": "test", "path": str(folder / "users")}},
    }
    write_files(folder, {"config.yml": json.dumps(config), "users": HTPASSWD})
    command = ["docker-registry", "serve", folder / "config.yml"]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    name = f"127.0.0.1:{port}/private"
    try:
        wait_for(lambda: _listens(port))
        tag = built(
            folder / "image", "FROM scratch\nCOPY a /\nENV KEPT=private\n", {"a": ""}, fresh=True
        )
        api().tag(tag, name, "1")
        said = api().push(name, "1", auth_config={"username": "ada", "password": PASSWORD})
        assert '"error' not in said
        api().remove_image(tag)
        yield f"{name}:1"
    finally:
        server.kill()
        server.wait()
        _forget(f"{name}:1")


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def _forget(image):
    if api().images(image):
        api().remove_image(image)


@pytest.mark.slow
@pytest.mark.parametrize("key", ["credsStore", "credHelpers"])
@pytest.mark.parametrize("flag", ["", "--chmod=644"], ids=["plain", "buildkit"])
def test_a_private_base_is_built_on(private_image, configure, tmp_path, key, flag):
    _forget(private_image)
    if key == "credsStore":
        configure(credsStore="vault", credHelpers={"other.test": "absent"})
    else:
        configure(credsStore="absent", credHelpers={private_image.split("/")[0]: "vault"})
    dockerfile = f"FROM {private_image}\nCOPY {flag} b /\n"
    image = built(tmp_path / "image", dockerfile, {"b": ""}, fresh=True)
    assert "KEPT=private" in api().inspect_image(image)["Config"]["Env"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("helper", "why"),
    [("absent", "is not on PATH"), ("locked", "keychain is locked"), ("garbled", "cannot be read")],
)
def test_a_pull_that_lacks_credentials_names_the_helper(private_image, configure, helper, why):
    _forget(private_image)
    configure(credsStore=helper)
    with (
        contextlib.closing(Engine()) as engine,
        pytest.raises(EngineError, match=f"(?s)could not pull.*docker-credential-{helper}.*{why}"),
    ):
        pull_if_missing(engine, private_image)


def test_broken_helpers_do_not_stop_a_build_that_needs_none(configure, tmp_path):
    # The test's own config has no contexts.
    if not os.environ.get("DOCKER_HOST") and not os.path.exists("/var/run/docker.sock"):
        pytest.skip("the engine is found through a Docker context")
    configure(credsStore="absent", credHelpers={"other.test": "locked"})
    image = built(tmp_path / "image", FROM + "ENV BUILT=yes\n", fresh=True)
    assert "BUILT=yes" in api().inspect_image(image)["Config"]["Env"]
    api().remove_image(image)
