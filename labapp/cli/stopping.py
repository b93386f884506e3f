"""Turns the signals that ask a command to stop into an orderly end."""

import asyncio
import signal
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
INTERRUPTED = 130


def stop_event() -> asyncio.Event:
    """Set by Ctrl-C, SIGTERM or the terminal closing. A second signal cannot cut the clean-up short."""
    event, loop = asyncio.Event(), asyncio.get_running_loop()

    # Not the loop's own kind of handler, which would give way to KeyboardInterrupt as soon as the loop closed.
    def ask_to_stop(*_: object) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(event.set)

    for number in STOP_SIGNALS:
        # nohup asks for a hang-up to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, ask_to_stop)
    return event


def exit_when_stopped() -> None:
    """For a server's set-up, while there is nothing to clean up. A container's first process has no default handler."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))


async def unless_stopped(work: Coroutine[Any, Any, T], stop: asyncio.Event) -> T | None:
    """The result of `work`, or None if it was stopped first. Either way, it has cleaned up when this returns."""
    working, stopped = asyncio.create_task(work), asyncio.create_task(stop.wait())
    await asyncio.wait([working, stopped], return_when=asyncio.FIRST_COMPLETED)
    stopped.cancel()
    working.cancel()
    await asyncio.wait([working])
    return None if working.cancelled() else working.result()


async def both(first: Coroutine[Any, Any, T], second: Coroutine[Any, Any, U]) -> tuple[T, U]:
    """Runs the two at once. If one fails, the other is stopped, and the failure is raised as it was."""
    try:
        async with asyncio.TaskGroup() as group:
            one, other = group.create_task(first), group.create_task(second)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return one.result(), other.result()
