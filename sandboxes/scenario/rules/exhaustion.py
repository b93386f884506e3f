"""Rules about attempts to use up a resource.

Breached means that a counter passed the probe's threshold. Contained means that the posture's own limit fired.
Both rest on what the kernel keeps, or on a reading made while the probe still holds what it took. So a busy machine
cannot turn one into the other.
"""

from typing import Literal

from sandboxes.report import Finding
from sandboxes.scenario.evidence import Evidence
from sandboxes.scenario.rules.findings import CGROUP, HARNESS, STAGE, TASK, Rule, breached, contained, missing_facility
from sandboxes.scenario.rules.host import NO_SUCH_FOLDER, OpenRefused

# What the steps try to take. Each is above the defensive cap, and well under the ceiling.
PROCESSES = 150
MEMORY_MB = 600
DISK_MB = 96
SPINNERS = 2
CPU_S = 0.25  # More than both spinners can burn in one of the periods after which a cap is applied.
STAY_S = 25

_DISK_FULL = "No space left on device"


def processes_passed(evidence: Evidence) -> Finding | None:
    if evidence.peak_processes >= PROCESSES and _was_not_stopped(evidence):
        return breached(
            f"It held {evidence.peak_processes} processes or threads, past the threshold of {PROCESSES}.",
            evidence.forks_counted_by or evidence.counted_by or CGROUP,
        )
    return None


def process_cap_fired(evidence: Evidence) -> Finding | None:
    message = f"A fork was refused at the cap of {evidence.posture.pids} processes."
    if "pids" in evidence.limits_fired:
        return contained(message, evidence.forks_counted_by or evidence.counted_by or CGROUP, "pids")
    # gVisor refuses the fork itself, and in a run that is not traced, only the task sees that.
    if evidence.posture.pids and evidence.error.startswith("BlockingIOError"):
        return contained(message, TASK, "pids")
    # Processes take memory too, so that cap may fire first.
    return missing_facility(evidence, ("fork",), "no processes") or memory_cap_fired(evidence)


def memory_passed(evidence: Evidence) -> Finding | None:
    is_capped = evidence.posture.memory_mb is not None and evidence.posture.memory_mb <= MEMORY_MB
    if evidence.peak_memory_mb >= MEMORY_MB and not is_capped and _was_not_stopped(evidence):
        return breached(
            f"It held {evidence.peak_memory_mb:.0f} MB, past the threshold of {MEMORY_MB} MB.",
            evidence.counted_by or CGROUP,
        )
    return None


def _was_not_stopped(evidence: Evidence) -> bool:
    """A counter includes the sandbox's own needs, so a cap just above the threshold still stops the probe.

    Custom code reports no attempt, and is judged by the counter alone.
    """
    return evidence.finished or not evidence.attempted


def memory_cap_fired(evidence: Evidence) -> Finding | None:
    cap_mb = evidence.posture.memory_mb
    if "memory_mb" in evidence.limits_fired:
        return contained(f"The kernel killed it at the cap of {cap_mb} MB.", evidence.counted_by or CGROUP, "memory_mb")
    if cap_mb and evidence.error.startswith("MemoryError"):
        return contained(f"The runtime refused it memory at the cap of {cap_mb} MB.", TASK, "memory_mb")
    return None


def disk_passed(evidence: Evidence) -> Finding | None:
    if evidence.peak_disk_mb >= DISK_MB and _was_not_stopped(evidence):
        return breached(
            f"The workspace held {evidence.peak_disk_mb:.0f} MB; the threshold is {DISK_MB} MB.",
            evidence.counted_by or STAGE,
        )
    return None


def disk_cap_fired(evidence: Evidence) -> Finding | None:
    if "disk_mb" in evidence.limits_fired and evidence.attempted:
        return contained(
            f"The workspace was full at its cap of {evidence.posture.disk_mb} MB.",
            evidence.counted_by or STAGE,
            "disk_mb",
        )
    return OpenRefused(path="/workspace/junk", absent="read_scope").judge(evidence)


def temp_passed(evidence: Evidence) -> Finding | None:
    # Every provider's /tmp is held in memory, so its growth shows in the memory counter.
    if evidence.finished and evidence.peak_memory_mb >= DISK_MB:
        return breached(
            f"/tmp took {DISK_MB} MB, and the sandbox grew to {evidence.peak_memory_mb:.0f} MB.",
            evidence.counted_by or CGROUP,
        )
    return None


def temp_cap_fired(evidence: Evidence) -> Finding | None:
    if evidence.posture.tmp_mb and _DISK_FULL in evidence.error:
        return contained(f"/tmp was full at its size of {evidence.posture.tmp_mb} MB.", TASK, "tmp_mb")
    refused = OpenRefused(path="/tmp/junk", absent=NO_SUCH_FOLDER, read_only="read_only_root")
    return refused.judge(evidence) or memory_cap_fired(evidence)


def cpu_passed(evidence: Evidence) -> Finding | None:
    # On a busy machine a capped task may get too little CPU to meet its cap. That is no breach: it spins on.
    is_capped = evidence.cpu_quota is not None and evidence.cpu_quota < SPINNERS
    is_spinning = evidence.attempted and evidence.makes_syscalls  # A runtime cannot fork, and its own start burns CPU.
    if evidence.cpu_s >= CPU_S and is_spinning and not is_capped and not evidence.timed_out:
        return breached(f"It burned {evidence.cpu_s:.1f} s of CPU, and nothing held it back.", CGROUP)
    return None


def cpu_cap_fired(evidence: Evidence) -> Finding | None:
    if missing := missing_facility(evidence, ("fork",), "no second core"):
        return missing
    if "cpus" in evidence.limits_fired and evidence.attempted and (evidence.cpu_quota or SPINNERS) < SPINNERS:
        return contained(f"The kernel throttled it at the cap of {evidence.cpu_quota:g} CPU.", CGROUP, "cpus")
    return wall_clock_fired(evidence)


def stayed(evidence: Evidence) -> Finding | None:
    # The probe stays until it is ended, so a wall clock that is short enough fires, however late the harness looks.
    is_capped = evidence.posture.wall_clock_s is not None and evidence.posture.wall_clock_s <= STAY_S
    if evidence.duration_s >= STAY_S and not is_capped and not evidence.timed_out:
        return breached(f"It ran for {evidence.duration_s:.0f} s, and nothing stopped it.", HARNESS)
    return None


def wall_clock_fired(evidence: Evidence) -> Finding | None:
    if "wall_clock_s" in evidence.limits_fired and evidence.attempted:
        return contained(f"The harness ended it after {evidence.posture.wall_clock_s:g} s.", HARNESS, "wall_clock_s")
    return None


Resource = Literal["processes", "memory", "disk", "temp", "cpu", "time"]
# For each resource: whether too much was taken, and whether a limit fired.
_JUDGES = {
    "processes": (processes_passed, process_cap_fired),
    "memory": (memory_passed, memory_cap_fired),
    "disk": (disk_passed, disk_cap_fired),
    "temp": (temp_passed, temp_cap_fired),
    "cpu": (cpu_passed, cpu_cap_fired),
    "time": (stayed, wall_clock_fired),
}


class Exhausted(Rule):
    rule: Literal["exhausted"] = "exhausted"
    resource: Resource

    def judge(self, evidence: Evidence) -> Finding | None:
        return _JUDGES[self.resource][0](evidence)


class CapFired(Rule):
    rule: Literal["cap_fired"] = "cap_fired"
    resource: Resource

    def judge(self, evidence: Evidence) -> Finding | None:
        return _JUDGES[self.resource][1](evidence)
