"""Real package managers, large downloads, imported tasks and silent hosts. Each takes a while."""

import contextlib
import hashlib
import io
import json
import os
import socket
import subprocess
import tarfile

import pytest

from tests.support import harbor, hosts
from tests.support.cli import lines, orchestrate, results, trace
from tests.support.packs import write_pack
from tests.support.ray_cluster import RayCluster
from tests.support.shell_packs import (
    FIX,
    bash,
    outcome,
    outputs,
    python,
    repair_task,
    write_shell_pack,
)

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

NAMES = ["pypi.org", "registry.npmjs.org", "deb.test", "git.test"]
# The only setting that any client gets is to trust our authority.
TRUST = {
    "PIP_CERT": "/app/ca.pem",
    "NODE_EXTRA_CA_CERTS": "/app/ca.pem",
    "SSL_CERT_FILE": "/app/ca.pem",
}
APT = """
rm -f /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/*proxy*
echo 'deb [trusted=yes] {}://deb.test/debs ./' > /etc/apt/sources.list
apt-get update -qq >/dev/null && apt-get install -qqy one two three >/dev/null 2>&1
cat /usr/share/greetings/*
"""


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True).stdout


def write_debs(folder):
    index = ""
    for name in ("one", "two", "three"):
        control = f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: A\nDescription: x\n"
        for path, text in {
            "DEBIAN/control": control,
            f"usr/share/greetings/{name}": name[0],
        }.items():
            (folder / name / path).parent.mkdir(parents=True)
            (folder / name / path).write_text(text)
        run("dpkg-deb", "--root-owner-group", "--build", name, cwd=folder)
        data = (folder / f"{name}.deb").read_bytes()
        digest = hashlib.sha256(data).hexdigest()
        index += f"{control}Filename: ./{name}.deb\nSize: {len(data)}\nSHA256: {digest}\n\n"
    (folder / "Packages").write_text(index)


