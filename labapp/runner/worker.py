"""The Celery worker. Its threads do nothing but wait while the event loop plays their jobs."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from celery.worker import state

from labapp.celery import PLAY_JOB, app, queue_of


@contextlib.asynccontextmanager
async def taking_jobs(
    runner: str, providers: Sequence[str], slots: int, play_line: Callable[[], Coroutine[Any, Any, None]]
) -> AsyncIterator[asyncio.Future[None]]:
    """Gives a future that ends if the worker does. Leaving waits for the jobs that have begun."""
    loop = asyncio.get_running_loop()

    def play_run(_run_id: int) -> None:
        asyncio.run_coroutine_threadsafe(play_line(), loop).result()

    app.task(play_run, name=PLAY_JOB)
    worker = app.WorkController(
        hostname=runner,
        pool_cls="threads",
        concurrency=slots,
        queues=[queue_of(provider) for provider in providers],
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    with ThreadPoolExecutor(1, "celery") as thread:
        working = loop.run_in_executor(thread, worker.start)
        try:
            yield working
        finally:
            state.should_stop = 0  # The exit code of a warm shutdown, as Celery's own signal handler sets it.
            await working
