"""Holds an open run to the CPU time that is reserved for it, and reserves more before that runs out."""

import asyncio
import logging
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import Error

from labapp.runner.database import in_database
from labapp.runs.models import Run
from labapp.runs.quotas.admission import RESERVATION_CPU_S, reserve_more
from sandboxes.monitor.usage import UsageMeter

logger = logging.getLogger(__name__)

CHECK_EVERY_S = 0.05
RESERVE_EVERY_S = 0.25
# A run is stopped this far short of its reservation's end, since it burns on until it is read and killed.
MARGIN_CPU_S = 0.75
NO_ANSWER = "The lab could not reserve more CPU time for it, as the database did not answer."


@contextmanager
def enforced(run: Run, cancel: asyncio.Event) -> Iterator[UsageMeter]:
    """Gives the meter to put on the run's rig. Sets `cancel` when a quota is spent. The baseline has no quota."""
    allowance = _Allowance(run, cancel)
    # Apart, so that a slow database cannot keep a run from being stopped.
    chores = [asyncio.create_task(chore()) for chore in (allowance.watch, allowance.keep_reserving) if run.owner_id]
    try:
        yield allowance.meter
    finally:
        for chore in chores:
            chore.cancel()


def _soonest_burnt_s(cpu_s: float) -> float:
    return cpu_s / (os.cpu_count() or math.inf)


class _Allowance:
    def __init__(self, run: Run, cancel: asyncio.Event) -> None:
        self.meter = UsageMeter()
        self._run, self._cancel = run, cancel
        self._reserved_s = run.charged_cpu_s
        self._refusal = ""

    async def watch(self) -> None:
        while (spare_s := self._left_s - MARGIN_CPU_S) > 0:
            await asyncio.sleep(max(_soonest_burnt_s(spare_s), CHECK_EVERY_S))
        if not self._cancel.is_set():
            self.meter.cut_off_for = f"The lab stopped it. {self._refusal}" if self._refusal else NO_ANSWER
            self._cancel.set()

    async def keep_reserving(self) -> None:
        """It asks again after a refusal, since other runs give back what they do not use."""
        while True:
            if self._left_s < RESERVATION_CPU_S / 2:
                try:
                    more_s, self._refusal = await in_database(reserve_more, self._run)
                    self._reserved_s += more_s
                except Error as error:
                    logger.warning("Could not reserve CPU time, and will try again: %s", error)
            await asyncio.sleep(RESERVE_EVERY_S)

    @property
    def _left_s(self) -> float:
        return self._reserved_s - self.meter.cpu_s
