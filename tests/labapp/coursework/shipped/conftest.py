import asyncio

import pytest
from django.db import connection

from labapp.runner.offer import Offer
from labapp.runner.player import Player
from labapp.runner.writer import EventWriter
from labapp.runs.models import Run, State

PROVIDERS = ("none", "docker", "gvisor", "wasm")


@pytest.fixture
async def with_runner(runtime, broker, heartbeat):
    """Calls a function in a thread, where it may use the database. It is given one that plays the queued runs."""
    loop, writer, offer = asyncio.get_running_loop(), EventWriter("one"), Offer(runtime, PROVIDERS)
    await offer.prepare_light()
    player, writing = Player("one", offer, writer), asyncio.create_task(writer.write_for_ever())

    def play():
        for pk in list(Run.objects.filter(state=State.QUEUED).values_list("pk", flat=True)):
            asyncio.run_coroutine_threadsafe(player.play(pk), loop).result()

    def call(function, *arguments):
        try:
            function(play, *arguments)
        finally:
            connection.close()

    yield lambda function, *arguments: asyncio.to_thread(call, function, *arguments)
    player.stop()
    await player.until_idle()
    writing.cancel()
