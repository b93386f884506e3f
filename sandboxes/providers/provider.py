"""What every provider does: start the guest behind its kind of boundary. It judges nothing."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass

from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.machine import Machine
from sandboxes.monitor.meter import Meter
from sandboxes.monitor.syscalls import OnSyscall, Watch
from sandboxes.policy.posture import Posture
from sandboxes.providers.connection import Link
from sandboxes.providers.traits import Traits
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
    traits: Traits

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

    def restore(
        self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None
    ) -> AbstractAsyncContextManager[Started]:
        raise NotImplementedError

    def docker_run(self, posture: Posture) -> str | None:
        return None
