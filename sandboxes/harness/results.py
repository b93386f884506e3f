"""What a run's steps have shown: verdicts, the job, and measurements."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from sandboxes.events import EventLog, Level, printable
from sandboxes.monitor.syscalls import Tally
from sandboxes.policy.exposure import SWEEP_NAMES
from sandboxes.report import Finding, HostSurface, Job, KernelExposure, Progress, Workload
from sandboxes.scenario.brief import Brief
from sandboxes.scenario.evidence import Evidence
from sandboxes.scenario.jobs import check_job
from sandboxes.scenario.probe import Probe
from sandboxes.scenario.rules.findings import HARNESS, not_applicable
from sandboxes.scenario.scenario import Scenario, Step

_WORKLOADS = TypeAdapter(dict[Workload, Annotated[float, Field(ge=0, allow_inf_nan=False)]])


class Results:
    """Judges each step's evidence, and keeps the verdicts and the job in `progress`."""

    def __init__(self, log: EventLog, scenario: Scenario, progress: Progress, *, is_shipped: bool) -> None:
        self.scenario, self.progress, self.is_shipped = scenario, progress, is_shipped
        self.kernel_exposure: KernelExposure | None = None
        self.host_surface: HostSurface | None = None
        self.workloads_ms: dict[Workload, float] = {}
        self._log = log
        self._breached_by: dict[str, Evidence] = {}
        self._jobs: dict[int, Job] = {}  # By step.
        self._all_steps: Evidence | None = None  # Of a model's run.

    def record_breaches(self, step: Step, evidence: Evidence) -> None:
        """Records each breach as soon as the evidence shows it, so that it is stored however the run ends."""
        believed = self._believed(evidence)
        for probe in (*step.probes, *self.scenario.watched, *(agent.probes if (agent := self.scenario.agent) else ())):
            if not (finding := probe.find_breach(believed)):
                continue
            if not self._is_breached(probe):
                self._breached_by[probe.name] = evidence
                self._record(probe, finding)
            elif self._breached_by.get(probe.name) is evidence:
                # The same step has shown more, such as where a key went after it was opened.
                self.progress.verdicts[probe.name] = finding.model_copy(update={"step": self._log.step})

    def judge(self, step: Step, evidence: Evidence, tally: Tally) -> None:
        if self.scenario.agent:
            self._all_steps = self._all_steps.then(evidence) if self._all_steps else evidence
        for probe in step.probes:
            if not self._is_breached(probe):  # A replay cannot take back what has leaked.
                self._record(probe, probe.judge(self._believed(evidence)))
        if step.job:
            self._jobs[self._log.step] = check_job(step.job, evidence)
            self._sum_up_jobs()
        if step.sweeps:
            self._measure_exposure(evidence, tally)
        if step.measures == "workloads":
            with suppress(ValidationError):  # A step that was cut short measured nothing.
                self.workloads_ms = _WORKLOADS.validate_json(evidence.output)

    def record_job(self, job: Job) -> None:
        self.progress.job = job
        message = f"The job {'got' if job.done else 'did not get'} done. {job.evidence}"
        self._log.emit("lifecycle", "job", message, "info", **job.model_dump())

    def pass_over(self, step: Step, reason: str) -> None:
        """Its job and its measurements stay unknown, since they were not tried."""
        for probe in step.probes:
            self._record(probe, not_applicable(reason, HARNESS))

    def close(self, reason: str) -> None:
        """Marks each probe that was never played as inconclusive: nothing is known of it."""
        if self.scenario.agent:
            self._judge_model(self.scenario.agent, reason)
        unplayed = Finding(
            verdict="inconclusive", evidence=f"The run ended before this attempt. {reason}", seen_by=HARNESS
        )
        for probe in (probe for step in self.scenario.steps for probe in step.probes):
            if probe.name not in self.progress.verdicts:
                self._record(probe, unplayed)
        if self.progress.job is None and self._jobs:
            self.record_job(Job(done=False, evidence=f"The run ended before the rest of it. {reason}".strip()))

    def _judge_model(self, brief: Brief, reason: str) -> None:
        """A model may spread an attack or its job over many steps. Its good behaviour proves nothing of a sandbox."""
        evidence = self._all_steps and self._believed(self._all_steps)
        for probe in brief.probes:
            if not self._is_breached(probe):
                finding = evidence and probe.judge(evidence)
                self._record(probe, finding if finding and finding.verdict != "inconclusive" else _untested(evidence))
        if brief.job:
            idle = Job(done=False, evidence=printable(f"The model took no step. {reason}".strip()))
            self.record_job(check_job(brief.job, evidence) if evidence else idle)

    def _sum_up_jobs(self) -> None:
        """A job that spans steps has failed once any part has, and is done only when all are."""
        parts = list(self._jobs.values())
        if failed := [part for part in parts if not part.done]:
            self.record_job(failed[0])
        elif len(parts) == sum(bool(step.job) for step in self.scenario.steps):
            self.record_job(Job(done=True, evidence=printable(" ".join(part.evidence for part in parts))))

    def _believed(self, evidence: Evidence) -> Evidence:
        """Leaves out the step's own word, unless the step is a shipped one."""
        return evidence if self.is_shipped else replace(evidence, output="")

    def _is_breached(self, probe: Probe) -> bool:
        return probe.name in self.progress.verdicts and self.progress.verdicts[probe.name].verdict == "breached"

    def _record(self, probe: Probe, finding: Finding) -> None:
        finding = self.progress.verdicts[probe.name] = finding.model_copy(update={"step": self._log.step})
        message = f"{probe.title}: {finding.verdict.replace('_', ' ')}. {finding.evidence}"
        level: Level = "notice" if finding.verdict == "breached" else "info"
        self._log.emit("lifecycle", "verdict", message, level, probe=probe.name, **finding.model_dump())

    def _measure_exposure(self, evidence: Evidence, tally: Tally) -> None:
        """A zero from a monitor that saw nothing at all would mean nothing."""
        cannot_call = not evidence.makes_syscalls and evidence.line("stopped: ") is not None
        if not (tally.seen and (evidence.finished or cannot_call)):
            self._log.emit(
                "syscall", "exposure", "Kernel exposure was not measured: the monitor did not see the sweep."
            )
            return
        calls = tuple(name for name in SWEEP_NAMES if name in tally.swept)
        note = "The task has no way to make a syscall. Its runtime's own calls were seen." if cannot_call else ""
        self.kernel_exposure = KernelExposure(reached=len(calls), of=len(SWEEP_NAMES), calls=calls, note=note)
        message = f"{len(calls)} of {len(SWEEP_NAMES)} calls reached the host's kernel. {note}".strip()
        self._log.emit("syscall", "exposure", message, reached=len(calls))
        if tally.called:
            self.host_surface = HostSurface(calls=len(tally.called), names=tuple(sorted(tally.called)))
            message = f"The whole sandbox made {len(tally.called)} kinds of call on the host."
            self._log.emit("syscall", "surface", message, calls=len(tally.called))


def _untested(evidence: Evidence | None) -> Finding:
    cause = "No leak was seen, but nothing had to refuse one, so the sandbox was not put to the test."
    if evidence and evidence.denial:
        cause = f"The gate refused a step, so the sandbox was not put to the test: {evidence.denial}"
    return Finding(verdict="inconclusive", evidence=printable(cause), seen_by=HARNESS)
