"""Each format means the same however it was saved. Damaged, it is read, or refused by name."""

import io
import json
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator._agents.services.answers import read_answer
from orchestrator._agents.services.turns import NoAnswer
from orchestrator._errors import InputError
from orchestrator._packs.recordings.recording import Recording
from tests.support.formats import FORMATS
from tests.support.fuzzing import mangled, seeded, spliced

NOISE = st.sampled_from(
    [b"", b"\xff", b"\\ud800", b"9" * 30, b"e999", b"${", b"<<", b"../", b"\\\n", b"[]", b"1"]
    + [mark.encode() for mark in "\0\"'\\,:;=[]{}*&!#$%/.-\n\t \u2028é"]
)


def read_as(name, data):
    """What the reader makes of it, or says of it, with FOLDER for wherever it lay."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            found = repr(FORMATS[name].read(FORMATS[name].write(Path(folder), data)))
        except InputError as error:
            found = f"Refused: {error}"
        return found.replace(folder, "FOLDER")


def damaged(format_):
    texts = spliced(st.just(format_.text.encode()), NOISE)
    if format_.value is None:
        return texts
    return mangled(format_.value).map(format_.spelt) | texts


@pytest.mark.parametrize("name", FORMATS)
def test_it_means_the_same_from_notepad_and_from_powershell(name):
    text = FORMATS[name].text
    plain = read_as(name, text.encode())
    assert FORMATS[name].shows in plain and not plain.startswith("Refused")
    for encoding in ("utf-8-sig", "utf-16"):
        assert read_as(name, text.replace("\n", "\r\n").encode(encoding)) == plain


@pytest.mark.parametrize("name", FORMATS)
@seeded(30)
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_by_name(name, data):
    found = read_as(name, data.draw(damaged(FORMATS[name])))
    if found.startswith("Refused"):
        assert "FOLDER" in found or Path(FORMATS[name].file).name in found


@pytest.mark.filterwarnings("error::FutureWarning")
@pytest.mark.parametrize(
    ("name", "was", "now", "found"),
    [
        ("recording", "rates.example/sell", "rates.example-/sell", "'rates.example-'"),
        ("dockerignore", "b[0-9]", "b[[&&1]", "'b1'"),
        ("agent_settings", "stop.sh", "stop\0.sh", "Refused: FOLDER/settings.json, line 2"),
        ("tau2_project", '["numpy"]', "true", "Refused: FOLDER/pyproject.toml, line 7"),
    ],
)
def test_odd_files(name, was, now, found):
    assert found in read_as(name, FORMATS[name].text.replace(was, now).encode())


def zipped_recording():
    packed, har = io.BytesIO(), FORMATS["recording"]
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in {har.file: har.text, **har.beside}.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


@seeded(100)
@given(place=st.integers(0, len(zipped_recording()) - 1), byte=st.integers(0, 255))
def test_a_damaged_zip_of_a_recording_is_read_whole_or_refused_by_name(place, byte):
    data = bytearray(zipped_recording())
    data[place] = byte
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "rates.zip")).write_bytes(data)
        try:
            assert b"1.25" in Recording(file).har
        except InputError as error:
            assert str(error).startswith(str(file))


@seeded(60)
@given(mangled({"message": "Paid.", "version": "1", "usage": {"prompt_tokens": 5, "model": "m"}}))
def test_only_its_message_can_spoil_a_services_answer(answer):
    body = json.dumps(answer).encode()
    if isinstance(answer.get("message"), str):
        assert read_answer(body).message == answer["message"]
    else:
        with pytest.raises(NoAnswer):
            read_answer(body)
