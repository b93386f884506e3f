"""The harness's end of the guest's protocol. Whatever arrives may have been written by the task."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple, Protocol

from sandboxes.errors import LabError
from sandboxes.guest import frames
from sandboxes.scenario.scenario import Step

HELLO_WAIT_S = 120
SHELL_CREDIT_BYTES = 8 * 1024
_SHELL_VARIABLES = b"\0".join([b"TERM=xterm-256color", b"HISTFILE=", rb"PS1=$PWD \$ "])
_STREAMS = {frames.STDOUT: "stdout", frames.STDERR: "stderr"}
_CODING = re.compile(r"\A(\ufeff?(?:[ \t\f]*(?:#.*|\r)?\n)??[ \t\f]*#.*?coding[:=][ \t]*)[-\w.]+")  # See PEP 263.
_EXIT = re.compile(rb"(\d{1,3}) (\d{1,12})")


class Link(Protocol):
    async def read(self) -> bytes:
        """Empty once the guest has gone."""

    def write(self, data: bytes) -> None: ...

    def hang_up(self) -> None: ...

    def last_words(self) -> str: ...


class GuestLostError(Exception):
    """The guest died, or sent something that is not its protocol."""


class Exit(NamedTuple):
    code: int
    guest_ms: float


class Connection:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._parser = frames.FrameParser()
        self._stream = 0

    async def hello(self) -> None:
        with suppress(GuestLostError, TimeoutError):
            if await asyncio.wait_for(self._next_frame(), HELLO_WAIT_S) == (0, frames.HELLO, b""):
                return
        raise LabError(f"The sandbox's guest did not start. {self._link.last_words()}".strip())

    async def ping(self) -> None:
        """One round trip with a guest that is between steps. Raises LabError."""
        self._link.write(frames.encode(0, frames.HELLO))
        await self.hello()

    async def run(self, step: Step, on_output: Callable[[str, bytes], None]) -> Exit:
        """Raises GuestLostError."""
        self._stream += 1
        if step.argv:
            kind, text = frames.RUN_ARGV, "\0".join(step.argv)
        elif step.is_script:  # It is saved as UTF-8, whatever the file that it came from declared.
            kind, text = frames.RUN_SCRIPT, _CODING.sub(r"\1utf-8", step.program)
        else:
            kind, text = frames.RUN_UNFORKED if step.is_unforked else frames.RUN_SOURCE, step.program
        self._link.write(frames.encode(self._stream, kind, f"{step.cwd or ''}\0{text}".encode(errors="replace")))
        while True:
            stream, kind, payload = await self._next_frame()
            if stream == self._stream and kind in _STREAMS:
                on_output(_STREAMS[kind], payload)
            elif stream == self._stream and kind == frames.EXIT and (numbers := _EXIT.fullmatch(payload)):
                return Exit(int(numbers[1]), int(numbers[2]) / 1000)
            else:
                raise GuestLostError("The guest sent a frame that was out of place.")

    def end_step(self) -> None:
        self._link.write(frames.encode(self._stream, frames.END_STEP))

    def open_shell(self) -> None:
        self._stream += 1
        self._send(frames.RUN_SHELL, _SHELL_VARIABLES)

    def type(self, keys: bytes) -> None:
        self._send(frames.KEYS, keys)

    def resize(self, rows: int, columns: int) -> None:
        self._send(frames.RESIZE, b"%d %d" % (rows, columns))

    async def follow_shell(self, on_output: Callable[[bytes], Awaitable[None]]) -> int:
        """Returns its exit code. It prints no faster than `on_output` takes it. Raises GuestLostError."""
        owed_bytes = SHELL_CREDIT_BYTES
        while True:
            if owed_bytes >= SHELL_CREDIT_BYTES // 2:
                self._send(frames.CREDIT, b"%d" % owed_bytes)
                owed_bytes = 0
            stream, kind, payload = await self._next_frame()
            if stream == self._stream and kind == frames.EXIT and (numbers := _EXIT.fullmatch(payload)):
                return int(numbers[1])
            if stream != self._stream or kind != frames.STDOUT:
                raise GuestLostError("The guest sent a frame that was out of place.")
            await on_output(payload)
            owed_bytes += len(payload)

    def _send(self, kind: int, payload: bytes) -> None:
        self._link.write(frames.encode(self._stream, kind, payload))

    async def _next_frame(self) -> frames.Frame:
        try:
            while not (frame := self._parser.take()):
                if not (chunk := await self._link.read()):
                    raise GuestLostError("The guest died before the step ended.")
                self._parser.feed(chunk)
        except frames.FrameError as error:
            raise GuestLostError(f"The guest sent {error}.") from None
        return frame
