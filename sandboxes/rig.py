"""A rig is a stage with a sandbox on it, open and waiting for a task."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass

from sandboxes.catalogue.decoys import DECOYS
from sandboxes.machine import uids
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.waiting import blocking, uninterrupted
from sandboxes.monitor.identity import read_identity
from sandboxes.monitor.meter import HostMeter
from sandboxes.monitor.subject import Subject
from sandboxes.monitor.syscalls import OnSyscall, Syscall
from sandboxes.monitor.usage import UsageMeter
from sandboxes.policy import ceilings
from sandboxes.policy.allowlist import Allowlist
from sandboxes.policy.environment import BASE_ENVIRONMENT
from sandboxes.policy.posture import Posture
from sandboxes.providers.connection import Connection
from sandboxes.providers.provider import Provider, Started
from sandboxes.report import StartKind
from sandboxes.runtime import Runtime
from sandboxes.scenario.decoys import Decoys
from sandboxes.stage.stage import Stage, open_stage

LATE_SHARE = 0.25  # Of the wall clock.

_Start = Callable[[Cgroup | None], AbstractAsyncContextManager[Started]]


@dataclass(frozen=True)
class RigRequest:
    provider: str
    posture: Posture
    decoys: Decoys = DECOYS
    hosts: tuple[str, ...] | None = None  # Narrows the posture's allowlist.
    traced: bool = True
    start_kind: StartKind = "cold"


@dataclass
class Sandbox:
    guest: Connection
    subject: Subject
    cold_start_ms: float
    slowdown: int = 1
    start_outside: _Start | None = None


class Rig:
    sandbox: Sandbox
    cold_start_ms: float
    stage_ms: float
    overlapped: int

    def __init__(
        self, runtime: Runtime, provider: Provider, stage: Stage, start_kind: StartKind, *, traced: bool
    ) -> None:
        self.runtime, self.provider, self.stage, self.start_kind = runtime, provider, stage, start_kind
        self.on_syscall: OnSyscall = lambda call: None
        self._traced, self._restores = traced, start_kind == "restored"
        self._numbers = itertools.count(1)
        self._sandbox_resources, self._drill_resources = AsyncExitStack(), AsyncExitStack()
        self._drill: Sandbox | None = None
        self._meter = UsageMeter()

    async def new_sandbox(self) -> None:
        """Ends the present one, if there is one. The stage and its files stay."""
        self.on_syscall = lambda call: None  # What a sandbox does as it starts belongs to no step.
        await uninterrupted(self._sandbox_resources.aclose())
        self.sandbox = await uninterrupted(
            self._open(self._start, self._sandbox_resources, shares_kernel=self.provider.traits.shares_kernel)
        )
        self.sandbox.slowdown = self.provider.traits.slowdown

    async def on_decoy_host(self) -> Sandbox:
        """A guest that stands where an escaped task would, as an ordinary user."""
        self._drill = self._drill or await uninterrupted(
            self._open(self._start_on_decoy_host, self._drill_resources, shares_kernel=True)
        )
        return self._drill

    async def outermost(self) -> Sandbox:
        """A guest in the container around the sandbox, or the sandbox itself if it has none around it."""
        if start := self.sandbox.start_outside:
            return await uninterrupted(self._open(start, self._sandbox_resources, shares_kernel=True))
        return self.sandbox

    @asynccontextmanager
    async def every_core(self) -> AsyncIterator[None]:
        """On a busy machine, a capped sandbox would get too little CPU to meet its cap, and spin until it timed out."""
        cgroup = self.stage.cgroup
        async with self.runtime.every_core:
            with cgroup.favoured() if cgroup and self.stage.posture.cpus else nullcontext():
                yield

    @asynccontextmanager
    async def every_core_if_late(self) -> AsyncIterator[None]:
        """On a busy machine, a probe could run out of time before its cap fired, and so show nothing."""

        async def hold_when_late() -> None:
            allowed_s = self.stage.posture.wall_clock_s or ceilings.STEP_WALL_CLOCK_S
            await asyncio.sleep(allowed_s * self.sandbox.slowdown * LATE_SHARE)
            async with self.every_core():
                await asyncio.Future()

        holding = asyncio.create_task(hold_when_late())
        try:
            yield
        finally:
            holding.cancel()
            await uninterrupted(asyncio.wait([holding]))

    @contextmanager
    def metered(self, meter: UsageMeter) -> Iterator[None]:
        """Meters the present sandbox from now on, and every later one."""
        self._meter = meter
        meter.add(self.sandbox.subject.cgroup)
        why = (
            "Without root there is no cgroup to read."
            if self.provider.traits.has_stage
            else "It ran on a vendor's machine."
        )
        with meter.running(unmetered="" if self.stage.cgroup else why):
            yield

    async def close(self) -> None:
        async with self._sandbox_resources, self._drill_resources:
            self.on_syscall = lambda call: None

    def _deliver(self, call: Syscall) -> None:
        self.on_syscall(call)

    def _start(self, cgroup: Cgroup | None) -> AbstractAsyncContextManager[Started]:
        start = self.provider.restore if self._restores else self.provider.start
        return start(self.stage, cgroup, self._deliver if self._traced else None)

    @asynccontextmanager
    async def _start_on_decoy_host(self, cgroup: Cgroup | None) -> AsyncIterator[Started]:
        assert self.stage.host
        assert cgroup
        leaf = cgroup.child("guest").create()
        async with self.stage.host.start_guest(leaf, uids.AGENT, BASE_ENVIRONMENT, "/") as link:
            yield Started(link, leaf)

    async def _open(self, start: _Start, resources: AsyncExitStack, *, shares_kernel: bool) -> Sandbox:
        cgroup = self._under_ceilings(resources)
        began = time.monotonic()
        started = await resources.enter_async_context(start(cgroup))
        guest = Connection(started.link)
        await guest.hello()
        cold_start_ms = since_ms(began)
        if started.settle:
            await started.settle()
        subject = Subject(started.link.hang_up, cgroup, started.leaf, trace=started.trace, meter=started.meter)
        if cgroup and started.leaf and not subject.meter:
            subject.meter = HostMeter(cgroup, started.leaf, self.stage.files)
        if shares_kernel and started.leaf and self.stage.gateway:
            subject.identity = read_identity(started.leaf, self.stage.gateway.host_network)
        if self._traced and started.leaf and (tracer := self.runtime.tracer):
            watch = tracer.watch(started.leaf.unified, self._deliver if shares_kernel else None)
            subject.kernel = await resources.enter_async_context(watch)
        await subject.tally()
        self._meter.add(cgroup)
        return Sandbox(guest, subject, cold_start_ms, start_outside=started.start_outside)

    def _under_ceilings(self, resources: AsyncExitStack) -> Cgroup | None:
        if not self.stage.cgroup:
            return None
        cgroup = self.stage.cgroup.child(f"sandbox-{next(self._numbers)}").create()
        resources.push_async_callback(blocking, cgroup.empty)
        cgroup.limit(
            cpus=ceilings.CPUS, memory_mb=self.provider.traits.memory_ceiling_mb, pids=self.provider.traits.pids_ceiling
        )
        return cgroup


@asynccontextmanager
async def open_stage_for(runtime: Runtime, request: RigRequest) -> AsyncIterator[Stage]:
    """Opens a stage that holds as much of the posture as the provider enforces."""
    machine, provider = await runtime.ready(request.provider), runtime.providers[request.provider]
    allowlist = Allowlist(request.posture.limited_to(provider.traits.controls), request.hosts, request.decoys.hosts)
    resources = AsyncExitStack()

    async def build() -> Stage:
        opening = open_stage(
            machine,
            allowlist,
            request.decoys,
            maps_uids=provider.traits.maps_uids,
            files_only=not provider.traits.has_stage,
        )
        stage = await resources.enter_async_context(opening)
        await resources.enter_async_context(provider.connect(stage))
        return stage

    try:
        yield await uninterrupted(build())
    finally:
        await uninterrupted(resources.aclose())


async def prepare_start(runtime: Runtime, name: str, posture: Posture, start_kind: StartKind) -> None:
    """The work that is done once, and is no part of any start's time."""
    machine = await runtime.ready(name)
    if start_kind == "restored":
        await uninterrupted(runtime.providers[name].prepare_snapshot(machine, posture))


@asynccontextmanager
async def new_rig(
    runtime: Runtime, name: str, staging: AbstractAsyncContextManager[Stage], start_kind: StartKind, *, traced: bool
) -> AsyncIterator[Rig]:
    began = time.monotonic()
    async with staging as stage:
        rig = Rig(runtime, runtime.providers[name], stage, start_kind, traced=traced)
        rig.stage_ms = since_ms(began)
        try:
            await rig.new_sandbox()
            rig.cold_start_ms = rig.sandbox.cold_start_ms
            yield rig
        finally:
            await uninterrupted(rig.close())


@asynccontextmanager
async def in_use(runtime: Runtime, opening: AbstractAsyncContextManager[Rig]) -> AsyncIterator[Rig]:
    """Counts the rig as a run's, from before it is opened until it has closed."""
    runtime.count_rigs(1)
    busy_before = runtime.busy_with
    try:
        async with AsyncExitStack() as stack:
            with runtime.timing():
                rig = await stack.enter_async_context(opening)
            rig.overlapped = max(busy_before, runtime.busy_with) - 1
            yield rig
    finally:
        runtime.count_rigs(-1)


def since_ms(began: float) -> float:
    return round((time.monotonic() - began) * 1000, 1)
