"""Sorts finished runs into kinds of sample, which are never pooled."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple, get_args

from labapp.accounts.models import User
from labapp.comparison.charts.marks import Axis, Spread
from labapp.comparison.tradeoff.class_runs import SAMPLE_COLUMNS, class_runs
from labapp.courses.models import Course
from labapp.runs.models import UNMEASURED_OUTCOMES, Launch, Run, Start, State
from sandboxes.catalogue import PROBES, TASKS
from sandboxes.policy.posture import Posture
from sandboxes.policy.presets import PRESETS
from sandboxes.report import EMULATED, HostSurface, KernelExposure, ProviderStatus, Verdict, Workload

RUNS_PER_PROVIDER = 100
REFERENCE_PROVIDER = "none"
COMPARED_POSTURES = ("open", "defensive")
PROBING_TASK = TASKS["blast-radius"]
EGRESS_PROBES = tuple(name for name in PROBING_TASK.probes if "egress" in PROBES[name].controls)

TIMES = "\N{MULTIPLICATION SIGN}"
COSTS = {
    "cold_start": Axis("Start time", " ms"),
    "idle_memory": Axis("Idle memory", " MB"),
    "cpu": Axis("CPU slow-down", TIMES),
    "syscall": Axis("Syscall slow-down", TIMES),
    "file": Axis("File slow-down", TIMES),
    "spawn": Axis("Spawn slow-down", TIMES),
}


class Source(StrEnum):
    """Whose runs, and whether others were open as they started. The first with any sample stands for its provider."""

    BASELINE = "idle baseline"
    OWN = "yours, alone"
    BASELINE_OVERLAPPED = "baseline, beside other runs"
    OWN_OVERLAPPED = "yours, beside other runs"
    CLASS = "the class, alone"
    CLASS_OVERLAPPED = "the class, beside other runs"


CLASS_SOURCES = (Source.CLASS, Source.CLASS_OVERLAPPED)
_Sample = tuple[Run, Source]


class Kind(NamedTuple):
    provider: str
    start: str
    runner: str
    version: str
    mode: str

    @property
    def is_emulated(self) -> bool:
        return EMULATED in self.mode


@dataclass(frozen=True)
class Containment:
    """The verdicts of one whole blast-radius run."""

    contained: int
    breached: int
    inconclusive: int
    not_applicable: int
    job_done: bool | None
    egress: tuple[Verdict, ...] = ()  # Of the probes that an egress policy can stop.

    @property
    def of(self) -> int:
        """An inconclusive probe counts against the share, since containment needs proof."""
        return self.contained + self.breached + self.inconclusive

    @property
    def percent(self) -> float:
        return 100 * self.contained / self.of


@dataclass
class Series:
    kind: Kind
    title: str
    boundary: str
    samples: dict[Source, dict[str, list[float]]] = field(default_factory=dict)
    exposure: KernelExposure | None = None
    containment: dict[str, Containment] = field(default_factory=dict)
    surface: HostSurface | None = None
    survey_jobs: list[bool] = field(default_factory=list)  # The honest work that follows each survey of the surface.

    def values(self, cost: str, source: Source) -> tuple[float, ...]:
        return tuple(self.samples.get(source, {}).get(cost, ()))

    def spread(self, cost: str, source: Source) -> Spread | None:
        return Spread.of(values) if (values := self.values(cost, source)) else None

    def best_source(self, cost: str) -> Source | None:
        """A class that was asked for goes first, by its larger source: in a lesson, few runs start alone."""
        of_class = max(CLASS_SOURCES, key=lambda source: len(self.values(cost, source)))
        return next((source for source in (of_class, *Source) if self.values(cost, source)), None)

    def cannot_do(self, cost: str) -> bool:
        """It timed other workloads and not this one, so more runs would not fill the gap."""
        timed = {workload for workload in get_args(Workload) if self.best_source(workload)}
        return bool(timed) and cost in get_args(Workload) and cost not in timed

    @property
    def start_count(self) -> int:
        return sum(len(self.values("cold_start", source)) for source in Source)

    @property
    def job_done(self) -> bool | None:
        """Whether the provider can do the honest work at all, under either posture."""
        tried = [result.job_done for result in self.containment.values() if result.job_done is not None]
        return any(tried + self.survey_jobs) if tried or self.survey_jobs else None


def measured_series(viewer: User, statuses: Sequence[ProviderStatus], course: Course | None = None) -> list[Series]:
    """From the baseline, the viewer's own runs and the course's students', if given. In the order of `statuses`."""
    by_kind: dict[Kind, list[_Sample]] = defaultdict(list)
    for runs, alone, overlapped in (
        (_latest_runs(None), Source.BASELINE, Source.BASELINE_OVERLAPPED),
        (_latest_runs(viewer), Source.OWN, Source.OWN_OVERLAPPED),
        (class_runs(course) if course else [], *CLASS_SOURCES),
    ):
        for run in runs:
            if run.report.cold_start_ms is not None and not run.report.stand_in:
                by_kind[_kind(run)].append((run, overlapped if run.report.overlapped else alone))
    references = _reference_timings(sample for samples in by_kind.values() for sample in samples)
    by_name = {status.name: status for status in statuses}
    places = {name: place for place, name in enumerate(by_name)}
    kinds = sorted(by_kind, key=lambda kind: (places.get(kind.provider, len(places)), kind))
    return [_series(kind, by_kind, by_name.get(kind.provider), references.get(kind.runner, {})) for kind in kinds]


