"""What a runner does beside its jobs: it builds the heavy providers, and measures the baseline.

It does one thing at a time, since a start that is timed during a build is not an idle machine's.
"""

import asyncio
from collections import Counter

from django.conf import settings

from labapp.comparison import baseline
from labapp.runner.database import in_database
from labapp.runner.heartbeat import HeartbeatWriter
from labapp.runner.providers import RunnerProviders

BASELINE_CHECK_EVERY_S = 0.25


class Background:
    def __init__(self, providers: RunnerProviders, heartbeat: HeartbeatWriter) -> None:
        self._providers = providers
        self._heartbeat = heartbeat
        self._tried: Counter[baseline.Measurement] = Counter()

    async def catch_up(self) -> None:
        """Returns when there is nothing that it can do now."""
        while True:
            unprepared = await self._providers.next_to_prepare()
            if settings.LAB_BASELINE and await self._measure(only_first=bool(unprepared)):
                continue
            if not unprepared:
                return
            await self._providers.prepare(unprepared)
            await self._heartbeat.beat()

    async def _measure(self, *, only_first: bool) -> bool:
        """The one run that puts a provider on the chart goes before a build. The rest wait for every build."""
        runner = self._heartbeat.runner
        wanted = await in_database(baseline.next_missing, self._tried, runner)
        if not wanted or (only_first and not wanted.is_first):
            return False
        async with self._providers.pool.at_rest():  # It waits while a baseline run is open, so its turn is between two.
            if self._providers.runtime.is_busy_elsewhere or not await in_database(
                baseline.start_if_idle, wanted, runner
            ):
                return False
        self._tried[wanted] += 1
        while await in_database(baseline.is_measuring):
            await asyncio.sleep(BASELINE_CHECK_EVERY_S)
        self._tried[wanted] -= await in_database(baseline.last_was_contended)  # That was no fault of the provider's.
        return True
