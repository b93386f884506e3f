"""A signed-in page's socket: counted against its user, and leaving nothing behind however it ends."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings

from labapp.runs.sockets.subscription import subscribed

logger = logging.getLogger(__name__)

SOCKETS_PER_USER = 32  # In each web process.
# Close codes of our own: a proxy may use the ordinary one for a socket that it drops.
ALL_SENT = 4000
TOO_MANY = 4001
SERVER_ERROR = 1011

_Send = Callable[[dict[str, Any]], Awaitable[None]]
_open_by_user: Counter[int] = Counter()


class PageSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    """A subclass says who may open it, and what it does while open."""

    channel_layer_alias = None  # It has a subscription instead.
    followed_groups: Sequence[str] = ()
    _serving: asyncio.Task[None] | None = None

    async def admit(self) -> bool:
        raise NotImplementedError

    def hear(self, message: dict[str, Any]) -> None:
        """Takes a message that came to its channel, or to a group that it follows."""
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

        async with AsyncExitStack() as self._held:
            await super().__call__(scope, receive, send_unless_gone)

    async def connect(self) -> None:
        user = self.scope["user"]
        if not (_is_own_origin(dict(self.scope["headers"])) and user.is_authenticated and await self.admit()):
            await self.close()
            return
        self.channel_name = await self._held.enter_async_context(subscribed(self.followed_groups, self.hear))
        await self.accept()
        if _open_by_user[user.pk] >= SOCKETS_PER_USER:
            await self.close(TOO_MANY)
            return
        _open_by_user[user.pk] += 1
        self._held.callback(_open_by_user.subtract, [user.pk])
        self._serving = asyncio.create_task(self._serve_and_close())
        self._held.callback(self._serving.cancel)

    async def _serve_and_close(self) -> None:
        try:
            code = await self.serve()
        except Exception:
            logger.exception("A socket failed, and its page will reconnect")
            code = SERVER_ERROR
        await self.close(code)


def _is_own_origin(headers: dict[bytes, bytes]) -> bool:
    """Channels' own validator would pass any origin when any host is allowed, and any port of an allowed one."""
    origin, host = (headers.get(name, b"").decode("latin-1").lower() for name in (b"origin", b"host"))
    return origin in (f"http://{host}", f"https://{host}", *settings.CSRF_TRUSTED_ORIGINS)
