"""A machine's serial console."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from sandboxes.machine.commands import MAX_ERROR_CHARS
from sandboxes.machine.spawner import Child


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
