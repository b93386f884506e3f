"""A socket's own channel on the channel layer.

A consumer's built-in channel visits the database's thread for every message, so one slow query would delay every event.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any
from weakref import WeakSet

from channels.layers import get_channel_layer
from redis import RedisError

STANDING_CHANNEL = "standing."

_loops_with_standing_channel: WeakSet[asyncio.AbstractEventLoop] = WeakSet()


@asynccontextmanager
async def subscribed(groups: Sequence[str], hear: Callable[[dict[str, Any]], None]) -> AsyncIterator[str]:
    """Opens a channel in these groups, and gives its name.

    The layer frees a channel only when a wait on it is cancelled. So `hear` waits for nothing else.
    """
    layer, loop = get_channel_layer(), asyncio.get_running_loop()
    if loop not in _loops_with_standing_channel:
        # With no channel, the layer sleeps for 100 ms at a time, which a lone student's events would wait out.
        await layer.new_channel(STANDING_CHANNEL)
        _loops_with_standing_channel.add(loop)
    channel = await layer.new_channel()

    async def listen() -> None:
        while True:
            hear(await layer.receive(channel))

    listening = asyncio.create_task(listen())
    try:
        await asyncio.sleep(0)  # So that it has begun to wait.
        for group in groups:
            await layer.group_add(group, channel)
        yield channel
    finally:
        listening.cancel()
        for group in groups:
            with suppress(RedisError):
                await layer.group_discard(group, channel)
        await asyncio.wait([listening])
