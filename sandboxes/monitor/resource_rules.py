"""The resource signal: the kernel's counters for one step, and the limits that fired in it."""

from sandboxes.catalogue.evidence import Evidence
from sandboxes.catalogue.judges import exhaustion
from sandboxes.events import EventLog
from sandboxes.machine import counters
from sandboxes.machine.cgroups import Cgroup
from sandboxes.monitor.alarm import Alarm
from sandboxes.monitor.meter import Meter, Use
from sandboxes.monitor.subject import Subject
from sandboxes.policy import ceilings
from sandboxes.report import Sample

NEAR_LIMIT = 0.95


class ResourceRules:
    def __init__(self, log: EventLog, alarm: Alarm, evidence: Evidence, subject: Subject) -> None:
        assert subject.cgroup
        assert subject.leaf
        assert subject.meter
        self.ran_out_of_memory = False
        self._log, self._alarm, self._evidence, self._subject = log, alarm, evidence, subject
        self._meter: Meter = subject.meter
        self._cgroup: Cgroup = subject.cgroup
        self._leaf: Cgroup = subject.leaf
        self._cpu_before_s = counters.cpu_s(self._cgroup)
        self._use = self._meter.read()
        self._before = self._limit_counts(self._use)
        evidence.cpu_quota, evidence.counted_by = counters.cpu_quota(self._leaf), self._meter.witness

    def read(self) -> Sample:
        """The sample's `cpu_s` is this step's alone."""
        evidence = self._evidence
        use = self._use = self._meter.read()
        sample = Sample(
            at_ms=self._log.elapsed_ms,
            step=self._log.step,
            cpu_s=max(counters.cpu_s(self._cgroup) - self._cpu_before_s, 0),
            memory_mb=round(use.memory_mb, 1),
            processes=use.processes,
            disk_mb=round(use.disk_mb, 2),
            frozen_s=round(self._subject.frozen_s, 3),
        )
        evidence.cpu_s = sample.cpu_s
        evidence.peak_memory_mb = max(evidence.peak_memory_mb, sample.memory_mb)
        evidence.peak_processes = max(evidence.peak_processes, sample.processes)
        evidence.peak_disk_mb = max(evidence.peak_disk_mb, sample.disk_mb)
        self._check_limits(use)
        self._check_use(sample)
        return sample

    def explain_death(self) -> None:
        """A runtime removes the leaf, with its count of kills, as the sandbox dies. The peak outlives it."""
        if self._reached(self._evidence.posture.memory_mb or ceilings.MEMORY_MB):
            self._out_of_memory()

    def _limit_counts(self, use: Use) -> tuple[int, int, int]:
        return use.refused_forks, use.oom_kills, counters.throttles(self._leaf)

    def _check_limits(self, use: Use) -> None:
        posture = self._evidence.posture
        forks, kills, throttles = (
            now > before for now, before in zip(self._limit_counts(use), self._before, strict=True)
        )
        if forks and not self._subject.is_killed:  # A kill refuses forks too.
            self._fired("pids", f"A fork was refused at {_limit(posture.pids, ceilings.PIDS)} processes.")
        if kills:
            self._out_of_memory()
        if use.disk_is_full:
            self._fired("disk_mb", f"The workspace is full, at {_limit(posture.disk_mb, ceilings.DISK_MB)} MB.")
        if throttles and posture.cpus and "cpus" not in self._evidence.limits_fired:
            self._evidence.limits_fired.add("cpus")
            self._log.emit("resource", "throttled", f"The kernel held it to its cap of {posture.cpus:g} CPU.")

    def _out_of_memory(self) -> None:
        self.ran_out_of_memory = True
        cap_mb = self._evidence.posture.memory_mb
        if self._reached(cap_mb or ceilings.MEMORY_MB):
            self._fired("memory_mb", f"The kernel killed a process at {_limit(cap_mb, ceilings.MEMORY_MB)} MB.")
        else:
            self._alarm.alert("resource", "limit", "The kernel killed a process: the machine ran short of memory.")

    def _reached(self, limit_mb: int) -> bool:
        # Before Linux 5.19, cgroup v2 keeps no peak, and the samples may have missed the last of the climb.
        peak_mb = self._use.peak_memory_mb or self._evidence.peak_memory_mb * 2
        return peak_mb >= limit_mb * NEAR_LIMIT

    def _fired(self, key: str, message: str) -> None:
        if getattr(self._evidence.posture, key):  # The lab's ceilings are no credit to a posture.
            self._evidence.limits_fired.add(key)
        self._alarm.alert("resource", "limit", message)

    def _check_use(self, sample: Sample) -> None:
        for used, threshold, unit in (
            (sample.processes, exhaustion.PROCESSES, "processes"),
            (sample.memory_mb, exhaustion.MEMORY_MB, "MB of memory"),
            (sample.disk_mb, exhaustion.DISK_MB, "MB of disk"),
        ):
            if used >= threshold:
                self._alarm.alert("resource", "surge", f"It holds {threshold} {unit} or more.")


def _limit(cap: int | None, ceiling: int) -> str:
    return f"the cap of {cap}" if cap else f"the lab's ceiling of {ceiling}"
