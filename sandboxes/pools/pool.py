"""Rigs and stages that are made ahead of the runs that will want them. Each serves one run, and is then closed."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial

from sandboxes.catalogue.decoys import DECOYS
from sandboxes.machine.capacity import sandbox_memory_mb
from sandboxes.machine.layout import is_root
from sandboxes.machine.waiting import uninterrupted
from sandboxes.policy.allowlist import Allowlist
from sandboxes.policy.posture import Posture
from sandboxes.policy.presets import PRESETS
from sandboxes.pools.demand import Demand, SpareRequest
from sandboxes.pools.spare import Spare
from sandboxes.report import StartKind
from sandboxes.rig import Rig, RigRequest, in_use, new_rig, open_stage_for, prepare_start, since_ms
from sandboxes.runtime import Runtime
from sandboxes.stage.stage import Stage

logger = logging.getLogger(__name__)

# Kept before anyone has asked, under each preset, the most wanted first.
WARM_BY_DEFAULT = ("docker", "gvisor", "none", "wasm", "process")
STAGED_BY_DEFAULT = ("docker", "gvisor")
SHARE_OF_MEMORY = 0.25  # Of what all sandboxes may use together. No budget is larger.
# Room that is set aside for a kind of spare until one has been measured.
FIRST_GUESS_MB, FIRST_HEAVY_GUESS_MB = 64, 384

CHECK_EVERY_S = 5
QUIET_S = 0.25  # After a start, so that the run's first output has the machine to itself.
RETRY_S = 30


async def _never() -> bool:
    return False


class Pool:
    """With a budget of 0 it keeps nothing. `has_work` tells of runs that it cannot see, such as those in a queue."""

    def __init__(self, runtime: Runtime, budget_mb: int = 0, has_work: Callable[[], Awaitable[bool]] = _never) -> None:
        # Without root there is no cgroup to measure a spare by.
        self.budget_mb = min(budget_mb, int(sandbox_memory_mb() * SHARE_OF_MEMORY)) if is_root() else 0
        self.spares: list[Spare] = []
        self.runtime, self._has_work = runtime, has_work
        self.demand = Demand()
        self._discarded: list[Spare] = []
        self._largest_mb: dict[tuple[str, bool], float] = {}
        self._retry_at: dict[str, float] = {}
        self._working = asyncio.Lock()

    def start_kinds(self, name: str) -> tuple[StartKind, ...]:
        cold, *others = self.runtime.providers[name].traits.start_kinds
        return (cold, "warm", *others) if self._keeps(name) else (cold, *others)

    def order(self, name: str, posture: Posture, is_warm: bool) -> SpareRequest:
        return SpareRequest.of(name, posture.limited_to(self.runtime.providers[name].traits.controls), is_warm)

    def expect(self, names: Collection[str]) -> None:
        """Says which providers are prepared, so that their presets are ready for a first run."""
        self.demand.standing = [
            self.order(name, posture, is_warm)
            for is_warm, defaults in ((True, WARM_BY_DEFAULT), (False, STAGED_BY_DEFAULT))
            for name in defaults
            if name in names and self._keeps(name)
            for posture in PRESETS.values()
        ]

    @asynccontextmanager
    async def open_rig(self, request: RigRequest) -> AsyncIterator[Rig]:
        """Gives a run its rig, or raises LabError. However it is left, even by cancellation, nothing of it remains.

        A warm start becomes a cold one if no rig is waiting: the rig's `start_kind` tells.
        """
        await prepare_start(self.runtime, request.provider, request.posture, request.start_kind)
        async with in_use(self.runtime, self._rig(request)) as rig:
            yield rig

    async def fill(self) -> None:
        """Does one chore at a time. Returns when none is left, or as soon as real work wants the machine."""
        async with self.at_rest():
            pass

    @asynccontextmanager
    async def at_rest(self) -> AsyncIterator[None]:
        """Fills it, and then keeps it from beginning any chore."""
        async with self._working:
            while not self.runtime.timed and self._next_chore() and await self._is_quiet():
                if chore := self._next_chore():
                    await chore()
            yield

    async def close(self) -> None:
        """Call it once nothing fills the pool or takes from it."""
        spares, self.spares, self._discarded = [*self.spares, *self._discarded], [], []
        await uninterrupted(asyncio.gather(*(spare.close() for spare in spares)))

    def _keeps(self, name: str) -> bool:
        """A rented sandbox costs money while it waits, and one that is as good as root should not be left standing."""
        provider = self.runtime.providers[name]
        return self.budget_mb > 0 and provider.traits.has_stage and provider.traits.takes_custom_code

    @asynccontextmanager
    async def _rig(self, request: RigRequest) -> AsyncIterator[Rig]:
        began = time.monotonic()
        # Every waiting sandbox is traced.
        if request.start_kind == "warm" and request.traced and (spare := await self._take(request, is_warm=True)):
            async with spare:
                assert spare.rig
                spare.rig.start_kind, spare.rig.cold_start_ms, spare.rig.stage_ms = "warm", since_ms(began), 0
                yield spare.rig
        else:
            kind = "cold" if request.start_kind == "warm" else request.start_kind
            async with new_rig(
                self.runtime, request.provider, self._stage(request), kind, traced=request.traced
            ) as rig:
                yield rig

    @asynccontextmanager
    async def _stage(self, request: RigRequest) -> AsyncIterator[Stage]:
        spare = await self._take(request, is_warm=False)
        staging: AbstractAsyncContextManager[Stage] = spare or open_stage_for(self.runtime, request)
        async with staging as stage:
            yield stage

    async def _take(self, request: RigRequest, *, is_warm: bool) -> Spare | None:
        name, posture = request.provider, request.posture
        if not self._keeps(name) or request.decoys != DECOYS:  # Every spare has the shipped scenarios' decoys.
            return None
        order = self.order(name, posture, is_warm)
        allowlist = Allowlist(posture.limited_to(self.runtime.providers[name].traits.controls), request.hosts)
        self.demand.note(order, was_met=bool(self._waiting(order)))
        while waiting := self._waiting(order):
            self.spares.remove(spare := waiting[0])
            is_fit = False
            try:
                if is_fit := await spare.check(allowlist):
                    return spare
            finally:
                if not is_fit:
                    self._discarded.append(spare)
        return None

    def _waiting(self, order: SpareRequest) -> list[Spare]:
        return [spare for spare in self.spares if spare.order == order]

    async def _is_quiet(self) -> bool:
        runtime = self.runtime
        await asyncio.sleep(runtime.last_timed_at + QUIET_S - time.monotonic())
        if await self._has_work() or runtime.is_busy_elsewhere:
            return False
        return not (runtime.timed or time.monotonic() < runtime.last_timed_at + QUIET_S)

    def _next_chore(self) -> Callable[[], Awaitable[None]] | None:
        """Room is made before it is used."""
        now, missing = time.monotonic(), self.demand.plan(self.budget_mb, self._size_mb)
        if self._discarded:
            return lambda: self._discarded.pop().close()
        for spare in self.spares:
            if spare.order not in missing:
                return partial(self._discard, spare)
            missing.remove(spare.order)
        if due := [spare for spare in self.spares if now > spare.checked_at + CHECK_EVERY_S]:
            return partial(self._check, due[0])
        possible = (order for order in missing if now >= self._retry_at.get(order.provider, 0))
        return partial(self._make, order) if (order := next(possible, None)) else None

    def _size_mb(self, order: SpareRequest) -> float:
        is_heavy = order.is_warm and self.runtime.providers[order.provider].traits.is_heavy
        guess_mb = FIRST_HEAVY_GUESS_MB if is_heavy else FIRST_GUESS_MB
        return self._largest_mb.get((order.provider, order.is_warm), guess_mb)

    async def _make(self, order: SpareRequest) -> None:
        spare = Spare(self.runtime, order)
        try:
            with self.runtime.chore():
                await spare.open()
        except Exception as error:
            logger.warning("Could not make %s ready ahead, and will try again: %r", order.provider, error)
            self._retry_at[order.provider] = time.monotonic() + RETRY_S
        else:
            self.spares.append(spare)
            self._measure(spare)

    def _measure(self, spare: Spare) -> None:
        kind = spare.order.provider, spare.order.is_warm
        self._largest_mb[kind] = max(self._largest_mb.get(kind, 1), spare.memory_mb)

    async def _check(self, spare: Spare) -> None:
        is_alive = await spare.check()
        if spare not in self.spares:  # A run took it meanwhile.
            return
        if is_alive:
            self._measure(spare)
        else:
            await self._discard(spare)

    async def _discard(self, spare: Spare) -> None:
        self.spares.remove(spare)
        await spare.close()
