"""Dockerfiles come out as `docker build` builds them, with whichever builder this machine has."""

import platform

import pytest

from orchestrator._errors import EngineError
from tests.support.engine import api
from tests.support.images import FROM, built, said_in

LIST = "cd /x; find . -mindepth 1 -printf '%P %y %m %U %l\\n' | sed 's/ $//' | sort"


@pytest.mark.parametrize(
    "ignored", ["secret", pytest.param("secret\nDockerfile", marks=pytest.mark.slow)]
)
def test_a_context_arrives_with_its_modes_links_and_empty_folders(tmp_path, ignored):
    (tmp_path / "empty").mkdir(0o700)
    (tmp_path / "key").touch(0o600)
    (tmp_path / "link").symlink_to("/nowhere")
    files = {".dockerignore": f"{ignored}\n.dockerignore\n", "secret": "answer"}
    listed = said_in(built(tmp_path, FROM + "COPY . /x\n", files), LIST)
    own = ["Dockerfile"] if ignored == "secret" else []
    assert [line.split()[0] for line in listed[:-3]] == own
    assert listed[-3:] == ["empty d 700 0", "key f 600 0", "link l 777 0 /nowhere"]


def test_with_buildkit_turned_off_a_file_that_needs_it_is_refused_by_name(tmp_path, monkeypatch):
    if "Podman" in str(api().version()):
        pytest.skip("Podman has one builder")
    monkeypatch.setenv("DOCKER_BUILDKIT", "0")
    with pytest.raises(EngineError, match=r"Dockerfile, line 3: a here-document needs BuildKit"):
        built(tmp_path, FROM + "RUN cat <<END >/word\nhello\nEND\n", fresh=True)


@pytest.mark.slow
def test_with_buildkit_turned_off_the_platforms_arguments_are_still_given(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_BUILDKIT", "0")
    lines = "ARG TARGETOS\nARG TARGETARCH=mine\nENV SAID=$TARGETOS/$TARGETARCH\n"
    image = built(tmp_path, FROM + lines, fresh=True)
    assert "SAID=linux/mine" in api().inspect_image(image)["Config"]["Env"]


def test_a_failed_buildkit_step_is_told_with_what_it_wrote(tmp_path):
    with pytest.raises(EngineError, match=r"(?s)Dockerfile could not be built.*gave up at 42"):
        built(
            tmp_path, FROM + "RUN --mount=type=tmpfs,target=/t echo gave up at $((6*7)); exit 7\n"
        )


@pytest.mark.slow
def test_mounts_stages_and_the_platform_are_buildkits(tmp_path):
    dockerfile = """# syntax=docker/dockerfile:1
ARG ORCHESTRATE_BASE
FROM $ORCHESTRATE_BASE AS unused
RUN exit 1
FROM $ORCHESTRATE_BASE AS tools
RUN echo from a stage >/tool
FROM --platform=$BUILDPLATFORM $ORCHESTRATE_BASE AS app
ARG TARGETARCH WORD
COPY --chmod=751 note /x/
RUN --mount=from=tools,target=/t --mount=source=note,target=/n cat /t/tool /n >/said \\
    && echo $TARGETARCH $WORD >>/said
FROM app
RUN exit 1
"""
    options = {"arguments": {"WORD": "given"}, "target": "app"}
    image = built(tmp_path, dockerfile, {"note": "from the context\n"}, fresh=True, **options)
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), "arm64")
    said = ["from a stage", "from the context", f"{architecture} given", "note f 751 0"]
    assert said_in(image, f"cat /said; {LIST}") == said


def test_here_documents_are_built_or_on_an_engine_without_them_refused(tmp_path):
    dockerfile = FROM + "ARG W=you\nRUN cat <<END >/a\nhello $W\nEND\nCOPY <<'END' /b\n$W\nEND\n"
    version = api().version()
    if int(version["Version"].split(".")[0]) >= 23 or "Podman" in str(version):
        assert said_in(built(tmp_path, dockerfile), "cat /a /b") == ["hello you", "$W"]
    else:
        with pytest.raises(EngineError, match=r"line 4: a here-document .* Docker 23 or later"):
            built(tmp_path, dockerfile)


@pytest.mark.slow
def test_a_local_base_that_has_changed_is_built_on_anew(tmp_path):
    name = f"orchestrate-test-{tmp_path.parent.name}"
    try:
        for word in ("old", "new"):
            api().tag(built(tmp_path / "base", f"{FROM}ENV WORD={word}\n"), name, "1")
            image = built(tmp_path / "top", f"FROM {name}:1\nENV TOP=$WORD\n")
            assert f"TOP={word}" in api().inspect_image(image)["Config"]["Env"]
    finally:
        api().remove_image(f"{name}:1")
