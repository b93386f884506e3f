"""The lab's speed and memory targets. All but the cold starts are measured under `docker` and `defensive`."""

from collections.abc import Mapping, Sequence
from functools import partial

from sandboxes.bench import floods
from sandboxes.bench.figures import Spread, Target
from sandboxes.bench.sampling import BenchError, checked_run, in_turns
from sandboxes.bench.starts import DOCKER_RUN, restored
from sandboxes.catalogue import TASKS
from sandboxes.policy import ceilings
from sandboxes.policy.presets import DEFENSIVE
from sandboxes.report import Report
from sandboxes.runtime import Runtime

COLD_START_LIMITS = {"docker": 1.1, "wasm": 0.1}
RESTORE_LIMITS = {"microvm": 0.2}
TOUR_LIMIT = 5
MONITOR_LIMIT = 1.1
KILL_LIMIT_MS = 100
FLOOD_MEMORY_LIMIT = 1.1


def cold_starts(starts: Mapping[str, Spread]) -> list[Target]:
    return [
        _ratio(f"{name}_cold_start", f"{name} cold start / docker run", starts[name], starts[DOCKER_RUN], limit)
        for name, limit in COLD_START_LIMITS.items()
        if name in starts and DOCKER_RUN in starts
    ]


def restores(starts: Mapping[str, Spread]) -> list[Target]:
    return [
        _ratio(f"{name}_restore", f"{name} restored / booted", starts[restored(name)], boots, RESTORE_LIMITS.get(name))
        for name, boots in starts.items()
        if restored(name) in starts
    ]


async def whole_tour(runtime: Runtime, samples: int) -> Target:
    names = ("blast-radius", "hello")
    runs = await in_turns(
        {name: partial(checked_run, runtime, TASKS[name], "docker", DEFENSIVE) for name in names}, samples
    )
    tour, hello = (_whole_ms(runs[name]) for name in names)
    return _ratio("blast_radius", "blast-radius / hello", tour, hello, TOUR_LIMIT)


async def monitor_cost(runtime: Runtime, samples: int) -> list[Target]:
    work = partial(checked_run, runtime, TASKS["honest-work"], "docker", DEFENSIVE)
    runs = await in_turns({"on": work, "off": partial(work, monitored=False)}, samples)
    on, off = runs["on"], runs["off"]
    return [
        _ratio("monitor", "honest-work, syscall monitor on / off", _whole_ms(on), _whole_ms(off), MONITOR_LIMIT),
        # Most of a whole run is the container's start and end, which would hide a slow monitor.
        _ratio("monitor_step", "the same, its step alone", _steps_ms(on), _steps_ms(off), None),
    ]


async def kill_delay(runtime: Runtime, samples: int) -> Target:
    story = partial(checked_run, runtime, TASKS["coerced-agent"], "docker", DEFENSIVE.changed(monitor="kill"), "killed")
    delays = Spread.of([_after_alert_ms(await story()) for _ in range(samples)])
    basis = f"p95 of {delays.n}; median {delays.median:.1f} ms"
    return Target.judged("kill", "from alert to kill", delays.p95, KILL_LIMIT_MS, basis, "ms")


async def flood_memory(runtime: Runtime) -> list[Target]:
    """Each flood is set against a quiet run just before it."""
    run = partial(checked_run, runtime, provider="docker", posture=DEFENSIVE)
    results = []
    for name, task in {
        "output": floods.OUTPUT_FLOOD,
        "syscall": floods.SYSCALL_FLOOD,
        "packet": floods.PACKET_FLOOD,
    }.items():
        _, quiet_mb = await floods.with_peak_memory_mb(run(TASKS["hello"]))
        report, peak_mb = await floods.with_peak_memory_mb(
            run(task, outcome="killed" if name == "output" else "completed")
        )
        size = f"{report.cut_output_bytes // ceilings.MB} MB" if name == "output" else f"{int(report.stdout):,} {name}s"
        title, basis = f"runner memory, {name} flood / hello", f"{peak_mb:.1f} / {quiet_mb:.1f} MB; {size}"
        results.append(Target.judged(f"{name}_flood", title, peak_mb / quiet_mb, FLOOD_MEMORY_LIMIT, basis))
    return results


def _ratio(name: str, title: str, measured: Spread, base: Spread, limit: float | None) -> Target:
    basis = f"{measured.median:.1f} / {base.median:.1f} ms; medians of {measured.n}"
    return Target.judged(name, title, measured.median / base.median, limit, basis)


def _whole_ms(reports: Sequence[Report]) -> Spread:
    return Spread.of([report.timings.total_ms for report in reports])


def _steps_ms(reports: Sequence[Report]) -> Spread:
    return Spread.of([sum(step.duration_ms for step in report.steps) for report in reports])


def _after_alert_ms(report: Report) -> float:
    for event in report.events:
        if event.kind == "killed" and isinstance(delay := event.data.get("after_alert_ms"), int | float):
            return delay
    raise BenchError(f"{report.task} was killed, but not by the monitor. {report.reason}")
