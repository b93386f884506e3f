"""The Celery worker. Its threads do nothing but wait while the event loop plays their jobs."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from celery.worker import state

from labapp.config.celery import PLAY_JOB, app, own_queue, queue_of
from labapp.runner.providers import RunnerProviders

FOLLOW_EVERY_S = 1


@contextlib.asynccontextmanager
async def taking_jobs(
    runner: str, providers: RunnerProviders, slots: int, play_line: Callable[[], Coroutine[Any, Any, None]]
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
        queues=[
            own_queue(runner),
            *[queue_of(name) for name in providers.names if await _is_available(providers, name)],
        ],
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    with ThreadPoolExecutor(1, "celery") as thread:
        working = loop.run_in_executor(thread, worker.start)
        following = asyncio.create_task(_follow_offer(worker.consumer, providers))
        try:
            yield working
        finally:
            following.cancel()
            state.should_stop = 0  # The exit code of a warm shutdown, as Celery's own signal handler sets it.
            await working


async def _follow_offer(consumer: Any, providers: RunnerProviders) -> None:
    """A runner that listened for a provider that it lacks, or is still building, would swallow other runners' jobs."""
    while True:
        await asyncio.sleep(FOLLOW_EVERY_S)
        # Asked again each time, since a lost connection takes with it what was waiting to be called.
        wanted = {queue_of(name): await _is_available(providers, name) for name in providers.names}
        consumer.call_soon(_listen, consumer, wanted)


async def _is_available(providers: RunnerProviders, name: str) -> bool:
    return (await providers.status(name)).available


def _listen(consumer: Any, wanted: Mapping[str, bool]) -> None:
    """On the worker's own thread."""
    for queue, is_wanted in wanted.items():
        if consumer.task_consumer and is_wanted != consumer.task_consumer.consuming_from(queue):
            (consumer.add_task_queue if is_wanted else consumer.cancel_task_queue)(queue)
