"""Measures the providers side by side. Whatever is compared is measured in turns, in one run."""

import math
import os
import platform
import shutil
from collections.abc import Callable, Sequence

from sandboxes.bench import targets
from sandboxes.bench.figures import Figures, Machine, ProviderFigures
from sandboxes.bench.overheads import BASE_PROVIDER, measure_isolation, measure_overheads, slowdown
from sandboxes.bench.sampling import BenchError
from sandboxes.bench.starts import DOCKER_RUN, measure_starts, restored
from sandboxes.policy.invocation import lab_command
from sandboxes.report import ProviderStatus
from sandboxes.runtime import Runtime

__all__ = ["BenchError", "Figures", "measure"]


async def measure(runtime: Runtime, names: Sequence[str], samples: int, progress: Callable[[str], None]) -> Figures:
    """With no `names`, every available provider is measured but the cloud's, which cost money. Raises BenchError."""
    statuses = await _prepared(runtime, names)
    chosen = [name for name in statuses if name in names or not names]
    long_samples = math.ceil(samples / 3)

    with_docker_run = "docker" in statuses and shutil.which("docker") is not None
    if not with_docker_run:
        progress("Plain `docker run` needs root and Docker's engine and client, so no cold start is compared with it.")
    progress(f"Timing starts, up to {samples} of each")
    starts = await measure_starts(runtime, chosen, samples, with_docker_run)
    progress("Measuring host surface, kernel exposure, idle memory and the four workloads")
    with_base = [name for name in statuses if name in (*chosen, BASE_PROVIDER)]
    overheads = await measure_overheads(runtime, with_base, long_samples)
    surveys = {name: await measure_isolation(runtime, name) for name in chosen}
    providers = {
        name: ProviderFigures(
            version=statuses[name].version,
            mode=statuses[name].mode,
            cold_start_ms=starts[name],
            restored_start_ms=starts.get(restored(name)),
            kernel_exposure=surveys[name].kernel_exposure,
            host_surface=surveys[name].host_surface,
            idle_memory_mb=overheads[name].idle_memory_mb,
            workloads_ms=overheads[name].workloads_ms,
            slowdown=slowdown(overheads[name], overheads.get(BASE_PROVIDER)),
        )
        for name in chosen
    }

    results = targets.cold_starts(starts) + targets.restores(starts)
    if "docker" in chosen:
        progress("Timing blast-radius beside hello")
        results.append(await targets.whole_tour(runtime, long_samples))
        progress("Timing the monitor's cost, and its kill")
        results += [*await targets.monitor_cost(runtime, samples), await targets.kill_delay(runtime, long_samples)]
        progress("Watching the runner's memory under floods")
        results += await targets.flood_memory(runtime)
    machine = Machine(cpus=len(os.sched_getaffinity(0)), architecture=platform.machine(), kernel=platform.release())
    return Figures(machine=machine, providers=providers, docker_run_ms=starts.get(DOCKER_RUN), targets=tuple(results))


async def _prepared(runtime: Runtime, names: Sequence[str]) -> dict[str, ProviderStatus]:
    """The available providers among those named and the two that they are compared with."""
    wanted = [
        status.name
        for status in await runtime.statuses()
        if status.available and (status.name in (*names, BASE_PROVIDER, "docker") if names else status.has_stage)
    ]
    await runtime.prepare(wanted)
    statuses = await runtime.statuses()
    for status in statuses:
        if not status.available and status.name in names:
            raise BenchError(f"The provider {status.name} is unavailable. {status.reason}")
        if not status.available and status.name in wanted:
            raise BenchError(f"The provider {status.name} could not be prepared. {status.reason}")
        if status.name in wanted and runtime.providers[status.name].traits.is_stand_in:
            raise BenchError(f"A stand-in answers for {status.name}, and its timings would mean nothing.")
    if not wanted:
        raise BenchError(f"No provider can run here. `{lab_command()} providers` says why.")
    return {status.name: status for status in statuses if status.name in wanted}
