"""Images that travel in a file to a machine with no Docker."""

import gzip
import hashlib
import io
import json
import os
import platform
import shutil
import stat
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.images import recipes
from orchestrator._sandbox.oci import cleanup, image_file, image_store
from tests.support.cli import orchestrate, results
from tests.support.fuzzing import seeded
from tests.support.images import FROM
from tests.support.oci import require_oci
from tests.support.packs import deposit_task, write_pack
from tests.support.shell_packs import FIX, bash, repair_task, write_shell_pack

TAG = "orchestrate-world:1"
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine())
DOCKERFILE = f"""{FROM}
RUN mkdir -p /srv/old /srv/emptied && touch /srv/old/a /srv/emptied/b /srv/gone
RUN rm /srv/gone /srv/emptied/b && touch /srv/emptied/c && chown 7:8 /srv/old
COPY note /srv/note
ENV GREETING=hello
"""
SEE_LAYERS = """
[ "$(cd /srv; echo * */* $(stat -c %u:%g old) $GREETING $(cat note))" = \
  "emptied note old emptied/c old/a 7:8 hello first" ] || rm calc.py
"""


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    require_oci()
    monkeypatch.setenv("ORCHESTRATE_OCI_HOME", str(tmp_path / "store"))
    return tmp_path / "store"


