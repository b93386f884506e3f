"""What a run's sandboxes use, from the kernel's counters of their cgroups."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sandboxes.machine import counters
from sandboxes.machine.cgroups import Cgroup
from sandboxes.report import Usage

# The kernel sums CPU time, but gives memory only as a level, which has to be sampled.
SAMPLE_EVERY_S = 0.1


class UsageMeter:
    """Put it on a rig with `Rig.metered`. It can be read at any time, and keeps its last reading once taken off."""

    def __init__(self) -> None:
        self.cut_off_for = ""  # Set by whoever cancels the run for what it has used, and given as the run's reason.
        self._cpu_before_s: dict[Cgroup, float] = {}
        self._cpu_s = self._memory_mb = self._memory_mb_s = self._began = self._read_at = 0.0
        self._unmetered = ""
        self._next_sample: asyncio.TimerHandle | None = None

    def add(self, cgroup: Cgroup | None) -> None:
        """Counts from now, so a sandbox's start and its wait in a pool are left out."""
        if cgroup:
            self._cpu_before_s[cgroup] = counters.cpu_s(cgroup)

    @contextmanager
    def running(self, unmetered: str = "") -> Iterator[None]:
        """`unmetered` says why there are no cgroups to read, if there are none."""
        self._unmetered = unmetered
        self._began = self._read_at = time.monotonic()
        self._memory_mb = self._memory_now_mb()
        self._sample_later()
        try:
            yield
        finally:
            self._catch_up()
            assert self._next_sample
            self._next_sample.cancel()
            self._next_sample = None

    @property
    def cpu_s(self) -> float:
        """Cheaper than `read`. It only grows."""
        counted = self._cpu_before_s.items() if self._next_sample else ()
        return max(self._cpu_s, sum(max(counters.cpu_s(cgroup) - before_s, 0) for cgroup, before_s in counted))

    def read(self) -> Usage | None:
        """None until it has been on a rig."""
        if not self._began:
            return None
        if self._next_sample:
            self._catch_up()
        wall_s = round(self._read_at - self._began, 4)
        if self._unmetered:
            return Usage(wall_s=wall_s, unmetered=self._unmetered)
        return Usage(cpu_s=round(self._cpu_s, 4), memory_mb_s=round(self._memory_mb_s, 4), wall_s=wall_s)

    def _sample_later(self) -> None:
        self._next_sample = asyncio.get_running_loop().call_later(SAMPLE_EVERY_S, self._sample)

    def _sample(self) -> None:
        self._catch_up()
        self._sample_later()

    def _catch_up(self) -> None:
        now, memory_mb = time.monotonic(), self._memory_now_mb()
        self._memory_mb_s += (self._memory_mb + memory_mb) / 2 * (now - self._read_at)
        self._memory_mb, self._read_at = memory_mb, now
        self._cpu_s = self.cpu_s

    def _memory_now_mb(self) -> float:
        return sum(map(counters.memory_mb, self._cpu_before_s))
