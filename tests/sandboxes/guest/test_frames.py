from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandboxes.guest import frames

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
some_frames = st.lists(
    st.tuples(st.integers(0, 0xFFFF), st.integers(frames.HELLO, frames.CREDIT), st.binary(max_size=40)), max_size=6
)


def parse(data, chunk_bytes, taken):
    parser = frames.FrameParser()
    for start in range(0, len(data), chunk_bytes):
        parser.feed(data[start : start + chunk_bytes])
        taken.extend(iter(parser.take, None))
    return taken


@seeded
@given(some_frames, st.integers(1, 50))
def test_frames_survive_any_chunking(sent, chunk_bytes):
    assert parse(b"".join(frames.encode(*frame) for frame in sent), chunk_bytes, []) == sent


@seeded
@given(some_frames, st.binary(max_size=30), st.sampled_from([b"", b"\xf5", b"\xf5\0\1\2\0\0\0"]), st.integers(1, 50))
def test_garbage_loses_no_earlier_frame_and_invents_none(sent, garbage, opening, chunk_bytes):
    data, taken = b"".join(frames.encode(*frame) for frame in sent) + opening + garbage, []
    with suppress(frames.FrameError):
        parse(data, chunk_bytes, taken)
    assert taken[: len(sent)] == sent
    assert data.startswith(b"".join(frames.encode(*frame) for frame in taken))


def test_an_oversized_frame_is_refused_from_its_header():
    header = frames.encode(1, frames.STDOUT, bytes(frames.MAX_PAYLOAD_BYTES + 1))[: frames.HEADER_BYTES]
    with pytest.raises(frames.FrameError, match="bytes"):
        parse(header, 8, [])
