"""The last resort for a run or a runner that is stuck, whose lease or slot would otherwise be held for ever."""

import asyncio
import faulthandler
import time
from collections.abc import Iterator
from contextlib import contextmanager

from labapp.runner.terminals import LIMITS
from sandboxes.policy import ceilings

# Every wait has a shorter deadline of its own, so only a fault of the lab's meets these.
STUCK_S = 300
LONGEST_RUN_S = ceilings.RUN_WALL_CLOCK_S + 2 * STUCK_S
LONGEST_TERMINAL_S = LIMITS.lifetime_s + 2 * STUCK_S


class Watchdog:
    def __init__(self) -> None:
        self._cancelled_at: dict[asyncio.Event, float] = {}

    def feed(self) -> None:
        """Ends the process, with its threads' stacks in the log, unless it is fed again. That needs no event loop.

        A run that does not end when it is cancelled starves it. The next runner clears what this one leaves.
        """
        now = time.monotonic()
        waited_s = now - min(self._cancelled_at.values(), default=now)
        faulthandler.dump_traceback_later(max(STUCK_S - waited_s, 0.001), exit=True)

    @contextmanager
    def watching(self, cancel: asyncio.Event, *, is_terminal: bool) -> Iterator[asyncio.Event]:
        """Cancels a run that is overdue. Gives an event that is set if it did."""
        overdue = asyncio.Event()
        watch = asyncio.create_task(self._watch(cancel, overdue, LONGEST_TERMINAL_S if is_terminal else LONGEST_RUN_S))
        try:
            yield overdue
        finally:
            watch.cancel()
            self._cancelled_at.pop(cancel, None)

    async def _watch(self, cancel: asyncio.Event, overdue: asyncio.Event, longest_s: float) -> None:
        try:
            async with asyncio.timeout(longest_s):
                await cancel.wait()
        except TimeoutError:
            overdue.set()
            cancel.set()
        self._cancelled_at[cancel] = time.monotonic()
