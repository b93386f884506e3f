"""File locks, which the kernel releases when their holder dies."""

import asyncio
import fcntl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO

RETRY_S = 0.05


def try_lock(path: Path, *, shared: bool = False) -> IO[str] | None:
    """The open file, which holds the lock until it is closed."""
    file = path.open("a")
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


@asynccontextmanager
async def locked(path: Path) -> AsyncIterator[None]:
    """Polls, because a thread that is blocked on a lock cannot be cancelled."""
    while not (file := try_lock(path)):
        await asyncio.sleep(RETRY_S)
    with file:
        yield
