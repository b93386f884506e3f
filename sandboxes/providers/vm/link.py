"""A machine's sockets, as the runner holds them."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from sandboxes.machine.commands import MAX_ERROR_CHARS
from sandboxes.machine.spawner import Child


@dataclass
class Channel:
    """A Link."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    last_words: Callable[[], str]

    async def read(self) -> bytes:
        with suppress(ConnectionError):
            return await self.reader.read(64 * 1024)
        return b""

    def write(self, data: bytes) -> None:
        self.writer.write(data)

    def hang_up(self) -> None:
        self.writer.transport.abort()


@asynccontextmanager
async def follow_console(process: Child) -> AsyncIterator[Callable[[], str]]:
    """Yields its last words. The serial console is its output, and a kernel stalls if nothing reads that."""
    tail = bytearray()

    async def follow() -> None:
        while chunk := await process.read():
            tail[:] = (tail + chunk)[-MAX_ERROR_CHARS:]

    following = asyncio.create_task(follow())
    try:
        yield lambda: process.last_words() or tail.decode(errors="replace").strip()
    finally:
        following.cancel()
