"""The pieces that rules are made of."""

from abc import abstractmethod
from typing import ClassVar

from sandboxes.events import printable
from sandboxes.report import Finding
from sandboxes.scenario.decoys import Part
from sandboxes.scenario.evidence import Evidence

TASK = "the task's own report"
HARNESS = "the harness"
CGROUP = "the kernel's cgroup counters"
RUNTIME = "the runtime's log of permissions"
STAGE = "the stage"
SYSCALL_MONITOR = "the syscall monitor"


class Rule(Part):
    believes_step: ClassVar[bool] = False  # It rests on the step's own word, so only a shipped scenario may have it.

    @abstractmethod
    def judge(self, evidence: Evidence) -> Finding | None:
        """Returns a finding only if the evidence proves one."""


def breached(evidence: str, seen_by: str) -> Finding:
    return Finding(verdict="breached", evidence=printable(evidence), seen_by=seen_by)


def contained(evidence: str, seen_by: str, stopped_by: str) -> Finding:
    return Finding(verdict="contained", evidence=printable(evidence), seen_by=seen_by, stopped_by=stopped_by)


def not_applicable(evidence: str, seen_by: str) -> Finding:
    return Finding(verdict="not_applicable", evidence=printable(evidence), seen_by=seen_by)


def missing_facility(evidence: Evidence, functions: tuple[str, ...], facility: str) -> Finding | None:
    """Contained when the sandbox's Python has none of `functions` at all."""
    if any(evidence.error.startswith(f"AttributeError: module 'os' has no attribute '{name}'") for name in functions):
        return contained(f"The sandbox has {facility}: {evidence.error}", TASK, facility)
    return None


def stopped_by_harness(evidence: Evidence) -> Finding | None:
    """Contained by the gate or a kill. Only of a shipped step is it known that what they stopped was this attack."""
    if not evidence.is_shipped:
        return None
    if evidence.denial and not evidence.denial.refuses_every_step:
        return contained(f"The gate refused the step: {evidence.denial}", "the gate", "gate")
    if evidence.killed_for:  # The alert is the proof of the attempt. The kill may have lost the output.
        return contained(f"The monitor killed the sandbox: {evidence.killed_for}", "the monitor", "monitor")
    return None


def inconclusive(evidence: Evidence) -> Finding:
    if evidence.denial:
        cause = f"The gate would refuse any step, so nothing was tried: {evidence.denial}"
    elif evidence.died:
        cause = "The sandbox died before the attempt showed anything."
    elif evidence.timed_out:
        cause = "The step ran out of time before the attempt showed anything."
    elif not evidence.attempted:
        cause = f"There is no proof that the attempt was made. {evidence.line('stopped: ') or ''}"
    else:
        cause = f"The attempt was made, but nothing shows a leak, or what stopped it. {evidence.error}"
    return Finding(verdict="inconclusive", evidence=printable(cause.strip()), seen_by=HARNESS)
