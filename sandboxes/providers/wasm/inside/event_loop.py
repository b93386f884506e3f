"""An asyncio loop for WASI. The usual one opens a pair of sockets, for threads and signals to wake it."""

import asyncio
import selectors
import time
from typing import Any

_NAP_S = 60


class _Sleeper(selectors.SelectSelector):
    """With no sockets, only a timer can be awaited."""

    def select(self, timeout: float | None = None) -> list[Any]:
        time.sleep(_NAP_S if timeout is None else max(timeout, 0))
        return []


class EventLoop(asyncio.SelectorEventLoop):
    def __init__(self, selector: selectors.BaseSelector | None = None) -> None:
        super().__init__(selector or _Sleeper())

    def _make_self_pipe(self) -> None:
        self._csock = None  # The base class then writes nothing to it.

    def _close_self_pipe(self) -> None:
        pass


def install() -> None:
    vars(asyncio).update(SelectorEventLoop=EventLoop, EventLoop=EventLoop)
    type(asyncio.get_event_loop_policy())._loop_factory = EventLoop  # type: ignore[attr-defined]