def tar(*members):
    """Each is (name, bytes), or (name, a kind of member, its link's target)."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content, *target in members:
            member = tarfile.TarInfo(name)
            if isinstance(content, bytes) and not target:
                member.size = len(content)
            else:
                member.type, member.linkname, content = content, str(target[0]), b""
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def file_of(layer, stored=None, index=None, **description):
    digest = f"sha256:{hashlib.sha256(layer).hexdigest()}"
    description = {"architecture": ARCHITECTURE, "rootfs": {"diff_ids": [digest]}, **description}
    documents = {
        "config.json": description,
        "manifest.json": [{"Config": "config.json", "RepoTags": [TAG], "Layers": ["layer"]}],
        "orchestrate.json": index
        or {"format_version": 1, "images": {"r": {"tag": TAG, "base": None, "versions": {}}}},
    }
    texts = [(name, json.dumps(document).encode()) for name, document in documents.items()]
    return tar(("layer", stored or layer), *texts)


def loaded(store, content):
    """The folder of its one layer."""
    path = store.with_name("images.tar")
    path.write_bytes(content)
    assert image_file.load(path) == [TAG]
    return store / "layers" / image_store.find(TAG).layers[0]


def test_a_machine_with_no_docker_plays_what_was_saved_and_nothing_that_has_changed(tmp_path):
    tools = write_pack(tmp_path / "tools", [deposit_task("pay")])
    task = repair_task(reference=[FIX, bash(SEE_LAYERS)])
    files = {"image/Dockerfile": DOCKERFILE, "image/note": "first"}
    shell = write_shell_pack(
        tmp_path / "shell", [task], files, sandbox={"dockerfile": "image/Dockerfile"}
    )
    file = tmp_path / "new/images.tar"
    saved = json.loads(orchestrate("save-images", tools, shell, "--out", file, "--json").stdout)

    def without_docker(*args, **options):
        return orchestrate(*args, env={"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}, **options)

    def refusal(pack):
        return " ".join(
            without_docker("eval", pack, "--runtime", "oci", cwd=tmp_path, expect=3).stderr.split()
        )

    assert "orchestrate load-images" in refusal(tools)
    assert json.loads(without_docker("load-images", file, "--json").stdout) == saved
    for pack in (tools, shell):
        without_docker("eval", pack, "--runtime", "oci", "--out", pack.with_suffix(".run"))
        assert [row["passed"] for row in results(pack.with_suffix(".run")).values()] == [True]
    without_docker("replay", shell.with_suffix(".run"))
    without_docker("doctor", "--runtime", "oci")

    (shell / "image/note").write_text("second")
    (tools / "world.py").write_text((tools / "world.py").read_text() + "\n# An edit.\n")
    for pack in (tools, shell):
        assert "No image has been loaded for" in refusal(pack)
    cleaned = json.loads(without_docker("clean", "--images", "--json").stdout)
    assert cleaned["removed_images"] == len(saved["images"])


def test_a_layer_keeps_its_links_and_marks_what_it_removes(store):
    layer = tar(
        ("./a/b/file", b"text"),
        ("a/hard", tarfile.LNKTYPE, "./a/b/file"),
        ("a/soft", tarfile.SYMTYPE, "/etc/passwd"),
        ("a/.wh.gone", b""),
        ("a/b/.wh..wh..opq", b""),
        ("disk", tarfile.BLKTYPE, ""),
        ("../../climber", b"inside"),
    )
    folder = loaded(store, gzip.compress(file_of(layer, stored=gzip.compress(layer))))
    assert sorted(os.listdir(folder)) == ["a", "climber"]
    assert (folder / "a/hard").read_text() == "text"
    assert os.readlink(folder / "a/soft") == "/etc/passwd"
    assert stat.S_ISCHR((folder / "a/gone").stat().st_mode)
    assert os.getxattr(folder / "a/b", "trusted.overlay.opaque") == b"y"
    assert stat.S_IMODE((store / "layers").stat().st_mode) == 0o700


LAYER = tar(("file", b"text"))


def test_a_layer_whose_removal_was_interrupted_is_unpacked_again(store, monkeypatch):
    def interrupted(folder, **_):
        (folder / "file").unlink()
        raise KeyboardInterrupt

    loaded(store, file_of(LAYER))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "rmtree", interrupted)
        image_store.remove_all()
    assert (loaded(store, file_of(LAYER)) / "file").read_text() == "text"


def test_a_folder_that_holds_a_users_own_files_loses_none(store):
    own = [store / name for name in ("containers/db/file", "images/a.json", "layers/roads/file")]
    for file in own:
        file.parent.mkdir(parents=True)
        file.touch()
    (store / "layers").chmod(0o755)
    with pytest.raises(InputError, match="layers is there already, and is not for root alone"):
        loaded(store, file_of(LAYER))
    assert (cleanup.remove_orphans(), image_store.remove_all()) == (0, 0)
    assert all(file.exists() for file in own)


def test_an_image_saved_by_another_version_is_not_played(tmp_path, monkeypatch):
    pack = Pack(write_shell_pack(tmp_path, [repair_task()]))
    before = recipes.Recipes(pack).digest(pack.file.sandbox)
    assert recipes.Recipes(pack).digest(pack.file.sandbox) == before
    monkeypatch.setattr(recipes, "version", lambda _: "99")
    assert recipes.Recipes(pack).digest(pack.file.sandbox) != before


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "is no tar archive"),
        (b"name: a pack\n" * 100, "is no tar archive"),
        (file_of(LAYER)[:3000], "cut short"),
        (tar(("manifest.json", b"[]")), "it lacks orchestrate.json"),
        (file_of(LAYER, index={"format_version": 2}), "wrong at format_version"),
        (file_of(LAYER, stored=tar(("file", b"other"))), "does not match its digest"),
        (file_of(LAYER, stored=b"\x28\xb5\x2f\xfd"), "zstd"),
        (file_of(LAYER, architecture="s390x"), "is for s390x"),
        (file_of(LAYER, rootfs={"diff_ids": ["../../up"]}), "wrong at rootfs.diff_ids.0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fix_and_leaves_no_image(store, content, said):
    with pytest.raises(InputError, match=rf"images\.tar: .*{said}.*save-images"):
        loaded(store, content)
    assert not image_store.find(TAG)
    assert not any(one.is_dir() for one in store.glob("layers/*"))


def test_no_layer_writes_outside_its_folder(store, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "b").write_text("untouched")
    before = [(one.stat().st_mode, one.stat().st_nlink) for one in (outside, outside / "b")]
    parts = st.sampled_from(["a", "b", "..", ".", ".wh.a", ".wh.b", ".wh..", ".wh..wh..opq"])
    names = st.lists(parts, min_size=1, max_size=3).map("/".join)
    kinds = st.sampled_from([tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.DIRTYPE, tarfile.FIFOTYPE])
    targets = names | st.sampled_from([outside, outside / "b", "../../../outside"])
    members = st.tuples(names, st.just(b"written")) | st.tuples(names, kinds, targets)

    @seeded(150)
    @given(st.lists(members, max_size=5), st.none() | st.integers(0, 14_000))
    def check(members, spoilt):
        content = bytearray(file_of(tar(*members)))
        if spoilt is not None:
            content[spoilt] ^= 0x41
        store.with_name("images.tar").write_bytes(content)
        try:
            image_file.load(store.with_name("images.tar"))
        except InputError as error:
            assert str(error).startswith(str(store.with_name("images.tar")))
        assert (os.listdir(outside), (outside / "b").read_text()) == (["b"], "untouched")
        assert [
            (one.stat().st_mode, one.stat().st_nlink) for one in (outside, outside / "b")
        ] == before

    check()
