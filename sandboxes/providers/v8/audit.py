"""Reads Deno's log of the permissions that it was asked for. Deno writes it outside the isolate, and no task may.

The log has each question and no answer, so the answer is taken from the flags that Deno was started with.
"""

import asyncio
import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import BaseModel

from sandboxes.monitor.syscalls import BUDGET_PER_KIND, PATH_BYTES, OnSyscall, Syscall, Tally, deliver
from sandboxes.providers.v8.permissions import Permissions

LOG_NAME = "audit"
PIPE_BYTES = 64 * 1024
BUDGET_LINES = 20_000  # Read between two tallies. The rest are only counted.


class _Question(BaseModel):
    permission: str
    value: str

    @property
    def target(self) -> str:
        """A path or a host. Deno writes a host with its port, or in a URL. Raises ValueError."""
        if self.permission != "net":
            return self.value
        return urlsplit(self.value if "://" in self.value else f"//{self.value}").hostname or ""


class Audit:
    def __init__(self, pipe: int, permissions: Permissions, on_syscall: OnSyscall | None) -> None:
        self._pipe, self._permissions, self._on_syscall = pipe, permissions, on_syscall
        self._unfinished = b""
        self._echo: str | None = None
        self._lines = self._delivered = self._cut = 0

    async def tally(self) -> Tally:
        self.read()
        tally = Tally(seen=self._lines, cut=self._cut)
        self._lines = self._delivered = self._cut = 0
        return tally

    def read(self) -> None:
        with suppress(BlockingIOError):
            *lines, unfinished = (self._unfinished + os.read(self._pipe, PIPE_BYTES)).split(b"\n")
            self._unfinished = unfinished[:PIPE_BYTES]
            read = lines[: max(BUDGET_LINES - self._lines, 0)]
            self._lines, self._cut = self._lines + len(lines), self._cut + len(lines) - len(read)
            for line in read:
                with suppress(ValueError):  # A question about all of a kind has no value.
                    self._see(_Question.model_validate_json(line))

    def _see(self, question: _Question) -> None:
        access, target = question.permission, question.target
        if not (self._on_syscall and self._permissions.refuses(access, target)):
            return
        if access == "net":  # Deno logs each refused call twice.
            is_echo = target == self._echo
            self._echo = None if is_echo else target
            if is_echo:
                return
        if self._delivered == BUDGET_PER_KIND:
            self._cut += 1
            return
        self._delivered += 1
        call = Syscall("withheld", access, errno.EACCES, target[:PATH_BYTES], writes=access == "write")
        deliver(self._on_syscall, call)


@contextmanager
def open_audit(folder: Path, uid: int, permissions: Permissions, on_syscall: OnSyscall | None) -> Iterator[Audit]:
    """Makes the log in `folder`, as a pipe that Deno's `uid` can only write."""
    os.mkfifo(path := folder / LOG_NAME, 0o200)
    os.chown(path, uid, uid)
    pipe, loop = os.open(path, os.O_RDWR | os.O_NONBLOCK), asyncio.get_running_loop()  # So that it outlasts each Deno.
    audit = Audit(pipe, permissions, on_syscall)
    loop.add_reader(pipe, audit.read)
    try:
        yield audit
    finally:
        loop.remove_reader(pipe)
        os.close(pipe)
