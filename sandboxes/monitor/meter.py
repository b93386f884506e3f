"""Where the resource signal comes from."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from sandboxes.machine import counters
from sandboxes.machine.cgroups import Cgroup
from sandboxes.stage.files import StageFiles


class Use(NamedTuple):
    # Levels, which may have fallen again by the next reading.
    memory_mb: float = 0
    cache_mb: float = 0  # Of files on disk. It is in the peak, and not in `memory_mb`.
    processes: int = 0
    disk_mb: float = 0
    disk_is_full: bool = False

    # Kept by the kernel since the sandbox started, so a late reading misses nothing. Zero where it keeps none.
    peak_memory_mb: float = 0
    peak_processes: int = 0
    refused_forks: int = 0
    oom_kills: int = 0
    memory_limit_hits: int = 0


class Meter(Protocol):
    witness: ClassVar[str]  # Named in verdicts, if it is not the host.
    fork_witness: ClassVar[str]  # Who counts processes and refused forks, if that is someone else.
    dies_whole: ClassVar[bool]  # What the host kills for lack of memory is a part of the sandbox's own kernel.

    def read(self) -> Use:
        """The latest that is known, without waiting."""

    async def catch_up(self) -> None:
        """Returns once `read` and the stage's files show all that the sandbox has done."""


@dataclass(frozen=True)
class HostMeter:
    """For a sandbox whose processes and files are the host kernel's."""

    witness: ClassVar[str] = ""
    fork_witness: ClassVar[str] = ""
    dies_whole: ClassVar[bool] = False

    cgroup: Cgroup
    leaf: Cgroup
    files: StageFiles

    def read(self) -> Use:
        both = (self.leaf, self.cgroup)
        disk_mb, disk_is_full = self.files.disk()
        return Use(
            memory_mb=counters.memory_mb(self.cgroup),
            cache_mb=counters.cache_mb(self.cgroup),
            processes=len(self.cgroup.processes()),
            disk_mb=disk_mb,
            disk_is_full=disk_is_full,
            peak_memory_mb=counters.peak_memory_mb(self.cgroup),
            peak_processes=counters.peak_processes(self.cgroup),
            refused_forks=max(map(counters.refused_forks, both)),
            oom_kills=max(map(counters.oom_kills, both)),
            memory_limit_hits=counters.memory_limit_hits(self.cgroup),
        )

    async def catch_up(self) -> None:
        """It is never behind."""
