"""Idle memory, the four workloads and what reaches the host's kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

from sandboxes.bench.sampling import checked_run, in_turns
from sandboxes.catalogue import TASKS
from sandboxes.policy.presets import DEFENSIVE, OPEN
from sandboxes.report import Report, Workload
from sandboxes.runtime import Runtime

BASE_PROVIDER = "none"
SLOW_SAMPLES = 3


@dataclass(frozen=True)
class Overhead:
    idle_memory_mb: float | None
    workloads_ms: dict[Workload, float]


async def measure_overheads(runtime: Runtime, names: Sequence[str], samples: int) -> dict[str, Overhead]:
    """Under `open`, since a CPU cap would be measured as the provider's own cost."""
    samplers = {name: partial(checked_run, runtime, TASKS["overhead"], name, OPEN) for name in names}
    slow = {name: SLOW_SAMPLES for name in names if runtime.providers[name].traits.is_heavy}
    return {name: _medians(reports) for name, reports in (await in_turns(samplers, samples, slow)).items()}


async def measure_isolation(runtime: Runtime, name: str) -> Report:
    return await checked_run(runtime, TASKS["host-surface"], name, DEFENSIVE)


def slowdown(overhead: Overhead, base: Overhead | None) -> dict[Workload, float]:
    if base is None:
        return {}
    return {name: round(ms / base.workloads_ms[name], 2) for name, ms in overhead.workloads_ms.items()}


def _medians(reports: Sequence[Report]) -> Overhead:
    memories = [report.idle_memory_mb for report in reports if report.idle_memory_mb is not None]
    workloads = {
        name: round(median(report.workloads_ms[name] for report in reports), 3) for name in reports[0].workloads_ms
    }
    return Overhead(round(median(memories), 1) if memories else None, workloads)
