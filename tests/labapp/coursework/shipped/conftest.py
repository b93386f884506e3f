import asyncio

import pytest
from django.db import connection

from labapp.runner.executor import Executor
from labapp.runner.providers import RunnerProviders
from labapp.runner.writer import EventWriter

PROVIDERS = ("none", "docker", "gvisor", "wasm")


@pytest.fixture
def model():
    return None


@pytest.fixture
async def with_runner(runtime, broker, heartbeat, model):
    """Calls a function in a thread, where it may use the database. It is given one that plays the queued runs."""
    loop, writer, providers = asyncio.get_running_loop(), EventWriter("one"), RunnerProviders(runtime, PROVIDERS)
    await providers.prepare_light()
    executor, writing = Executor("one", providers, writer, model), asyncio.create_task(writer.write_for_ever())

    def play():
        for work in (executor.play_line, executor.until_idle):
            asyncio.run_coroutine_threadsafe(work(), loop).result()

    def call(function, *arguments):
        try:
            function(play, *arguments)
        finally:
            connection.close()

    yield lambda function, *arguments: asyncio.to_thread(call, function, *arguments)
    executor.stop()
    await executor.until_idle()
    writing.cancel()
