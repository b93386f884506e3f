"""A real Celery worker, on a real Redis, with an offer that changes."""

import asyncio
from types import SimpleNamespace

from celery.worker import state

from labapp.config.celery import PLAY_JOB, app, own_queue, queue_of
from labapp.runner import worker


class RunnerProviders:
    names = ("none", "dind")

    def __init__(self):
        self.available = {"none"}

    async def status(self, name):
        return SimpleNamespace(available=name in self.available)


async def test_a_runner_takes_only_the_jobs_of_the_providers_that_it_has_now(broker, monkeypatch):
    monkeypatch.setattr(worker, "FOLLOW_EVERY_S", 0.05)
    monkeypatch.setattr(state, "should_stop", None)
    providers, woken = RunnerProviders(), asyncio.Queue()
    for queue in (queue_of("dind"), queue_of("none"), own_queue("one")):
        app.send_task(PLAY_JOB, [1], queue=queue)

    async with worker.taking_jobs("one", providers, 1, lambda: woken.put(None)), asyncio.timeout(60):
        await woken.get()
        await woken.get()
        assert broker.llen(queue_of("dind")) == 1

        providers.available.add("dind")
        await woken.get()
        assert broker.llen(queue_of("dind")) == 0
