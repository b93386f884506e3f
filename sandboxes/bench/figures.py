"""What the bench reports."""

import math
import statistics
from collections.abc import Sequence
from typing import Literal, Self

from sandboxes.report import HostSurface, KernelExposure, Value, Workload


class Spread(Value):
    """`p95` is by nearest rank, so it is always a value that was observed."""

    median: float
    p95: float
    n: int

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        p95 = sorted(values)[math.ceil(len(values) * 95 / 100) - 1]
        return cls(median=round(statistics.median(values), 2), p95=round(p95, 2), n=len(values))


class ProviderFigures(Value):
    version: str
    mode: str
    cold_start_ms: Spread
    restored_start_ms: Spread | None = None
    kernel_exposure: KernelExposure | None
    host_surface: HostSurface | None
    idle_memory_mb: float | None
    workloads_ms: dict[Workload, float]
    slowdown: dict[Workload, float]  # Each workload's time over its time under `none`.


class Target(Value):
    """A figure beside the most that it may be. One with no `limit` is there to explain another."""

    name: str
    title: str
    value: float
    unit: Literal["x", "ms"]
    limit: float | None
    met: bool | None
    basis: str  # The measurements that `value` comes from.

    @classmethod
    def judged(
        cls, name: str, title: str, value: float, limit: float | None, basis: str, unit: Literal["x", "ms"] = "x"
    ) -> Self:
        met = None if limit is None else value <= limit
        return cls(name=name, title=title, value=round(value, 3), unit=unit, limit=limit, met=met, basis=basis)


class Machine(Value):
    cpus: int
    architecture: str
    kernel: str


class Figures(Value):
    machine: Machine
    providers: dict[str, ProviderFigures]
    docker_run_ms: Spread | None  # None where Docker cannot run.
    targets: tuple[Target, ...]