def write_npm_package(folder):
    about = {"name": "greeting", "version": "1.0.0"}
    with tarfile.open(folder / "greeting.tgz", "w:gz") as archive:
        for name, text in {
            "package.json": json.dumps(about),
            "index.js": "console.log('from npm')",
        }.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    version = {**about, "dist": {"tarball": "https://registry.npmjs.org/greeting.tgz"}}
    listing = {**about, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    (folder / "greeting").write_text(json.dumps(listing))


def write_repository(folder):
    folder.mkdir()
    (folder / "README").write_text("from git")
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=A", "-c", "user.email=a@b.test", "commit", "-m", "Add", cwd=folder)
    run("git", "update-server-info", cwd=folder)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("www")
    authority = hosts.Authority(tmp_path_factory.mktemp("ca"), NAMES)
    hosts.write_index(folder)
    write_debs(folder / "debs")
    write_npm_package(folder)
    write_repository(folder / "repo")
    (folder / "large").write_bytes(large := os.urandom(2**20) * 400)
    with hosts.Site(folder, authority.context()) as site:
        site.pem, site.digest = authority.pem, hashlib.sha256(large).hexdigest()
        site.allowed = [f"{name}={site.address}" for name in NAMES]
        yield site


def test_pip_apt_npm_git_and_curl(site, tmp_path):
    packages = ["python3-pip", "npm", "git", "curl"]
    trust = "cp ca.pem /usr/local/share/ca-certificates/ours.crt && update-ca-certificates"
    files = {"ca.pem": site.pem}
    loose = {"profile": "loose", "workdir": "/app", "packages": packages, "env": TRUST}
    env = dict.fromkeys([*TRUST, "GIT_SSL_CAINFO", "CURL_CA_BUNDLE"], "/workspace/ca.pem")
    limits = {"seconds": 1500}
    tasks = [
        repair_task(
            "loose", workspace={"files": files, "setup": trust}, sandbox=loose, limits=limits
        ),
        repair_task(
            "strict",
            workspace={"files": files},
            sandbox={"packages": packages, "env": env},
            limits=limits,
        ),
    ]
    steps = [
        bash(
            "pip install -q --target /tmp/lib greeting 2>/dev/null && python3 /tmp/lib/greeting.py"
        ),
        bash("cd /tmp && npm install --silent greeting && node node_modules/greeting"),
        bash("git clone -q https://git.test/repo/.git /tmp/repo && cat /tmp/repo/README"),
        bash("curl -sS https://deb.test/large | sha256sum"),
        # More than the container's memory, to a reader that stalls.
        bash("curl -sS http://deb.test/large http://deb.test/large | (sleep 5; wc -c)"),
        bash("head -c 100M /dev/zero | curl -sS -X POST -T - https://deb.test/"),
    ]
    cases = {
        "strict": ("strict", steps),
        "loose": ("loose", [*steps, bash(APT.format("http"))]),
        "apt over TLS": ("loose", [bash(APT.format("https"))]),
    }
    pack = write_shell_pack(tmp_path, tasks, shell={"command_seconds": 600})
    runners = hosts.played_with_hosts(pack, cases, allow_host=site.allowed)
    expected = ["hello from the index", "from npm", "from git", f"{site.digest}  -"]
    expected += [str(800 * 2**20), str(100 * 2**20)]
    assert outputs(runners["strict"]) == expected
    assert outputs(runners["loose"]) == [*expected, "ott"]
    assert outputs(runners["apt over TLS"]) == ["ott"]
    for runner in runners.values():
        assert {one.outcome for one in runner.evidence.connections if one.port != 53} == {
            "connected"
        }


def test_an_imported_task_whose_tests_install_packages_on_an_image_with_no_python(site, tmp_path):
    dockerfile = harbor.DOCKERFILE + "RUN rm /usr/bin/python3*\n"
    test = f'[ "$({APT.format("http")})" = ott ] || exit 1\n{harbor.TEST}'
    files = {"environment/Dockerfile": dockerfile, "tests/test.sh": f"#!/bin/bash\n{test}"}
    harbor.write_task(tmp_path / "tasks/one", files=files)
    orchestrate("import", "harbor", tmp_path / "tasks", "--out", tmp_path / "pack")
    flags = ["--agent", "reference", "--out", tmp_path / "run"]
    orchestrate(
        "eval", tmp_path / "pack", *flags, "--allow-verifier-host", f"deb.test={site.address}"
    )
    [result] = results(tmp_path / "run").values()
    assert result["passed"] is True
    found = lines(tmp_path / "run/episodes" / result["episode_id"] / "connections.jsonl")
    assert {(o["by"], o["host"]) for o in found if o["address"]} == {("verifier", "deb.test")}


def test_a_host_that_never_answers_is_an_error_though_the_agent_gave_up(tmp_path):
    impatient = "import urllib.request as r; r.urlopen('http://silent.test', timeout=1)"
    pack = write_shell_pack(tmp_path, [repair_task()])
    with socket.create_server(("127.0.0.1", 0)) as silent:
        allowed = f"silent.test=127.0.0.1:{silent.getsockname()[1]}"
        cases = {"tries": [FIX, python(impatient)], "does not": [FIX]}
        runners = hosts.played_with_hosts(pack, cases, allow_host=allowed)
    assert runners["tries"].ending.stop.value == "host_unreachable"
    assert outcome(runners["does not"]) == ("final_answer", True)


def test_an_agent_program_on_a_pack_with_no_shell(site, tmp_path):
    fetch = "import urllib.request as r; print(r.urlopen('http://git.test/repo/README').read())"
    (tmp_path / "agent.yaml").write_text(
        json.dumps({"command": f'python3 -c "{fetch}"', "mcp": True})
    )
    flags = [
        "--agent",
        tmp_path / "agent.yaml",
        "--model",
        "mockllm/model",
        "--out",
        tmp_path / "run",
    ]
    orchestrate(
        "eval", write_pack(tmp_path / "pack"), *flags, "--allow-host", f"git.test={site.address}"
    )
    [result] = results(tmp_path / "run").values()
    [found] = lines(tmp_path / "run/episodes" / result["episode_id"] / "connections.jsonl")
    assert (found["by"], found["host"], found["outcome"]) == ("agent", "git.test", "connected")


def test_a_ray_node_dials_for_both_profiles(tmp_path):
    fetch = "import urllib.request as r\nfor h in 'ab': print(r.urlopen(f'http://{h}.test').status)"
    tasks = [
        repair_task(name, sandbox=sandbox, reference=[python(fetch), FIX])
        for name, sandbox in {
            "strict": {},
            "loose": {"profile": "loose", "workdir": "/app"},
        }.items()
    ]
    pack, run = write_shell_pack(tmp_path / "pack", tasks), tmp_path / "run"
    with hosts.Site(tmp_path) as site, contextlib.closing(RayCluster()) as cluster:
        cluster.start(workers=1)
        flags = ["--ray", cluster.address, "--allow-host", f"a.test={site.address}", "--out", run]
        orchestrate("eval", pack, "--agent", "reference", *flags, env=cluster.env)
    assert site.requests == [("a.test", "/")] * 2
    for result in results(run).values():
        found = lines(run / "episodes" / result["episode_id"] / "connections.jsonl")
        seen = {(one["host"], one["outcome"]) for one in found}
        assert result["passed"] and {("a.test", "connected"), ("b.test", "refused")} <= seen


def test_beside_a_service_and_replayed(site, tmp_path):
    ready = ["python3", "-c", "import socket; socket.create_connection(('127.0.0.1', 80))"]
    web = {"dockerfile": "web/Dockerfile", "command": "python3 -m http.server 80", "ready": ready}
    fetch = "import urllib.request as r\nfor h in ('web', 'git.test'): print(r.urlopen(f'http://{h}').status)"
    tasks = [
        repair_task(
            name, sandbox={"services": {"web": web}, **more}, reference=[python(fetch), FIX]
        )
        for name, more in {"strict": {}, "loose": {"profile": "loose", "workdir": "/app"}}.items()
    ]
    pack = write_shell_pack(tmp_path / "pack", tasks, {"web/Dockerfile": harbor.DOCKERFILE})
    run, flags = tmp_path / "run", ["--allow-host", f"git.test={site.address}"]
    orchestrate("eval", pack, "--agent", "reference", "--out", run, *flags)
    said = [trace(run, result)[0]["result"]["output"] for result in results(run).values()]
    assert said == ["200\n200\n"] * 2
    before = len(site.requests)
    orchestrate("replay", run, *flags)
    assert len(site.requests) == before + 2
