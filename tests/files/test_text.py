import hashlib
import struct

import pytest

from orchestrator._errors import InputError
from orchestrator._files import append_line, read_text, text_digest

ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("marks", ["", "\ufeff", "\ufeff\ufeff"])
@pytest.mark.parametrize("text", ["", "a", "#一 é\n"])
def test_text_is_read_and_added_to_in_its_own_encoding(tmp_path, encoding, marks, text):
    file = tmp_path / "notes"
    file.write_bytes((marks + text).encode(encoding))
    assert read_text(file) == text
    if text:
        append_line(file, "ü")
        assert file.read_bytes() == f"{marks}{text.rstrip()}\nü\n".encode(encoding)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_bad_character_is_refused_with_its_line(tmp_path, encoding):
    file = tmp_path / "notes"
    file.write_bytes("\ufeffa\nb\n\udc00".encode(encoding, "surrogatepass"))
    with pytest.raises(InputError, match="line 3: is not UTF-8"):
        read_text(file)


@pytest.mark.parametrize(
    "data", [struct.pack("<2i", 1, 2), struct.pack(">2i", 1, 2), b"\0", "é\r\n".encode("cp1252")]
)
def test_what_is_not_text_has_the_digest_of_its_bytes(data):
    assert text_digest(data) == hashlib.sha256(data).digest()
