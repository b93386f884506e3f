"""A container's standard streams, as a link to its guest."""

import asyncio
import os
import socket
import struct
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, suppress
from typing import Any

from docker.models.containers import Container

from sandboxes.machine.commands import MAX_ERROR_CHARS
from sandboxes.machine.waiting import blocking

_HEADER = struct.Struct(">BxxxL")  # The engine's own framing: the stream, and the length.
_STDOUT = 1


class Attachment:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._errors = b""

    async def read(self) -> bytes:
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            while True:
                stream, length = _HEADER.unpack(await self._reader.readexactly(_HEADER.size))
                chunk = await self._reader.readexactly(length)
                if stream != _STDOUT:
                    self._errors = (self._errors + chunk)[-MAX_ERROR_CHARS:]
                elif chunk:
                    return chunk
        return b""

    def write(self, data: bytes) -> None:
        self._writer.write(data)

    def hang_up(self) -> None:
        self._writer.transport.abort()

    def last_words(self) -> str:
        return self._errors.decode(errors="replace").strip()


def attach(container: Container) -> AbstractAsyncContextManager[Attachment]:
    """Enter it before the container starts, since the engine keeps no log."""
    return attach_to(lambda: container.attach_socket(params={"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}))


@asynccontextmanager
async def attach_to(request: Callable[[], Any]) -> AsyncIterator[Attachment]:
    """`request` is a call of the SDK's that answers with a socket."""
    attachment = Attachment(*await asyncio.open_unix_connection(sock=await blocking(_open_socket, request)))
    try:
        yield attachment
    finally:
        attachment.hang_up()


def _open_socket(request: Callable[[], Any]) -> socket.socket:
    stream = request()
    # The SDK hangs its HTTP response on the stream, and the connection stays open until that is closed.
    with closing(stream._response):
        return socket.socket(fileno=os.dup(stream.fileno()))
