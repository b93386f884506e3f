"""A shell on a pseudo-terminal. It is imported only when one is asked for, so no other start pays for it."""

import fcntl
import os
import select
import signal
import termios
from collections.abc import Callable
from contextlib import suppress

from sandboxes.guest import frames

SHELL = "/bin/sh"
CHUNK_BYTES = 16 * 1024
LAST_CHUNKS = 8  # More than a pseudo-terminal holds. A background job may go on writing.
# Python ignores some of these, and the runner may have been started with others ignored. Both outlive an exec.
_SIGNALS = (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTSTP)


class Shell:
    """It sends output only while it has credit, so a Ctrl-C never waits behind a link that is full."""

    def __init__(self, variables: bytes, send: Callable[[bytes], None]) -> None:
        """Raises OSError."""
        self._send = send
        self._typed = b""
        self._credit_bytes = 0
        # The shell's end stays open here too, or this end would read as broken whenever no program had it.
        self._terminal, shells_end = os.openpty()
        os.set_blocking(self._terminal, False)
        self._pid = os.fork()
        if self._pid == 0:
            _become_shell(shells_end, variables)

    def serve(self, parser: frames.FrameParser, receive: Callable[[], bool], woken: int) -> int:
        """Returns its wait status. `woken` becomes readable when a child ends."""
        while not (ended := os.waitpid(self._pid, os.WNOHANG))[0]:
            while frame := parser.take():
                self._obey(*frame[1:])
            sources = [0, woken, self._terminal] if self._credit_bytes > 0 else [0, woken]
            readable, writable, _ = select.select(sources, [self._terminal] if self._typed else [], [])
            if 0 in readable and not receive():
                os._exit(0)
            if woken in readable:
                os.read(woken, CHUNK_BYTES)
            if self._terminal in readable:
                self._forward()
            if writable:
                with suppress(OSError):
                    self._typed = self._typed[os.write(self._terminal, self._typed) :]
        for _ in range(LAST_CHUNKS):
            self._forward()
        return ended[1]

    def _obey(self, kind: int, payload: bytes) -> None:
        if kind == frames.KEYS:
            self._typed += payload
        elif kind == frames.CREDIT:
            self._credit_bytes += int(payload)
        elif kind == frames.RESIZE:
            rows, columns = map(int, payload.split())
            termios.tcsetwinsize(self._terminal, (rows, columns))

    def _forward(self) -> None:
        try:
            chunk = os.read(self._terminal, CHUNK_BYTES)
        except OSError:
            return
        self._credit_bytes -= len(chunk)
        self._send(chunk)


def _become_shell(terminal: int, variables: bytes) -> None:
    """It is no login shell, which would read the decoy host's .profile and trip the monitor."""
    try:
        for number in (0, 1, 2):
            os.dup2(terminal, number)
        os.setsid()
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        added = dict(variable.split("=", 1) for variable in variables.decode().split("\0"))
        os.execve(SHELL, ["sh", "-i"], os.environ | added)
    except OSError as error:
        os.write(2, f"The shell cannot start: {error}\n".encode())
    finally:
        os._exit(127)
