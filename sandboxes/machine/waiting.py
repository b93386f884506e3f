"""Waits that a cancelled run must not cut short, or what they create would be left behind."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# The default pool has a few threads, which slow calls to the engine would use up.
_THREADS = ThreadPoolExecutor(64, "blocking")


async def uninterrupted(work: Awaitable[T]) -> T:
    """Lets `work` finish, and only then passes a cancellation on."""
    future = asyncio.ensure_future(work)
    cancellation = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation and not future.exception():
        raise cancellation
    return future.result()


async def blocking(call: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
    return await uninterrupted(
        asyncio.get_running_loop().run_in_executor(_THREADS, partial(call, *arguments, **keywords))
    )
