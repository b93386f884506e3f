"""Tells the web process, through the database, that this runner is alive and what it can run."""

import asyncio
from datetime import timedelta

from django.utils import timezone

from labapp.runner.database import in_database
from labapp.runner.executor import free_disk_mb
from labapp.runner.providers import RunnerProviders
from labapp.runs.models import Heartbeat
from sandboxes.model.settings import ModelSettings

ALIVE_FOR = timedelta(seconds=15)


class HeartbeatWriter:
    def __init__(self, runner: str, providers: RunnerProviders, model: ModelSettings | None = None) -> None:
        self.runner = runner
        self._providers, self._model = providers, model
        self._beating = asyncio.Lock()  # An older beat must not be stored over a newer one.

    async def beat(self) -> None:
        async with self._beating:
            values = {
                "preparing": self._providers.starting[:200],
                "providers": [status.model_dump(mode="json") for status in await self._providers.statuses()],
                "alive_until": timezone.now() + ALIVE_FOR,
                "slots": self._providers.runtime.slots,
                "free_disk_mb": free_disk_mb(),
                "model_name": self._model.name if self._model else "",
                "model_calls": self._model.calls_at_once if self._model else 0,
            }
            await in_database(Heartbeat.objects.update_or_create, runner=self.runner, defaults=values)

    async def end(self) -> None:
        """The row stays, so that the Launch page can still list the providers."""
        await in_database(Heartbeat.objects.filter(runner=self.runner).update, alive_until=timezone.now())
