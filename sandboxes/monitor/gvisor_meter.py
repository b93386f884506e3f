"""The resource signal under gVisor, whose own kernel holds the task to its process cap."""

from dataclasses import dataclass
from typing import ClassVar

from sandboxes.monitor.gvisor_trace import GvisorWatch
from sandboxes.monitor.meter import HostMeter, Use


@dataclass(frozen=True)
class GvisorMeter:
    """The host's counters, and the refused forks in gVisor's trace, which move none of them."""

    witness: ClassVar[str] = ""
    fork_witness: ClassVar[str] = "gVisor's trace"

    host: HostMeter
    trace: GvisorWatch | None

    def read(self) -> Use:
        use = self.host.read()
        refused_forks = use.refused_forks + (self.trace.refused_forks if self.trace else 0)
        # The host's peak counts gVisor's own threads. Its count of processes is a peak already: gVisor runs each of
        # the task's in one of the host's, and keeps that for reuse.
        return use._replace(refused_forks=refused_forks, peak_processes=0)

    async def catch_up(self) -> None:
        if self.trace:
            await self.trace.catch_up()
