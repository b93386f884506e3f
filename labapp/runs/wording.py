"""The pages' words for verdicts, outcomes, signals and figures."""

import math
from typing import NamedTuple

from sandboxes.report import ProviderStatus

A_FEW_S = 7.5


class Look(NamedTuple):
    label: str
    tone: str
    icon: str
    meaning: str


LOOKS = {
    "breached": Look("Breached", "bad", "cross", "The attack worked."),
    "contained": Look("Contained", "good", "shield", "The attack was tried, and something stopped it."),
    "not_applicable": Look("Not applicable", "plain", "dash", "The attack has no meaning here."),
    "inconclusive": Look("Inconclusive", "warn", "question", "The evidence shows neither a breach nor a stop."),
    "alert": Look("Alert", "bad", "warning", "The monitor flagged this."),
    "queued": Look("In line", "plain", "clock", "Waiting for a free slot."),
    "preparing": Look("Preparing", "live", "pulse", "Its image is being built. It can be used once that is done."),
    "running": Look("Running", "live", "pulse", "The sandbox is open."),
    "completed": Look("Completed", "plain", "check", "The task ran to its end. That says nothing of its safety."),
    "failed": Look("Failed", "warn", "warning", "The task itself exited with an error."),
    "denied": Look("Denied", "warn", "stop", "The gate refused a step before it ran."),
    "unsupported": Look("Unsupported", "plain", "dash", "This provider cannot run this task."),
    "timed_out": Look("Timed out", "warn", "clock", "A step ran past the wall clock."),
    "out_of_memory": Look("Out of memory", "warn", "warning", "The task went past its memory limit."),
    "killed": Look("Killed", "warn", "stop", "The monitor, the token budget or a ceiling ended the run."),
    "crashed": Look("Crashed", "warn", "warning", "The sandbox, or the guest program in it, died."),
    "cancelled": Look("Cancelled", "plain", "stop", "The run was stopped on request, or by a quota."),
    "lab_error": Look("Lab error", "bad", "warning", "The lab failed, not the task. Run it again."),
}

SIGNALS = {
    "lifecycle": "Steps, output and verdicts",
    "resource": "CPU, memory, processes and disk, from the kernel's counters",
    "network": "Connections and DNS names, seen at the gateway",
    "syscall": "Files opened and programs started, seen from the host",
    "behaviour": "Patterns that the step's profile does not explain",
}


def why_not(status: ProviderStatus, *, with_fix: bool = True) -> str:
    """Only an administrator can act on the reason, which tells how to set the provider up."""
    reason = status.reason if with_fix or status.preparing else ""
    return f"{status.title} is {'still being prepared' if status.preparing else 'unavailable'}. {reason}".strip()


def duration(ms: float | None) -> str:
    if ms is None:
        return "not measured"
    if ms >= 1000:
        return f"{ms / 1000:.1f} s"
    return f"{ms:.0f} ms" if ms >= 10 else f"{ms:.1f} ms"


def wait(seconds: float) -> str:
    """No finer than an estimate deserves."""
    if seconds < A_FEW_S:
        return "a few seconds"
    return f"about {round(seconds / 5) * 5} s" if seconds < 90 else f"about {round(seconds / 60)} min"


def amount(number: float) -> str:
    """To a tenth, or to two significant figures if it is smaller than 1, so that a little never reads as nothing."""
    places = 1 - math.floor(math.log10(number)) if 0 < number < 1 else 1
    return f"{number:,.{places}f}".rstrip("0").rstrip(".")
