"""What a runner's runs share: the machine, the providers and the kernel tracer."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AsyncExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Self

from docker.errors import DockerException

from sandboxes.errors import LabError
from sandboxes.events import Signal
from sandboxes.machine import capacity, reaper
from sandboxes.machine.commands import in_background
from sandboxes.machine.layout import Layout, is_root
from sandboxes.machine.machine import Machine, open_machine
from sandboxes.machine.presence import Presence
from sandboxes.machine.waiting import uninterrupted
from sandboxes.monitor.kernel_tracer import KernelTracer
from sandboxes.providers.containers.engine import ENGINE_ENTRY, Engine
from sandboxes.providers.provider import Provider
from sandboxes.providers.registry import PROVIDERS, new_provider
from sandboxes.report import ProviderStatus
from sandboxes.stage.stage import ENTRIES


class Runtime:
    """Entering it is cheap: nothing is built or started until a provider is prepared."""

    def __init__(self, data_dir: Path, progress: Callable[[str], None] = lambda message: None) -> None:
        self.layout = Layout(data_dir)
        self.slots = capacity.slots()
        self.engine = Engine(self.layout)
        self.providers = {name: new_provider(name, self.layout, self.engine) for name in PROVIDERS}
        self.tracer: KernelTracer | None = None
        self.every_core = asyncio.Lock()
        self.open_rigs = 0  # Those of runs. One that waits in a pool is not counted.
        self.chores = 0  # Builds and pool refills that are under way.
        self.timed = 0  # How many runs are timing something just now.
        self.last_timed_at = 0.0
        self.progress = progress
        self._resources = AsyncExitStack()
        self._machine: Machine | None = None
        self._presence: Presence | None = None
        self._opening = asyncio.Lock()
        self._preparing = {name: asyncio.Lock() for name in self.providers}
        self._prepared: set[str] = set()
        self._failures: dict[str, str] = {}
        self._versions: dict[str, str] = {}
        self._can_trace = True
        self._tracer_starts = 0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await uninterrupted(self._resources.aclose())

    @property
    def epoch(self) -> object:
        """Changes when the engine or the tracer dies. What was made before then is cut off from them for good."""
        return self._machine and self.engine.pid, self._tracer_starts, self.tracer and self.tracer.unavailable

    @property
    def is_busy_elsewhere(self) -> bool:
        """Whether another command has a run open in this lab, such as the site's runner beside a bench."""
        return bool(self._presence and self._presence.is_another_busy)

    @property
    def busy_with(self) -> int:
        """How many runs and chores want the machine. All of another command's count as one."""
        return self.open_rigs + self.chores + self.is_busy_elsewhere

    @contextmanager
    def chore(self) -> Iterator[None]:
        self.chores += 1
        try:
            yield
        finally:
            self.chores -= 1

    def count_rigs(self, change: int) -> None:
        self.open_rigs += change
        if self._presence:
            self._presence.show(is_busy=self.open_rigs > 0)

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Work that can wait, such as a pool's, does not begin meanwhile."""
        self.timed += 1
        try:
            yield
        finally:
            self.timed -= 1
            self.last_timed_at = time.monotonic()

    async def statuses(self) -> list[ProviderStatus]:
        return [await self.status(name) for name in self.providers]

    async def status(self, name: str) -> ProviderStatus:
        provider = self.providers[name]
        reason = provider.why_unavailable()
        version = "" if reason else await self.version(provider)
        reason = reason or self._failures.get(name)
        declared = {key: value for key, value in asdict(provider.traits).items() if key in ProviderStatus.model_fields}
        declared |= {"controls": sorted(provider.traits.controls), "unseen_signals": self.unseen_signals(provider)}
        return ProviderStatus(available=not reason, reason=reason, version=version, **declared)

    async def version(self, provider: Provider) -> str:
        """A heavy provider may have none until it is prepared, so an empty answer is not kept."""
        if provider.traits.name not in self._versions:
            try:
                if version := await provider.version():
                    self._versions[provider.traits.name] = version
            except LabError as error:
                self._versions[provider.traits.name], self._failures[provider.traits.name] = "", str(error)
        return self._versions.get(provider.traits.name, "")

    def unseen_signals(self, provider: Provider) -> dict[Signal, str]:
        unseen = dict(provider.traits.unseen_signals)
        if provider.traits.shares_kernel and self.tracer and self.tracer.unavailable:
            unseen["syscall"] = self.tracer.unavailable
        return unseen

    async def prepare(self, names: Iterable[str]) -> None:
        """Does the slow first-time work ahead of any run. A provider that fails is then listed as unavailable."""
        for name in names:
            with suppress(LabError):
                await self.ready(name)

    async def ready(self, name: str) -> Machine:
        """Raises LabError, which says why the provider cannot be used."""
        provider = self.providers[name]
        if name not in self._prepared and (reason := provider.why_unavailable()):
            raise LabError(f"{provider.traits.title} is unavailable. {reason}")
        try:
            machine = await self.open()
            async with self._preparing[name]:
                may_build = provider.traits.is_heavy and name not in self._prepared and is_root()
                with self._building(machine) if may_build else nullcontext():
                    await provider.prepare(machine)
        except (LabError, OSError, DockerException) as error:
            if name not in self._prepared:  # One that has worked stays on offer, so that the next run tries again.
                self._failures[name] = str(error)
            raise LabError(f"{provider.traits.title} is unavailable. {error}") from error
        self._failures.pop(name, None)
        self._prepared.add(name)
        return machine

    @contextmanager
    def _building(self, machine: Machine) -> Iterator[None]:
        with self.chore(), in_background(machine.cgroup.child("builds")):
            yield

    async def open(self) -> Machine:
        async with self._opening:
            if not self._machine:
                self._resources.callback(self.engine.close)
                self._machine = await self._resources.enter_async_context(
                    open_machine(self.layout, self.progress, [ENGINE_ENTRY, *ENTRIES], self.engine.forget_stage)
                )
                self._resources.callback(asyncio.create_task(self.engine.watch()).cancel)
            self._presence = self._presence or self._resources.enter_context(
                closing(Presence(self.layout.runtime_dir / "presence"))
            )
            if is_root():
                await self._machine.image()
                await self._machine.spawner.start()
                await self._trace(self._machine)
            return self._machine

    async def _trace(self, machine: Machine) -> None:
        """A tracer that died is started again. One that could not start is not tried again."""
        if not self.tracer:
            self.tracer = KernelTracer(machine.cgroup.unified)
            self._resources.push_async_callback(self.tracer.stop)
        if self.tracer.unavailable and self._can_trace:
            self._tracer_starts += 1
            await self.tracer.start()
            self._can_trace = not self.tracer.unavailable


def reap(data_dir: Path) -> None:
    """Clears what commands that died have left of the lab in this data folder."""
    layout = Layout(data_dir)
    if layout.machine_dir.exists():
        with closing(Engine(layout)) as engine:
            asyncio.run(reaper.reap(layout, engine.forget_stage))
