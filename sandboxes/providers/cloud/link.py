"""A link to a guest in the cloud: two queues between the harness and a vendor's client."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

from sandboxes.machine.commands import MAX_ERROR_CHARS

WAITING_CHUNKS = 16


class RemoteLink:
    def __init__(self) -> None:
        self.has_heard = False
        self.ended = asyncio.Event()
        self.has_news = asyncio.Event()  # There is something to read, or there never will be.
        self._has_room = asyncio.Event()
        self._unread: deque[bytes] = deque()
        self._unsent: asyncio.Queue[bytes] = asyncio.Queue()
        self._errors = ""

    async def read(self) -> bytes:
        await self.has_news.wait()
        chunk = self._unread.popleft() if self._unread else b""
        if not (self._unread or self.ended.is_set()):
            self.has_news.clear()
        self._has_room.set()
        return chunk

    def write(self, data: bytes) -> None:
        self._unsent.put_nowait(data)

    def hang_up(self) -> None:
        for event in (self.ended, self.has_news, self._has_room):
            event.set()

    def last_words(self) -> str:
        return self._errors.strip()

    async def on_stdout(self, text: str) -> None:
        """Waits for room, which holds the vendor's stream back. `boot.py` sends one character for each byte."""
        while len(self._unread) >= WAITING_CHUNKS and not self.ended.is_set():
            self._has_room.clear()
            await self._has_room.wait()
        if text and not self.ended.is_set():
            self._unread.append(text.encode("latin-1", errors="replace"))
            self.has_heard = True
            self.has_news.set()

    def on_stderr(self, text: str) -> None:
        self._errors = (self._errors + text)[-MAX_ERROR_CHARS:]

    async def send_with(self, send: Callable[[bytes], Awaitable[None]]) -> None:
        """Goes on until it is cancelled, or `send` fails."""
        while True:
            await send(await self._unsent.get())
