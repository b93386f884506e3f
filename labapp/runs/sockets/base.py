"""A signed-in page's socket: counted against its user, and leaving nothing behind however it ends."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from redis import RedisError

logger = logging.getLogger(__name__)

SOCKETS_PER_USER = 32  # In each web process.
# Close codes of our own: a proxy may use the ordinary one for a socket that it drops.
ALL_SENT = 4000
TOO_MANY = 4001
SERVER_ERROR = 1011
STANDING_CHANNEL = "standing."

_Send = Callable[[dict[str, Any]], Awaitable[None]]
_open_by_user: Counter[int] = Counter()


class PageSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    """A subclass says who may open it, and what it does while open."""

    _serving: asyncio.Task[None] | None = None

    async def admit(self) -> bool:
        raise NotImplementedError

    async def serve(self) -> int | None:
        """Returns the code to close with."""
        raise NotImplementedError

    @property
    def is_serving(self) -> bool:
        return bool(self._serving and not self._serving.done())

    async def __call__(self, scope: dict[str, Any], receive: object, send: _Send) -> None:
        async def send_unless_gone(message: dict[str, Any]) -> None:
            with suppress(OSError):  # The disconnect is on its way.
                await send(message)

        try:
            await super().__call__(scope, receive, send_unless_gone)
        finally:
            if self._serving:
                self._serving.cancel()
                _open_by_user[scope["user"].pk] -= 1
            await self._leave_layer()

    async def dispatch(self, message: dict[str, Any]) -> None:
        """Channels' own visits the database's thread for each message, so one slow query would delay every event."""
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        user = self.scope["user"]
        if not (_is_own_origin(dict(self.scope["headers"])) and user.is_authenticated and await self.admit()):
            await self.close()
            return
        await self._keep_layer_listening()
        await self.accept()
        if _open_by_user[user.pk] >= SOCKETS_PER_USER:
            await self.close(TOO_MANY)
            return
        _open_by_user[user.pk] += 1
        self._serving = asyncio.create_task(self._serve_and_close())

    async def _serve_and_close(self) -> None:
        try:
            code = await self.serve()
        except Exception:
            logger.exception("A socket failed, and its page will reconnect")
            code = SERVER_ERROR
        await self.close(code)

    async def _keep_layer_listening(self) -> None:
        """With no channel, the layer sleeps for 100 ms at a time, which a lone student's events would wait out."""
        if not any(STANDING_CHANNEL in name for name in self.channel_layer.channels):
            await self.channel_layer.new_channel(STANDING_CHANNEL)

    async def _leave_layer(self) -> None:
        """The layer frees a channel only when a wait on it is cancelled, which a socket that ends busy never has."""
        channel = getattr(self, "channel_name", None)
        for group in self.groups:
            with suppress(RedisError):
                await self.channel_layer.group_discard(group, channel)
        if channel in self.channel_layer.channels:
            with suppress(TimeoutError):
                async with asyncio.timeout(0):
                    while True:
                        await self.channel_layer.receive(channel)


def _is_own_origin(headers: dict[bytes, bytes]) -> bool:
    """Channels' own validator would pass any origin when any host is allowed, and any port of an allowed one."""
    origin, host = (headers.get(name, b"").decode("latin-1").lower() for name in (b"origin", b"host"))
    return origin in (f"http://{host}", f"https://{host}", *settings.CSRF_TRUSTED_ORIGINS)
