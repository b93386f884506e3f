"""`./lab bench`."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from rich import box
from rich.table import Table
from rich.text import Text

from labapp.cli import needs
from labapp.cli.console import CommandError, inert, out, print_json, progress
from labapp.cli.folders import open_data_dir
from labapp.cli.providers import check_names
from labapp.cli.stopping import INTERRUPTED, stop_event, unless_stopped
from sandboxes.bench import BenchError, Figures, measure
from sandboxes.bench.figures import ProviderFigures, Spread, Target
from sandboxes.bench.starts import DOCKER_RUN, restored
from sandboxes.machine.layout import is_root
from sandboxes.policy.invocation import sudo_lab_command
from sandboxes.report import EMULATED, Workload
from sandboxes.runtime import Runtime

WORKLOADS: tuple[Workload, ...] = get_args(Workload)
NOT_MEASURED = "-"


def run_bench(names: Sequence[str], samples: int, as_json: bool) -> int:
    check_names(names)
    data_dir = open_data_dir()
    if not is_root():
        progress(f"Comparing sandboxes needs root: {sudo_lab_command()} bench. Without it, only wasm is measured.")
    needs.provide_for_bench()
    try:
        figures = asyncio.run(_measure(data_dir, names, samples))
    except BenchError as error:
        raise CommandError(str(error)) from None
    if figures is None:
        return INTERRUPTED
    if as_json:
        print_json(figures.model_dump(mode="json"))
    else:
        _print_tables(figures)
    return 0


async def _measure(data_dir: Path, names: Sequence[str], samples: int) -> Figures | None:
    stop = stop_event()
    async with Runtime(data_dir, progress) as runtime:
        return await unless_stopped(measure(runtime, names, samples, progress), stop)


def _print_tables(figures: Figures) -> None:
    out.print(_starts_table(figures), _workloads_table(figures))
    if figures.targets:
        out.print(_targets_table(figures.targets))
    machine = figures.machine
    out.print(f"Measured on {machine.cpus} CPUs, {machine.architecture}, Linux {machine.kernel}.")
    for name, provider in figures.providers.items():
        note = provider.kernel_exposure.note if provider.kernel_exposure else "Kernel exposure could not be measured."
        out.print(inert(f"{name}: {', '.join(filter(None, [provider.version, provider.mode]))}. {note}".strip()))


def _table(first: str, *numbers: str) -> Table:
    table = Table(first, box=box.SIMPLE_HEAD)
    for heading in numbers:
        table.add_column(heading, justify="right")
    return table


def _starts_table(figures: Figures) -> Table:
    table = _table("Start", "Median", "p95", "n", "Host surface", "Exposure", "Idle memory")
    for name, provider in figures.providers.items():
        exposure, memory_mb = provider.kernel_exposure, provider.idle_memory_mb
        table.add_row(
            _label(name, provider),
            *_spread_cells(provider.cold_start_ms),
            f"{provider.host_surface.calls} calls" if provider.host_surface else NOT_MEASURED,
            f"{exposure.reached} of {exposure.of}" if exposure else NOT_MEASURED,
            NOT_MEASURED if memory_mb is None else f"{memory_mb:.1f} MB",
        )
        if provider.restored_start_ms:
            table.add_row(_label(restored(name), provider), *_spread_cells(provider.restored_start_ms))
    if figures.docker_run_ms:
        table.add_row(DOCKER_RUN, *_spread_cells(figures.docker_run_ms), style="dim")
    return table


def _label(name: str, provider: ProviderFigures) -> str:
    return f"{name} ({EMULATED})" if provider.mode == EMULATED else name


def _spread_cells(spread: Spread) -> list[str]:
    return [f"{spread.median:.1f} ms", f"{spread.p95:.1f} ms", str(spread.n)]


def _workloads_table(figures: Figures) -> Table:
    table = _table("ms (x none)", *WORKLOADS)
    for name, provider in figures.providers.items():
        table.add_row(_label(name, provider), *(_workload_cell(provider, workload) for workload in WORKLOADS))
    return table


def _workload_cell(provider: ProviderFigures, workload: Workload) -> str:
    if workload not in provider.workloads_ms:
        return NOT_MEASURED
    slowdown = f" ({provider.slowdown[workload]:.1f}x)" if provider.slowdown else ""
    return f"{provider.workloads_ms[workload]:.1f}{slowdown}"


def _targets_table(targets: Sequence[Target]) -> Table:
    table = _table("Target", "Measured", "At most")
    table.add_column("Result")
    for target in targets:
        unit = " ms" if target.unit == "ms" else "x"
        limit = "" if target.limit is None else f"{target.limit:g}{unit}"
        result = {True: Text("met", "green"), False: Text("MISSED", "bold red"), None: Text()}[target.met]
        title = Text.assemble(target.title, (f"\n  {target.basis}", "dim"))
        table.add_row(title, f"{target.value:.2f}{unit}", limit, result)
    return table
