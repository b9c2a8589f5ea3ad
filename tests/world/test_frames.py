import json
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator._world import frames
from tests.support.fuzzing import seeded, spliced

FIELDS = st.dictionaries(
    st.sampled_from(["a", "\n", "é"]), st.integers() | st.just(0.5), max_size=2
)
MESSAGES = st.tuples(st.integers(0, 2**32 - 1), FIELDS, st.binary(max_size=20))


def frame(payload, message_id=1, more=False):
    return struct.pack(">II?", len(payload), message_id, more) + payload


def decoded(wire, size):
    decoder = frames.Decoder()
    return [m for at in range(0, len(wire), size) for m in decoder.feed(wire[at : at + size])]


@seeded(100)
@given(st.lists(MESSAGES, max_size=4), st.integers(1, 60))
def test_messages_survive_any_chunking(messages, size):
    assert decoded(b"".join(b"".join(frames.encode(*m)) for m in messages), size) == messages


@pytest.mark.parametrize(("extra", "count"), [(-1, 1), (0, 1), (1, 2), (2**20 + 1, 3)])
def test_a_long_message_is_split_into_frames(extra, count):
    message = (7, {}, b"\n" * (2**20 - 3 + extra))
    parts = list(frames.encode(*message))
    assert len(parts) == count
    assert decoded(b"".join(parts) * 2, 65_521) == [message] * 2


@pytest.mark.parametrize(
    "wire",
    [
        *map(frame, [b"", b"[]", b"\xff", b'{"a":NaN}', b'{"a":1e999}', b"[" * 10**5, b"9" * 5000]),
        frame(b"{", 1, more=True) + frame(b"}", 2),
        b"Traceback (most recent call last)",
    ],
    ids=lambda wire: repr(wire[9:20]),
)
def test_what_is_no_message_is_refused(wire):
    with pytest.raises(frames.FrameError):
        decoded(wire, 1000)


def test_an_endless_message_is_refused(monkeypatch):
    monkeypatch.setattr(frames, "MAX_MESSAGE_BYTES", 100)
    with pytest.raises(frames.FrameError, match="limit"):
        decoded(frame(b" " * 30, more=True) * 4, 7)


def test_a_message_of_countless_tiny_values_is_refused_unparsed():
    message = (1, {"a": '\\"' + ",[]" * 2_000_000}, b"")
    wire = b"".join(frames.encode(*message))
    assert decoded(wire, 2**20) == [message]
    wire = wire.replace(b'"a":"', b'"a":[')
    wire = wire.replace(b'\\\\\\"', b"1234")
    with pytest.raises(frames.FrameError, match="over 4,000,000 values"):
        decoded(wire, 2**20)


NOISE = st.sampled_from([b"", b"\0", b"\xff", b"\xed\xa0\x80", b"\\uD800", b"e999", b'"', b"\n"])
LINES = spliced(st.sampled_from([b'{"a":[1.5,"\\ud83d\\ude00 text"]}\nraw', b'{"key":{}}']), NOISE)


@seeded(100)
@given(spliced(st.lists(LINES.map(frame), max_size=3).map(b"".join), NOISE), st.integers(1, 30))
def test_damaged_frames_give_storable_messages_or_an_error_however_they_arrive(wire, size):
    def read(size):
        try:
            return decoded(wire, size)
        except frames.FrameError as error:
            return str(error)

    messages = read(size)
    assert messages == read(len(wire) + 1)
    for _, fields, _ in [] if isinstance(messages, str) else messages:
        assert json.dumps(fields, allow_nan=False, ensure_ascii=False).encode().startswith(b"{")
