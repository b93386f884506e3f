"""One framed protocol, in both directions: a marker, a stream id, a type, a length, and that many bytes."""

import os

# From the guest. An EXIT holds the exit code and the step's microseconds, as two decimal numbers.
HELLO, STDOUT, STDERR, EXIT = 1, 2, 3, 4
# To the guest. A step is its working folder, a NUL, and then its source or its NUL-separated argv.
RUN_SOURCE, RUN_ARGV, END_STEP = 5, 6, 7
# To the guest, for a shell: its NUL-separated variables; what is typed; its rows and columns; and how many more bytes
# of output it may send. Numbers are decimal. Its output is STDOUT, and its end is an EXIT.
RUN_SHELL, KEYS, RESIZE, CREDIT = 8, 9, 10, 11
RUN_SCRIPT = 12  # As RUN_SOURCE, but the source is saved as a file, and gets an interpreter of its own.
RUN_UNFORKED = 13  # As RUN_SOURCE, but with no working folder, and a guest that is Python runs it itself.

MARKER = 0xF5  # In no UTF-8 text, so stray output is never taken for a frame.
HEADER_BYTES = 8
MAX_PAYLOAD_BYTES = 1024 * 1024

Frame = tuple[int, int, bytes]  # Stream id, type, payload.


class FrameError(Exception):
    """The bytes are not frames. Nothing after them can be trusted."""


def encode(stream: int, kind: int, payload: bytes = b"") -> bytes:
    return bytes([MARKER]) + stream.to_bytes(2, "big") + bytes([kind]) + len(payload).to_bytes(4, "big") + payload


def send(stream: int, kind: int, payload: bytes = b"") -> None:
    """From the guest."""
    unsent = encode(stream, kind, payload)
    while unsent:
        unsent = unsent[os.write(1, unsent) :]


class FrameParser:
    """Holds at most one frame and the latest chunk, whatever it is fed."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> None:
        self._pending += chunk

    def take(self) -> Frame | None:
        """The next whole frame, if there is one. Raises FrameError."""
        pending = self._pending
        if pending and pending[0] != MARKER:
            raise FrameError("bytes that are not a frame")
        if len(pending) < HEADER_BYTES:
            return None
        stream, kind, length = int.from_bytes(pending[1:3], "big"), pending[3], int.from_bytes(pending[4:8], "big")
        if not HELLO <= kind <= RUN_UNFORKED or length > MAX_PAYLOAD_BYTES:
            raise FrameError(f"a frame of type {kind} and {length} bytes")
        if len(pending) < HEADER_BYTES + length:
            return None
        payload = bytes(pending[HEADER_BYTES : HEADER_BYTES + length])
        del pending[: HEADER_BYTES + length]
        return stream, kind, payload
