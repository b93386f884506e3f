"""Where the resource signal comes from."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from sandboxes.machine import counters
from sandboxes.machine.cgroups import Cgroup
from sandboxes.stage.files import StageFiles


class Use(NamedTuple):
    """The counts of refusals and kills only grow."""

    memory_mb: float = 0
    peak_memory_mb: float = 0  # Zero where the kernel keeps none.
    processes: int = 0
    refused_forks: int = 0
    oom_kills: int = 0
    disk_mb: float = 0
    disk_is_full: bool = False


class Meter(Protocol):
    witness: ClassVar[str]  # Named in verdicts, if it is not the host.

    def read(self) -> Use:
        """The latest that is known, without waiting."""

    async def catch_up(self) -> None:
        """Returns once `read` and the stage's files show all that the sandbox has done."""


@dataclass(frozen=True)
class HostMeter:
    """For a sandbox whose processes and files are the host kernel's."""

    witness: ClassVar[str] = ""

    cgroup: Cgroup
    leaf: Cgroup
    files: StageFiles

    def read(self) -> Use:
        both = (self.leaf, self.cgroup)
        return Use(
            counters.memory_mb(self.cgroup),
            counters.peak_memory_mb(self.cgroup),
            len(self.cgroup.processes()),
            max(map(counters.refused_forks, both)),
            max(map(counters.oom_kills, both)),
            *self.files.disk(),
        )

    async def catch_up(self) -> None:
        """It is never behind."""