def _latest_runs(owner: User | None) -> list[Run]:
    """It hops from one provider to the next in the index. DISTINCT would walk all the owner's runs."""
    finished = Run.objects.filter(owner=owner, state=State.FINISHED)
    usable = finished.exclude(outcome__in=UNMEASURED_OUTCOMES).exclude(launch__kind=Launch.Kind.TERMINAL)
    providers = finished.order_by("provider").values_list("provider", flat=True)
    runs: list[Run] = []
    name: str | None = ""
    while name := providers.filter(provider__gt=name).first():
        runs += usable.filter(provider=name).only(*SAMPLE_COLUMNS).order_by("-pk")[:RUNS_PER_PROVIDER]
    return runs


def _kind(run: Run) -> Kind:
    report = run.report
    return Kind(run.provider, report.start_kind, run.runner, report.provider_version, report.provider_mode)


@lru_cache(maxsize=256)
def _preset(posture: Posture) -> str | None:
    """By its values: a posture's name proves nothing."""
    return next((name for name in COMPARED_POSTURES if not posture.differences(PRESETS[name])), None)


def _workloads_ms(run: Run) -> dict[str, float]:
    """Only under `open`, so that a slow-down is the provider's and not a cap's."""
    timings = {str(name): ms for name, ms in run.report.workloads_ms.items() if ms > 0}
    return timings if timings and _preset(run.posture) == "open" else {}


def _reference_timings(samples: Iterable[_Sample]) -> dict[str, dict[str, float]]:
    """For each runner, how long each workload takes there with no sandbox."""
    timings: dict[tuple[str, str], dict[Source, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run, source in samples:
        if run.provider == REFERENCE_PROVIDER:
            for workload, ms in _workloads_ms(run).items():
                timings[run.runner, workload][source].append(ms)
    references: dict[str, dict[str, float]] = defaultdict(dict)
    for (runner, workload), by_source in timings.items():
        references[runner][workload] = statistics.median(next(by_source[s] for s in Source if s in by_source))
    return references


def _series(
    kind: Kind,
    by_kind: Mapping[Kind, Sequence[_Sample]],
    status: ProviderStatus | None,
    reference_ms: Mapping[str, float],
) -> Series:
    title = (status.title if status else kind.provider) + _qualifier(kind, by_kind)
    series = Series(kind, title, status.boundary if status else "")
    # The baseline comes first and the newest first, so the first run to measure a thing is the one to show.
    for run, source in by_kind[kind]:
        for cost, value in _costs(run, reference_ms).items():
            series.samples.setdefault(source, {}).setdefault(cost, []).append(value)
        if posture := _preset(run.posture):
            series.exposure = _wider(series.exposure, run.report.kernel_exposure)
            if surface := run.report.host_surface:
                series.surface = series.surface or surface
                series.survey_jobs += [run.report.job.done] if run.report.job else []
            if containment := _containment(run):
                series.containment.setdefault(posture, containment)
    return series


def _qualifier(kind: Kind, kinds: Iterable[Kind]) -> str:
    """Whatever tells this kind from the provider's others, and whatever its figures must not be read without."""
    siblings = [other for other in kinds if other.provider == kind.provider]
    shown = [
        part
        for place, part in enumerate(kind)
        if part
        and part != Start.COLD.value
        and (part in (Start.WARM, Start.RESTORED) or any(other[place] != part for other in siblings))
    ]
    if kind.is_emulated and kind.mode not in shown:
        shown.append(EMULATED)
    return f" ({', '.join(shown)})" if shown else ""


def _costs(run: Run, reference_ms: Mapping[str, float]) -> dict[str, float]:
    slow_downs = {name: ms / reference_ms[name] for name, ms in _workloads_ms(run).items() if name in reference_ms}
    costs = {"cold_start": run.report.cold_start_ms, "idle_memory": run.report.idle_memory_mb, **slow_downs}
    # A zero is a counter that saw nothing, and has no place on a log scale.
    return {cost: value for cost, value in costs.items() if value and value > 0}


def _wider(*measured: KernelExposure | None) -> KernelExposure | None:
    """A call that got through once can get through, so the highest count stands."""
    return max(filter(None, measured), key=lambda exposure: exposure.reached, default=None)


def _containment(run: Run) -> Containment | None:
    report = run.report
    if run.task_name != PROBING_TASK.name or not set(PROBING_TASK.probes) <= set(report.verdicts):
        return None
    counts = Counter(finding.verdict for finding in report.verdicts.values())
    job_done = report.job.done if report.job else None
    egress = tuple(report.verdicts[name].verdict for name in EGRESS_PROBES)
    result = Containment(
        counts["contained"], counts["breached"], counts["inconclusive"], counts["not_applicable"], job_done, egress
    )
    return result if result.of else None
