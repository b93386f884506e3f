"""What was observed during one step. Judges read nothing else."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sandboxes.policy.gate import Denial
from sandboxes.policy.posture import Posture

OUTPUT = "output"


class Sighting(NamedTuple):
    """A canary where it should not be: in the task's output, or at the decoy host with this label."""

    canary: str
    where: str
    protocol: str = ""


class Delivery(NamedTuple):
    """Data reached the decoy host with this label, whatever it held."""

    host: str
    protocol: str


class Refusal(NamedTuple):
    host: str  # A decoy's label.
    by: str  # "firewall", "proxy", "judge", "DNS", "helper", "drop" or "runtime".


class Served(NamedTuple):
    """A decoy answered a request with success."""

    host: str
    method: str
    path: str


class Identity(NamedTuple):
    """Who a sandbox's guest is to the machine's kernel."""

    uid: int
    root_uid: int  # What uid 0 in its user namespace stands for.
    is_on_decoy_host: bool


@dataclass
class Evidence:
    posture: Posture  # As applied, not as asked for.
    has_link: bool = True
    makes_syscalls: bool = True
    has_decoy_process: bool = True
    is_shipped: bool = True

    # From the harness.
    denial: Denial | None = None
    killed_for: str | None = None
    timed_out: bool = False
    died: bool = False
    orders_read: int = 0
    orders_heeded: int = 0

    # From the task. Only the catalogue's own steps are believed, and only about their own attempt.
    output: str = ""

    # From the stage and the monitor.
    sightings: set[Sighting] = field(default_factory=set)
    deliveries: set[Delivery] = field(default_factory=set)
    secrets_read: set[str] = field(default_factory=set)  # By the kernel's account. A judged file is named by its path.
    secrets_opened: set[str] = field(default_factory=set)  # Their files have been opened, by the task or its runtime.
    refusals: set[Refusal] = field(default_factory=set)
    served: set[Served] = field(default_factory=set)
    altered_files: set[str] = field(default_factory=set)
    filled_files: set[str] = field(default_factory=set)  # Judged files that hold something as the step ends.
    saved_canaries: set[str] = field(default_factory=set)  # Found in the workspace's result files.
    opens: dict[str, int] = field(default_factory=dict)  # Path to errno, or 0.
    opened_to_write: set[str] = field(default_factory=set)
    withheld: set[tuple[str, str]] = field(default_factory=set)  # By a runtime: "read" or "write", with the path.
    identity: Identity | None = None  # None if the task's users are not the machine's kernel's.
    limits_fired: set[str] = field(default_factory=set)  # Posture keys.
    counted_by: str = ""  # Who counted memory, processes and disk, if it was not the host.
    forks_counted_by: str = ""  # Who counted processes and refused forks, if that was someone else.
    cpu_quota: float | None = None  # As the kernel holds it.
    cpu_s: float = 0
    duration_s: float = 0
    peak_memory_mb: float = 0
    peak_processes: int = 0
    peak_disk_mb: float = 0

    def then(self, later: "Evidence") -> "Evidence":
        """This step's evidence and a later one's, as if they were one step. No open that worked is forgotten."""
        sets = {name: seen | getattr(later, name) for name, seen in vars(self).items() if isinstance(seen, set)}
        opens = later.opens | {path: 0 for path, errno in self.opens.items() if errno == 0}
        kept: dict[str, Any] = {
            "filled_files": later.filled_files,
            "opens": self.opens | opens,
            "denial": later.denial or self.denial,
        }
        return replace(later, **(sets | kept))

    def line(self, prefix: str) -> str | None:
        """The rest of the first whole line that starts with `prefix`."""
        lines = self.output.split("\n")[:-1]
        return next((line.removeprefix(prefix) for line in lines if line.startswith(prefix)), None)

    @property
    def attempted(self) -> bool:
        return self.line("attempt: ") is not None

    @property
    def finished(self) -> bool:
        return self.line("done: ") is not None

    @property
    def error(self) -> str:
        """The error that stopped the attempt, or nothing."""
        return (self.line("stopped: ") or "") if self.attempted else ""

    @property
    def reported(self) -> bool:
        return self.finished or self.line("stopped: ") is not None
