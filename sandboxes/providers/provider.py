"""What every provider does: start the guest behind its kind of boundary. It judges nothing."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from typing import ClassVar

from sandboxes.events import Signal
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.layout import Layout
from sandboxes.machine.machine import Machine
from sandboxes.monitor.meter import Meter
from sandboxes.monitor.syscalls import OnSyscall, Watch
from sandboxes.policy import ceilings
from sandboxes.policy.posture import Posture
from sandboxes.providers.connection import Link
from sandboxes.report import StartKind
from sandboxes.stage.stage import Stage


@dataclass
class Started:
    link: Link
    leaf: Cgroup | None  # Holds the sandbox's processes and the posture's caps.
    trace: Watch | None = None  # The provider's own source of syscalls.
    settle: Callable[[], Awaitable[None]] | None = None  # Awaited between the guest's hello and its first step.
    meter: Meter | None = None  # For a sandbox whose processes and files the host's kernel does not count.
    # Starts a guest in the container that is around the sandbox, if there is one, for a drill.
    start_outside: "Callable[[Cgroup | None], AbstractAsyncContextManager[Started]] | None" = None


class Provider(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    boundary: ClassVar[str]
    meets_custom_code_floor: ClassVar[bool] = False
    takes_custom_code: ClassVar[bool] = True
    is_heavy: ClassVar[bool] = False  # Its first `prepare` is slow, so a site does not wait for it.
    has_stage: ClassVar[bool] = True  # Without one, it gets the stage's files and canaries, and no cgroup or gateway.
    start_kinds: ClassVar[tuple[StartKind, ...]] = ("cold",)
    caveat: ClassVar[str] = ""
    shares_kernel: ClassVar[bool] = True  # The task's calls are the host kernel's, so eBPF can read them.
    maps_uids: ClassVar[bool] = True
    has_link: ClassVar[bool] = True
    runs_programs: ClassVar[bool] = True
    pids_ceiling: ClassVar[int] = ceilings.PIDS
    memory_ceiling_mb: ClassVar[int] = ceilings.MEMORY_MB

    controls: frozenset[str]  # The posture keys that it enforces.
    unseen_signals: Mapping[Signal, str] = {}
    mode = ""
    is_stand_in = False
    slowdown = 1  # How many times longer its processor takes. Time limits allow for it.

    def locate(self, layout: Layout) -> None:  # noqa: B027
        """Tells it its lab's folders, before anything else is asked of it."""

    @abstractmethod
    def why_unavailable(self) -> str | None:
        """The reason, with the fix."""

    @abstractmethod
    async def version(self) -> str: ...

    @abstractmethod
    async def prepare(self, machine: Machine) -> None:
        """Builds and starts what all its sandboxes share. It is called before every run, so a repeat must be cheap."""

    def connect(self, stage: Stage) -> AbstractAsyncContextManager[None]:
        """Wires the stage for this provider's sandboxes. It is timed with the stage, and not as the cold start."""
        return nullcontext()

    @abstractmethod
    def start(
        self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None
    ) -> AbstractAsyncContextManager[Started]:
        """Starts a guest under `stage.posture`, with all its processes below `cgroup`, which holds the ceilings."""

    async def prepare_snapshot(self, machine: Machine, posture: Posture) -> None:
        """Makes what `restore` needs. Only a provider with the start kind `restored` is asked for either."""
        raise NotImplementedError

    def restore(self, stage: Stage, cgroup: Cgroup | None) -> AbstractAsyncContextManager[Started]:
        raise NotImplementedError

    def docker_run(self, posture: Posture) -> str | None:
        return None
