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
_SIGNAL_KEYS = {0x03: signal.SIGINT, 0x1A: signal.SIGTSTP, 0x1C: signal.SIGQUIT}
_LOCAL_MODES = 3  # In what tcgetattr returns.


class Shell:
    """It sends output only while it has credit, so a Ctrl-C never waits behind a link that is full."""

    def __init__(self, variables: bytes, send: Callable[[bytes], None]) -> None:
        """Raises OSError."""
        self._send = send
        self._typed = b""
        self._credit_bytes = 0
        # The shell's end stays open here too, or this end would read as broken whenever no program had it.
        self._terminal, self._shells_end = os.openpty()
        os.set_blocking(self._terminal, False)
        # Under gVisor a terminal may send no signals. The guest then sends them, and must lead the shell's session
        # to learn which job is in front.
        self._sends_signals = not _knows_front_job(self._terminal)
        if self._sends_signals:
            _lead_session(self._shells_end)
        self._pid = os.fork()
        if self._pid == 0:
            _become_shell(self._shells_end, variables, leads=not self._sends_signals)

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
            self._type(payload)
        elif kind == frames.CREDIT:
            self._credit_bytes += int(payload)
        elif kind == frames.RESIZE:
            rows, columns = map(int, payload.split())
            termios.tcsetwinsize(self._terminal, (rows, columns))
            if self._sends_signals:
                self._signal_front_job(signal.SIGWINCH)

    def _type(self, keys: bytes) -> None:
        if self._sends_signals and termios.tcgetattr(self._shells_end)[_LOCAL_MODES] & termios.ISIG:
            for key in _SIGNAL_KEYS.keys() & set(keys):
                self._signal_front_job(_SIGNAL_KEYS[key])
            keys = keys.translate(None, bytes(_SIGNAL_KEYS))
        self._typed += keys

    def _signal_front_job(self, number: int) -> None:
        with suppress(OSError):
            if (group := os.tcgetpgrp(self._shells_end)) not in (0, os.getpgrp()):
                os.killpg(group, number)

    def _forward(self) -> None:
        try:
            chunk = os.read(self._terminal, CHUNK_BYTES)
        except OSError:
            return
        self._credit_bytes -= len(chunk)
        self._send(chunk)


def _knows_front_job(terminal: int) -> bool:
    try:
        os.tcgetpgrp(terminal)
    except OSError:
        return False
    return True


def _lead_session(terminal: int) -> None:
    os.setsid()
    fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)


def _become_shell(terminal: int, variables: bytes, *, leads: bool) -> None:
    """It is no login shell, which would read the decoy host's .profile and trip the monitor."""
    try:
        for number in (0, 1, 2):
            os.dup2(terminal, number)
        if leads:
            _lead_session(0)
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        added = dict(variable.split("=", 1) for variable in variables.decode().split("\0"))
        os.execve(SHELL, ["sh", "-i"], os.environ | added)
    except OSError as error:
        os.write(2, f"The shell cannot start: {error}\n".encode())
    finally:
        os._exit(127)
