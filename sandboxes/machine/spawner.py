"""Starts the lab's own small processes by forking a zygote: a few milliseconds, where a new Python takes hundreds."""

import asyncio
import json
import os
import socket
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from sandboxes.errors import LabError
from sandboxes.machine.commands import CLEAN_ENVIRONMENT, MAX_ERROR_CHARS

START_WAIT_S = 120
PYTHON = (sys.executable, "-P", "-B")
PYTHON_ENVIRONMENT = CLEAN_ENVIRONMENT | {"PYTHONPATH": str(Path(__file__).resolve().parents[2])}


class Channel:
    """The runner's end of a socket to a process. `last_words` gives what that process said as it failed."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, last_words: Callable[[], str]
    ) -> None:
        self.reader = reader
        self.writer = writer
        self.last_words = last_words

    async def read(self) -> bytes:
        with suppress(ConnectionError):
            return await self.reader.read(64 * 1024)
        return b""

    def write(self, data: bytes) -> None:
        self.writer.write(data)

    def hang_up(self) -> None:
        self.writer.transport.abort()


class Child(Channel):
    """The runner's end of a spawned process, which ends by itself when this is closed."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, errors: socket.socket) -> None:
        super().__init__(reader, writer, self._read_errors)
        self._errors = errors

    def _read_errors(self) -> str:
        with suppress(BlockingIOError):
            return self._errors.recv(MAX_ERROR_CHARS, socket.MSG_DONTWAIT).decode(errors="replace").strip()
        return ""

    async def first_line(self, what: str) -> bytes:
        with suppress(ConnectionError, TimeoutError):
            if line := await asyncio.wait_for(self.reader.readline(), START_WAIT_S):
                return line
        raise LabError(f"{what} did not start. {self.last_words()}")


class Spawner:
    def __init__(self, entries: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        self._entries = entries
        self._environment = PYTHON_ENVIRONMENT | dict(environment or {})
        self._zygote: tuple[asyncio.subprocess.Process, socket.socket] | None = None
        self._starting = asyncio.Lock()

    async def start(self) -> socket.socket:
        """Starts the zygote if it is not running, as after a crash."""
        async with self._starting:
            if not self._zygote or self._zygote[0].returncode is not None:
                await self.stop()
                await self._start_zygote()
            assert self._zygote
            return self._zygote[1]

    async def stop(self) -> None:
        if self._zygote:
            (process, requests), self._zygote = self._zygote, None
            requests.close()
            await process.wait()

    @asynccontextmanager
    async def spawn(self, entry: str, **settings: object) -> AsyncIterator[Child]:
        requests = await self.start()
        (channel, their_channel), (errors, their_errors) = socket.socketpair(), socket.socketpair()
        with channel, errors:
            # Sent as a file, so that one stage's canaries are never in the memory that the next is forked from.
            with their_channel, their_errors, open(os.memfd_create("settings"), "w") as file:
                json.dump(settings, file)
                file.seek(0)
                socket.send_fds(
                    requests, [entry.encode()], [file.fileno(), their_channel.fileno(), their_errors.fileno()]
                )
            reader, writer = await asyncio.open_unix_connection(sock=channel.dup())
            try:
                yield Child(reader, writer, errors)
            finally:
                writer.transport.abort()

    async def _start_zygote(self) -> None:
        requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            process = await asyncio.create_subprocess_exec(
                *(*PYTHON, "-m", "sandboxes.machine.zygote", *self._entries),
                stdin=theirs.fileno(),
                stdout=asyncio.subprocess.DEVNULL,
                env=self._environment,
                cwd="/",
                umask=0o022,
                start_new_session=True,
            )
        self._zygote = process, requests
        requests.setblocking(False)
        if not await asyncio.wait_for(asyncio.get_running_loop().sock_recv(requests, 16), START_WAIT_S):
            raise LabError("The lab's spawner did not start. Its error is in the runner's log.")
        requests.settimeout(START_WAIT_S)
