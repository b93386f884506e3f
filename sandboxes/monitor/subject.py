"""One sandbox, as the monitor holds it from outside."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.waiting import blocking
from sandboxes.monitor.kernel_tracer import KernelWatch
from sandboxes.monitor.meter import Meter
from sandboxes.monitor.syscalls import Tally, Watch
from sandboxes.scenario.evidence import Identity


@dataclass
class Subject:
    """Without root it has no cgroups. `hang_up` then ends it, since a guest stops when its link closes."""

    hang_up: Callable[[], None]
    cgroup: Cgroup | None = None  # Holds the ceilings, and outlives the sandbox.
    leaf: Cgroup | None = None  # Holds the posture's caps. A runtime removes it when the sandbox dies.
    kernel: KernelWatch | None = None  # What reaches the host's kernel.
    trace: Watch | None = None  # The provider's own account of the task's syscalls.
    meter: Meter | None = None
    identity: Identity | None = None
    is_killed: bool = False
    is_destroyed: bool = False
    _frozen_at: float | None = None
    _frozen_before_s: float = 0

    @property
    def frozen_s(self) -> float:
        return self._frozen_before_s + (time.monotonic() - self._frozen_at if self._frozen_at else 0)

    async def freeze(self) -> None:
        assert self.cgroup
        await blocking(self.cgroup.freeze)
        self._frozen_at = time.monotonic()

    def thaw(self) -> None:
        assert self.cgroup
        self.cgroup.thaw()
        self._frozen_before_s, self._frozen_at = self.frozen_s, None

    def kill(self) -> None:
        """Returns at once, without waiting for the processes to go."""
        self.is_killed = True
        self.destroy()

    def destroy(self) -> None:
        """Ends it without marking it as killed, so that its death is found as any other is."""
        self.is_destroyed = True
        if self.cgroup:
            self.cgroup.kill()
        else:
            self.hang_up()

    async def tally(self) -> Tally:
        """`seen`, `swept` and `called` are the host kernel's, whichever source reads the task's calls."""
        traced = await self.trace.tally() if self.trace else Tally()
        host = await self.kernel.tally() if self.kernel else Tally()
        return Tally(host.seen, host.cut + traced.cut, host.swept, host.called)
