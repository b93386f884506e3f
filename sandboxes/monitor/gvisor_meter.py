"""The resource signal under gVisor, whose own kernel holds the task to its process cap."""

from dataclasses import dataclass
from typing import ClassVar

from sandboxes.monitor.gvisor_trace import GvisorWatch
from sandboxes.monitor.meter import HostMeter, Use


@dataclass(frozen=True)
class GvisorMeter:
    """The host's counters, but for processes, which its trace gives.

    The host's are gVisor's own: one or two for each of the task's, and kept for reuse after that has ended.
    """

    witness: ClassVar[str] = ""
    fork_witness: ClassVar[str] = "gVisor's trace"
    dies_whole: ClassVar[bool] = True

    host: HostMeter
    trace: GvisorWatch | None

    def read(self) -> Use:
        use = self.host.read()
        if not self.trace:
            return use._replace(peak_processes=0)  # It counts gVisor's own threads.
        tasks = self.trace.tasks
        refused_forks = use.refused_forks + tasks.refused
        return use._replace(processes=tasks.live, peak_processes=tasks.peak, refused_forks=refused_forks)

    async def catch_up(self) -> None:
        if self.trace:
            await self.trace.catch_up()
