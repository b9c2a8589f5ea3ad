"""What is read from a Dockerfile and its context before any builder sees them."""

import contextlib
import tarfile

import pytest

from orchestrator._errors import InputError
from orchestrator._eval.preparation import prepare
from orchestrator._eval.workers.job_bundle import JobBundle
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.images.build_context import BuildContext
from orchestrator._sandbox.images.dockerfile_text import DockerfileText
from orchestrator._settings.checking import settings_of
from orchestrator._store.writer import RunWriter
from tests.support.shell_packs import repair_task, write_shell_pack


@pytest.mark.parametrize(
    ("lines", "needs"),
    [
        ("RUN cat <<END > word\nRUN --mount=type=cache,target=/c x\nEND", {"a here-document": 2}),
        ("run true \\\n  # why\n  && cat <<-'A' >a\n\ttext\n\tA", {"a here-document": 2}),
        ("RUN cat << EOF > word\nhello\nEOF", {"a here-document": 2}),
        ('COPY <<"A" <<B /x/\nB\nA\nB\nCOPY --link a b', {"a here-document": 2, "COPY --link": 6}),
        ("RUN \\\n --mount=type=cache,target=/c true", {"RUN --mount": 2}),
        ("COPY --chown=1 --chmod=755 a b", {"COPY --chmod": 2}),
        ("RUN cat <<'THE END' >a\ntext\nTHE END", {"a here-document": 2}),
        ("RUN echo $((1 <<3)) # no <<END here\nCOPY --link a b", {"COPY --link": 3}),
        ("ARG TARGETARCH", {"TARGETARCH": 2}),
        ("FROM --platform=$BUILDPLATFORM b", {"BUILDPLATFORM": 2}),
        ("ADD https://git.test/a.git#v1 /a", {"ADD of a git repository": 2}),
        ("ENV A=${B%.*}", {"${B%.*}": 2}),
        ("RUN echo $((1 << 3)) 'a <<END' \"b <<END\" <<<word ${B%.*}\n# RUN cat <<END", {}),
        ('RUN ["sh", "-c", "cat <<END"]\nCOPY --from=0 --chown=1 a b\nRUN pip install --link', {}),
        ("FROM --platform=linux/amd64 b\nADD https://files.test/a.tgz /a", {}),
    ],
)
def test_what_the_classic_builder_would_get_wrong_is_found_with_its_line(lines, needs):
    assert DockerfileText(f"FROM a\n{lines}\n").needs_of_buildkit() == needs


STAGES = """# syntax=docker/dockerfile:1
# escape=`
ARG TAG=1 REGISTRY
FROM ${REGISTRY:-home.test}/tools:$TAG AS Tools-amd64
FROM other AS tools-arm64
FROM tools-$TARGETARCH AS tools
FROM --platform=linux/amd64 `
  debian:12 AS app
RUN --mount=from=tools,target=/t <<END
FROM inside
END
COPY --from=uv:0.5 /uv /bin/
FROM scratch
COPY --from=1 / /
"""


def test_only_the_images_that_the_target_is_made_from_are_pulled():
    text, given = DockerfileText(STAGES), {"TAG": "2", "TARGETARCH": "amd64"}
    wanted = {"home.test/tools:2": None, "debian:12": "linux/amd64", "uv:0.5": None}
    assert text.images(given, "app") == wanted
    assert text.images(given, None) == {"other": None}
    assert text.has_unused_stage(given, "app") and not text.has_unused_stage(given, "tools-amd64")
    assert text.without_syntax().split("\n") == ["# escape=`", "#", *STAGES.split("\n")[2:]]


def test_a_context_keeps_what_docker_keeps(tmp_path):
    rules = (
        "# a.md\n*.MD\n**/*.log\n!keep/a.log\n/tmp/\n!tmp/in\n./b?.txt\n[x-z].c\n deep/*/skip \n"
    )
    kept = ["a.c", "a.md", "b12.txt", "deep/1/ok", "keep/a.log", "keep/B.MD", "tmp/in"]
    dropped = ["B.MD", "b1.txt", "deep/1/skip/f", "keep/b.log", "r.log", "tmp/t", "y.c"]
    for name in kept + dropped:
        (tmp_path / "context" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "context" / name).touch()
    (tmp_path / "context/.dockerignore").write_text("a.*\n")
    (tmp_path / "Dockerfile").touch()
    (tmp_path / "Dockerfile.dockerignore").write_text(rules, encoding="utf-8-sig", newline="\r\n")
    context = BuildContext(tmp_path / "context", tmp_path / "Dockerfile")
    assert set(context.entries) == {*kept, ".dockerignore", "deep", "deep/1", "keep", "tmp"}

    (tmp_path / "context/.dockerignore").write_text("a\n[b\n")
    with pytest.raises(InputError, match=r"\.dockerignore, line 2: '\[b' is no pattern"):
        BuildContext(tmp_path / "context", tmp_path / "Other")


@pytest.mark.parametrize(
    ("dockerfile", "modes"), [(0o600, [0o755, 0o644, 0o755]), (0o644, [0o700, 0o600, 0o700])]
)
def test_a_strict_umask_hides_nothing_from_the_images_users(tmp_path, dockerfile, modes):
    (tmp_path / "context").mkdir()
    (tmp_path / "context/a").mkdir(0o700)
    for name, mode in {"context/b": 0o600, "context/c": 0o700, "Dockerfile": dockerfile}.items():
        (tmp_path / name).touch()
        (tmp_path / name).chmod(mode)
    context = BuildContext(tmp_path / "context", tmp_path / "Dockerfile")
    with context.archive({}) as archive, tarfile.open(fileobj=archive) as tar:
        assert [member.mode for member in tar] == modes


def test_a_runs_copy_and_a_nodes_have_the_context_that_the_pack_has(tmp_path):
    task = repair_task(sandbox={"dockerfile": "image/Dockerfile"})
    files = {"image/Dockerfile": "FROM a\n", "image/keys/id": "key"}
    image = write_shell_pack(tmp_path / "pack", [task], files) / "image"
    (image / "keys/id").chmod(0o400)
    (image / "empty").mkdir(0o700)
    for name, target in {"folder": "keys", "file": "keys/id", "nowhere": "/no/such"}.items():
        (image / name).symlink_to(target)
    prepared = prepare(settings_of(tmp_path / "pack"))
    with contextlib.closing(RunWriter(tmp_path / "run")) as writer:
        for _ in ("run", "resume"):
            writer.create(prepared.manifest, prepared.pack, prepared.plan)
    bundle = JobBundle.packed(prepared.job(tmp_path / "run"), prepared.sandboxes())
    bundle.unpack(tmp_path / "node")
    wanted = BuildContext(image, image / "Dockerfile").digest()
    for copy in (tmp_path / "run/pack", tmp_path / "node/pack"):
        assert BuildContext(copy / "image", copy / "image/Dockerfile").digest() == wanted
        assert Pack(copy).digest == prepared.pack.digest
