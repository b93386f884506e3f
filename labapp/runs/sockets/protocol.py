"""uvicorn's websocket protocol, made to drop a client that stops reading. `--ws` names it.

uvicorn's own waits for a full buffer to drain, for ever: even its ping's timeout only asks for a close after the
flush. An application cannot end such a connection through ASGI.
"""

import asyncio
import socket
import struct

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

STALLED_AFTER_S = 10
KERNEL_BUFFER_BYTES = 64 * 1024  # Left alone, it grows to megabytes.
MOST_UNSENT_BYTES = 2 * 1024 * 1024  # Above the largest frame.
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class DroppingProtocol(WebSocketsSansIOProtocol):
    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._set_option(socket.SO_SNDBUF, KERNEL_BUFFER_BYTES)
        self.transport.set_write_buffer_limits(high=0)  # So any byte that the kernel refuses starts the clock.

    def pause_writing(self) -> None:
        super().pause_writing()
        self._deadline = self.loop.call_later(STALLED_AFTER_S, self._drop)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop_clock()

    def handle_ping(self) -> None:
        """A pong is written without waiting, so a client that pings and never reads would pile them up."""
        if self.transport.get_write_buffer_size() > MOST_UNSENT_BYTES:
            self._drop()
        elif not self.transport.is_closing():
            super().handle_ping()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_clock()
        super().connection_lost(exc)

    def _stop_clock(self) -> None:
        if self._deadline:
            self._deadline.cancel()

    def _drop(self) -> None:
        self._set_option(socket.SO_LINGER, _RESET_ON_CLOSE)  # Or the kernel keeps trying to deliver its part.
        self.transport.abort()

    def _set_option(self, option: int, value: int | bytes) -> None:
        self.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, option, value)
