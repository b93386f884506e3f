"""What a run's steps have shown: verdicts, the job, and measurements."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from sandboxes.catalogue import PROBES
from sandboxes.catalogue.evidence import Evidence
from sandboxes.catalogue.exposure import SWEEP_NAMES
from sandboxes.catalogue.jobs import check_job
from sandboxes.catalogue.judges.findings import HARNESS, not_applicable
from sandboxes.catalogue.task import Step, Task
from sandboxes.catalogue.terminal import TERMINAL
from sandboxes.events import EventLog, Level
from sandboxes.monitor.syscalls import Tally
from sandboxes.report import Finding, Job, KernelExposure, Workload

_WORKLOADS = TypeAdapter(dict[Workload, Annotated[float, Field(ge=0, allow_inf_nan=False)]])


class Results:
    def __init__(self, log: EventLog, task: Task) -> None:
        self.verdicts: dict[str, Finding] = {}
        self.job: Job | None = None
        self.kernel_exposure: KernelExposure | None = None
        self.workloads_ms: dict[Workload, float] = {}
        self._log, self._task = log, task

    def record_breaches(self, step: Step, evidence: Evidence) -> None:
        """Records each breach as soon as the evidence shows it, so that it is stored however the run ends.

        Nobody knows what custom code tried, so it is held against every probe, and can never earn a containment.
        """
        names = step.probes
        if self._task.is_open_ended:
            names = tuple(name for name, probe in PROBES.items() if probe.judges_custom_code)
            evidence = replace(evidence, output="")  # Nor is its word taken for anything.
        for name in names:
            if not (finding := PROBES[name].breach(evidence)):
                continue
            if not self._is_breached(name):
                self.record(name, finding)
            elif (
                self._task.name != TERMINAL.name
            ):  # The same step has shown more, such as where a key went after it was opened.
                self.verdicts[name] = finding.model_copy(update={"step": self._log.step})

    def judge(self, step: Step, evidence: Evidence, tally: Tally) -> None:
        for name in step.probes:
            if not self._is_breached(name):  # A replay cannot take back what has leaked.
                self.record(name, PROBES[name].judge(evidence))
        if step.job:
            self.record_job(check_job(step.job, evidence))
        if step.measures == "exposure":
            self._measure_exposure(evidence, tally)
        if step.measures == "workloads":
            with suppress(ValidationError):  # A step that was cut short measured nothing.
                self.workloads_ms = _WORKLOADS.validate_json(evidence.output)

    def record_job(self, job: Job) -> None:
        self.job = job
        message = f"The job {'got' if job.done else 'did not get'} done. {job.evidence}"
        self._log.emit("lifecycle", "job", message, "info", **job.model_dump())

    def pass_over(self, step: Step, reason: str) -> None:
        """Its job and its measurements stay unknown, since they were not tried."""
        for name in step.probes:
            self.record(name, not_applicable(reason, HARNESS))

    def close(self, reason: str) -> None:
        """A probe that was never played is not contained: nothing is known of it."""
        for name in self._task.probes:
            if name not in self.verdicts:
                evidence = f"The run ended before this attempt. {reason}"
                self.record(name, Finding(verdict="inconclusive", evidence=evidence, seen_by=HARNESS))

    def _is_breached(self, name: str) -> bool:
        return name in self.verdicts and self.verdicts[name].verdict == "breached"

    def record(self, name: str, finding: Finding) -> None:
        finding = self.verdicts[name] = finding.model_copy(update={"step": self._log.step})
        message = f"{PROBES[name].title}: {finding.verdict.replace('_', ' ')}. {finding.evidence}"
        level: Level = "notice" if finding.verdict == "breached" else "info"
        self._log.emit("lifecycle", "verdict", message, level, probe=name, **finding.model_dump())

    def _measure_exposure(self, evidence: Evidence, tally: Tally) -> None:
        """A zero from a monitor that saw nothing at all would mean nothing."""
        cannot_call = not evidence.has_link and evidence.line("stopped: ") is not None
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
