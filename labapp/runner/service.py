"""The runner's life: one event loop, which owns every sandbox, the heartbeat and the event writer."""

import asyncio
import hashlib
import logging
import os
import signal
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from channels.layers import get_channel_layer
from django.conf import settings
from django.db import Error
from redis import RedisError

from labapp.comparison import baseline
from labapp.config.schema import NEWER_SCHEMA, Schema, compare_schema
from labapp.config.stores import uses_postgres
from labapp.runner import claims
from labapp.runner.background import Background
from labapp.runner.database import in_database
from labapp.runner.executor import Executor
from labapp.runner.heartbeat import HeartbeatWriter
from labapp.runner.providers import RunnerProviders, note_progress, offered_names, pool_budget_mb
from labapp.runner.worker import taking_jobs
from labapp.runner.writer import EventWriter
from labapp.runs.announce import runner_group
from labapp.runs.ending import end_runs
from sandboxes.model.client import open_model
from sandboxes.model.settings import read_model_settings
from sandboxes.pools.pool import Pool
from sandboxes.runtime import Runtime

logger = logging.getLogger(__name__)

BEAT_EVERY_S = 3
BACKGROUND_CHECK_EVERY_S = 2
POOL_CHECK_EVERY_S = 0.25
SCHEMA_CHECK_EVERY_S = 5
RETRY_S = 1


def runner_name() -> str:
    """The same after a restart, and fit to name a channel-layer group."""
    place = f"{socket.gethostname()}:{settings.LAB_DATA_DIR}"
    return os.environ.get("LAB_RUNNER_NAME") or hashlib.sha256(place.encode()).hexdigest()[:12]


async def serve() -> None:
    name = runner_name()
    writer = EventWriter(name)
    await in_database(end_runs, claims.held_by(name), "lab_error", "Its runner was restarted.")
    model_settings = read_model_settings()
    async with Runtime(settings.LAB_DATA_DIR, note_progress) as runtime, open_model(runtime, model_settings) as model:
        pool = Pool(runtime, pool_budget_mb(), partial(in_database, baseline.wants_machine))
        providers = RunnerProviders(runtime, offered_names(), pool)
        heartbeat, executor = HeartbeatWriter(name, providers, model_settings), Executor(name, providers, writer, model)
        chores = [
            asyncio.create_task(writer.write_for_ever()),
            asyncio.create_task(_repeat(partial(_beat, name, heartbeat, executor), BEAT_EVERY_S)),
            asyncio.create_task(_repeat(partial(_hear_cancels, name, executor), RETRY_S)),
        ]
        if uses_postgres():
            chores.append(asyncio.create_task(_until_outdated()))
        work = asyncio.create_task(_work(name, heartbeat, providers, executor))
        await asyncio.wait([_signalled(), work, *chores], return_when=asyncio.FIRST_COMPLETED)
        executor.stop()
        await executor.until_idle()
        # The chores outlive the work, since the runs that are ending need the writer.
        for task in (work, *chores):
            task.cancel()
            await asyncio.wait([task])
        await pool.close()
        await heartbeat.end()
    for task in (work, *chores):
        if not task.cancelled():
            task.result()


def _signalled() -> asyncio.Task[bool]:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return asyncio.create_task(stop.wait())


async def _work(name: str, heartbeat: HeartbeatWriter, providers: RunnerProviders, executor: Executor) -> None:
    await providers.prepare_light()
    await heartbeat.beat()
    async with taking_jobs(name, providers, providers.runtime.slots, executor.play_line) as working:
        logger.info("The runner is ready, with %d slots. Its name is %s", providers.runtime.slots, name)
        background = [
            asyncio.create_task(_repeat(Background(providers, heartbeat).catch_up, BACKGROUND_CHECK_EVERY_S)),
            asyncio.create_task(_repeat(providers.pool.fill, POOL_CHECK_EVERY_S)),
        ]
        try:
            done, _ = await asyncio.wait([working, *background], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in background:
                task.cancel()
            await asyncio.wait(background)


async def _beat(name: str, heartbeat: HeartbeatWriter, executor: Executor) -> None:
    executor.watchdog.feed()
    for run_id in await in_database(claims.renew, name, executor.run_ids):
        executor.cancel(run_id)
    await heartbeat.beat()


async def _until_outdated() -> None:
    """Another machine may be upgraded while this runner runs. It would then store what the pages cannot read."""
    while True:
        await asyncio.sleep(SCHEMA_CHECK_EVERY_S)
        with suppress(Error):
            if await in_database(compare_schema) is Schema.NEWER:
                logger.error(NEWER_SCHEMA)
                return


async def _hear_cancels(name: str, executor: Executor) -> None:
    layer = get_channel_layer()
    channel = await layer.new_channel()
    await layer.group_add(runner_group(name), channel)
    while True:
        executor.cancel((await layer.receive(channel))["run"])


async def _repeat(chore: Callable[[], Awaitable[None]], pause_s: float) -> None:
    while True:
        try:
            await chore()
        except (Error, RedisError) as error:
            logger.warning("Will try again: %s", error)
        await asyncio.sleep(pause_s)
