"""Archives that come out of a container are hostile."""

import io
import itertools
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrate_scorers.workspace import File
from orchestrator._sandbox.archives import (
    ArchiveTooLarge,
    DamagedArchive,
    overlaid,
    pack_files,
    unpack_files,
)
from tests.support.fuzzing import seeded

X = File(b"x")


def archive(*entries, format=tarfile.PAX_FORMAT):
    """Each entry is (name, type, the content or a link's target)."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=format) as tar:
        for name, kind, content in [("top", tarfile.DIRTYPE, ""), *entries]:
            entry = tarfile.TarInfo(name)
            entry.type = kind
            if kind == tarfile.REGTYPE:
                entry.size = len(content)
            else:
                entry.linkname = content
            tar.addfile(entry, io.BytesIO(content.encode()))
    return buffer.getvalue()


def test_files_come_back_as_they_went_in():
    files = {
        "a/é": File(b"\0\xff"),
        "run": File(b"#!", executable=True),
        "l": File(b"/etc", link=True),
    }
    packed = pack_files({f"top/{name}": file for name, file in files.items()})
    assert unpack_files([packed[:700], packed[700:]], 100) == files


def test_devices_and_names_that_point_outside_are_dropped():
    names = ["top/../x", "/top/x", "../x", "top//x", "top/./x", "top/" + "é" * 1600, "top/kept"]
    entries = [(name, tarfile.REGTYPE, "x") for name in names]
    entries += [
        ("top/d", kind, "") for kind in (tarfile.CHRTYPE, tarfile.BLKTYPE, tarfile.FIFOTYPE)
    ]
    entries += [("top/hard", tarfile.LNKTYPE, "/outside/kept")]
    assert unpack_files([archive(*entries)], 100) == {"kept": X}


def test_hard_links_and_endless_streams_count_towards_the_cap():
    links = [(f"top/{n}", tarfile.LNKTYPE, "top/a") for n in range(10)]
    packed = archive(("top/a", tarfile.REGTYPE, "x" * 10), *links)
    assert len(unpack_files([packed], 110)) == 11
    for chunks in ([packed], itertools.repeat(bytes(2**20))):
        with pytest.raises(ArchiveTooLarge):
            unpack_files(chunks, 109)


def test_an_archive_that_is_cut_short_is_never_taken_for_a_whole_one():
    packed = archive(("top/a", tarfile.REGTYPE, "x"), ("top/b", tarfile.REGTYPE, "x"))
    for length in range(0, 7 * 512, 128):
        with pytest.raises(DamagedArchive):
            unpack_files([packed[:length]], 100)


def test_what_is_laid_over_wins_every_clash():
    under = {"a": X, "a.txt": X, "b/c": X, "d": X, "e/f": X}
    over = dict.fromkeys(["a/in", "b", "d"], File(b"new"))
    assert overlaid(under, over) == {"a.txt": X, "e/f": X, **over}


def test_a_name_that_is_not_utf_8_hides_no_other_file():
    entries = [("top/a?", tarfile.REGTYPE, "x"), ("top/a\udcff", tarfile.REGTYPE, "odd")]
    assert unpack_files([archive(*entries)], 100) == {"a?": X}
    assert unpack_files([archive(entries[1])], 100) == {"a?": File(b"odd")}


PARTS = st.sampled_from(["a", "b", "a", "..", ".", "", "\udcff", "é", "1" * 120, "a\n9 path=b"])
NAMES = st.lists(PARTS, min_size=1, max_size=3).filter(lambda parts: parts[-1])
NAMES = NAMES.map(lambda parts: "/".join(["top", *parts]))
KINDS = [*[tarfile.REGTYPE] * 3, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.DIRTYPE, b"6", b"Z"]
ARCHIVES = st.builds(
    lambda entries, format: archive(
        *((n, k, ascii(c)[1:-1]) for n, k, c in entries), format=format
    ),
    st.lists(st.tuples(NAMES, st.sampled_from(KINDS), NAMES), min_size=1, max_size=4),
    st.sampled_from([tarfile.PAX_FORMAT, tarfile.GNU_FORMAT]),
)
PLACES = st.sampled_from([0, 1, 124, 125, 133, 156, 482]) | st.integers(0, 511)
DAMAGE = st.tuples(st.integers(1, 8), PLACES, st.sampled_from(b"\0\x80\xff-17SxgL/"))


@seeded(100)
@given(ARCHIVES, st.lists(DAMAGE, max_size=2), st.integers(100, 3000))
def test_an_archive_gives_one_of_two_errors_or_the_safe_files_that_tarfile_finds(
    data, damage, size
):
    data = bytearray(data)
    for number, place, byte in damage:
        block = number * 512
        data[block + place] = byte
        if data[block + 257 : block + 262] == b"ustar":  # Keep the header's checksum right.
            data[block + 148 : block + 156] = b" " * 8
            data[block + 148 : block + 155] = b"%06o\0" % sum(data[block : block + 512])
    try:
        files = unpack_files([data[at : at + size] for at in range(0, len(data), size)], 2000)
    except (DamagedArchive, ArchiveTooLarge):
        assert damage
        return
    assert sum(len(file.data) for file in files.values()) <= 2000
    for path in files:
        assert not {b"", b".", b".."} & set(path.encode().split(b"/"))
        assert not any(other.startswith(path + "/") for other in files)
    if damage:
        return
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        theirs = {
            entry.name[4:].replace("\udcff", "?"): File(
                tar.extractfile(entry).read() if entry.isfile() else entry.linkname.encode(),
                link=entry.issym(),
            )
            for entry in tar
            if (entry.isfile() or entry.issym())
            and not {"", ".", ".."} & set(entry.name.split("/"))
        }
        if not any(entry.islnk() for entry in tar):
            assert files == {
                name: file
                for name, file in theirs.items()
                if not any(other.startswith(name + "/") for other in theirs)
            }
