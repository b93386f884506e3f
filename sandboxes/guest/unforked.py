"""Runs a shipped step in the guest's own process. Under gVisor, a fork takes longer than most probes do."""

import gc
import io
import sys

from sandboxes.guest import frames
from sandboxes.guest.step import run_source

TYPE_CHECKING = False  # typing is slow to import.
if TYPE_CHECKING:
    from typing_extensions import Buffer


class _Frames(io.RawIOBase):
    def __init__(self, stream: int, kind: int) -> None:
        self._stream, self._kind = stream, kind

    def writable(self) -> bool:
        return True

    def write(self, data: "Buffer", /) -> int:
        frames.send(self._stream, self._kind, sent := bytes(data)[: frames.MAX_PAYLOAD_BYTES])
        return len(sent)


def run_unforked(stream: int, source: str) -> int:
    """By its return, the files and sockets that the step dropped are closed, as a process's end would close them."""
    own = sys.stdout, sys.stderr, sys.modules["__main__"]
    gc.freeze()  # So that only the step's objects are looked at afterwards.
    with _text(stream, frames.STDOUT) as sys.stdout, _text(stream, frames.STDERR) as sys.stderr:
        exit_code = run_source(source)
    sys.stdout, sys.stderr, sys.modules["__main__"] = own
    gc.collect()
    return exit_code


def _text(stream: int, kind: int) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BufferedWriter(_Frames(stream, kind)), "utf-8", "backslashreplace", line_buffering=True)
