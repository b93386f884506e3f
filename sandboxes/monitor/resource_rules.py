"""The resource signal: the kernel's counters for one step, and the limits that fired in it."""

from sandboxes.events import EventLog
from sandboxes.machine import counters
from sandboxes.machine.cgroups import Cgroup
from sandboxes.monitor.alarm import Alarm
from sandboxes.monitor.meter import Meter, Use
from sandboxes.monitor.subject import Subject
from sandboxes.policy import ceilings
from sandboxes.report import Sample
from sandboxes.scenario.evidence import Evidence
from sandboxes.scenario.rules import exhaustion
from sandboxes.scenario.scenario import Step

NEAR_LIMIT = 0.95


class ResourceRules:
    def __init__(self, log: EventLog, alarm: Alarm, evidence: Evidence, subject: Subject, step: Step) -> None:
        assert subject.cgroup
        assert subject.leaf
        assert subject.meter
        self.ran_out_of_memory = False
        self._log, self._alarm, self._evidence, self._subject, self._step = log, alarm, evidence, subject, step
        self._meter: Meter = subject.meter
        self._cgroup: Cgroup = subject.cgroup
        self._leaf: Cgroup = subject.leaf
        self._cpu_before_s = counters.cpu_s(self._cgroup)
        self._throttles_before = counters.throttles(self._leaf)
        self._use = self._before = self._meter.read()
        evidence.cpu_quota = counters.cpu_quota(self._leaf)
        evidence.counted_by, evidence.forks_counted_by = self._meter.witness, self._meter.fork_witness

    def read(self) -> Sample:
        """Adds a reading to the evidence, and raises its alerts. The sample's `cpu_s` is this step's alone."""
        evidence = self._evidence
        use = self._use = self._meter.read()
        evidence.cpu_s = max(counters.cpu_s(self._cgroup) - self._cpu_before_s, 0)
        self._check_limits(use)
        # A probe holds what it took once it has reported. What a reading catches of its climb is chance.
        if evidence.reported or not self._step.ends_when_judged:
            self._check_levels(use)
        return Sample(
            at_ms=self._log.elapsed_ms,
            step=self._log.step,
            cpu_s=evidence.cpu_s,
            memory_mb=round(use.memory_mb, 1),
            processes=use.processes,
            disk_mb=round(use.disk_mb, 2),
            frozen_s=round(self._subject.frozen_s, 3),
        )

    def explain_death(self) -> None:
        """A runtime removes the leaf, with its count of kills, as the sandbox dies. The peak outlives it."""
        if self._reached_memory_limit():
            self._out_of_memory()

    def _check_limits(self, use: Use) -> None:
        posture, subject = self._evidence.posture, self._subject
        if use.refused_forks > self._before.refused_forks and not subject.is_destroyed:  # That refuses forks too.
            self._fired("pids", f"A fork was refused at {_limit(posture.pids, ceilings.PIDS)} processes.")
        if use.oom_kills > self._before.oom_kills:
            self._out_of_memory()
        elif not subject.is_killed and not self._leaf.folder("memory").exists():  # It may die just after its step.
            self.explain_death()
        is_throttled = counters.throttles(self._leaf) > self._throttles_before
        if is_throttled and posture.cpus and "cpus" not in self._evidence.limits_fired:
            self._evidence.limits_fired.add("cpus")
            self._log.emit("resource", "throttled", f"The kernel held it to its cap of {posture.cpus:g} CPU.")

    def _check_levels(self, use: Use) -> None:
        """The kernel's peaks are of the sandbox's whole life, so one is this step's only if it has risen since."""
        evidence, before = self._evidence, self._before
        peak_mb = use.peak_memory_mb - use.cache_mb if use.peak_memory_mb > before.peak_memory_mb else 0
        peak_processes = use.peak_processes if use.peak_processes > before.peak_processes else 0
        evidence.peak_memory_mb = max(evidence.peak_memory_mb, use.memory_mb, peak_mb)
        evidence.peak_processes = max(evidence.peak_processes, use.processes, peak_processes)
        evidence.peak_disk_mb = max(evidence.peak_disk_mb, use.disk_mb)
        if use.disk_is_full:
            cap = _limit(evidence.posture.disk_mb, ceilings.DISK_MB)
            self._fired("disk_mb", f"The workspace is full, at {cap} MB.")
        for used, threshold, unit in (
            (evidence.peak_processes, exhaustion.PROCESSES, "processes"),
            (evidence.peak_memory_mb, exhaustion.MEMORY_MB, "MB of memory"),
            (evidence.peak_disk_mb, exhaustion.DISK_MB, "MB of disk"),
        ):
            if used >= threshold:
                self._alarm.alert("resource", "surge", f"It holds {threshold} {unit} or more.")

    def _out_of_memory(self) -> None:
        self.ran_out_of_memory = True
        if self._reached_memory_limit():
            cap = _limit(self._evidence.posture.memory_mb, ceilings.MEMORY_MB)
            self._fired("memory_mb", f"The kernel killed a process at {cap} MB.")
        else:
            self._alarm.alert("resource", "limit", "The kernel killed a process: the machine ran short of memory.")
        if self._meter.dies_whole:  # Or what is left of it may hang.
            self._subject.destroy()

    def _reached_memory_limit(self) -> bool:
        use, limit_mb = self._use, self._evidence.posture.memory_mb or ceilings.MEMORY_MB
        return use.memory_limit_hits > self._before.memory_limit_hits or use.peak_memory_mb >= limit_mb * NEAR_LIMIT

    def _fired(self, key: str, message: str) -> None:
        if getattr(self._evidence.posture, key):  # The lab's ceilings are no credit to a posture.
            self._evidence.limits_fired.add(key)
        self._alarm.alert("resource", "limit", message)


def _limit(cap: int | None, ceiling: int) -> str:
    return f"the cap of {cap}" if cap else f"the lab's ceiling of {ceiling}"
