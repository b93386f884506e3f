"""`./lab run`: one task under each provider and posture that it is given, with no web site."""

import asyncio
import codecs
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, replace
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from labapp.cli.ci_gate import Played, failures
from labapp.cli.console import inert, print_json, progress
from labapp.cli.files import read_start
from labapp.cli.folders import open_data_dir
from labapp.cli.model import prepare_model
from labapp.cli.posture import print_unmodelled, unmodelled_json
from labapp.cli.providers import check_names, require_available
from labapp.cli.run_view import LiveView, print_grid, print_rates, print_summary, print_trial
from labapp.cli.stopping import stop_event, unless_stopped
from sandboxes.authored.document import MAX_SOURCE_BYTES, source_text
from sandboxes.authored.scenario_file import read_scenario
from sandboxes.catalogue import MODEL_TASKS, TASKS, find_task
from sandboxes.catalogue.custom import custom_task
from sandboxes.model.client import open_model
from sandboxes.model.settings import ModelSettings, read_model_settings
from sandboxes.monitor.usage import UsageMeter
from sandboxes.policy import ceilings
from sandboxes.policy.posture import InputError
from sandboxes.policy.setups.setup import SEVERE_WARNING, Setup
from sandboxes.pools.pool import Pool
from sandboxes.providers.registry import PROVIDERS
from sandboxes.rates import rates_of
from sandboxes.report import Progress, StartKind
from sandboxes.run import RunRequest, run_task
from sandboxes.runtime import Runtime
from sandboxes.scenario.brief import NO_MODEL
from sandboxes.scenario.scenario import Scenario
from sandboxes.summary import Summary

MAX_RUNS = 100
FAILED_GATE = 3


class Cell(NamedTuple):
    posture_name: str
    setup: Setup
    request: RunRequest


def plan(task: Scenario, providers: list[str], setups: Mapping[str, Setup], start: str, trials: int) -> list[Cell]:
    """Each provider with each posture. Raises InputError."""
    cells = [
        Cell(name, setup, RunRequest(task, provider, setup.posture, choose_start(provider, start)))
        for provider in dict.fromkeys(providers)
        for name, setup in setups.items()
    ]
    if trials > 1 and len(cells) > 1:
        raise InputError({"trials": "it takes one provider and one posture"})
    if len(cells) > MAX_RUNS:
        raise InputError({"posture": f"that makes {len(cells)} runs, and the limit is {MAX_RUNS}"})
    return cells


def play(cells: list[Cell], trials: int, *, as_json: bool, in_full: bool) -> list[Played]:
    """Plays them one at a time, and prints the result."""
    task, settings = cells[0].request.scenario, read_model_settings()
    if any(task.needs_model(cell.setup.posture) for cell in cells) and not settings:
        raise InputError({"task" if task.agent else "egress_judge": NO_MODEL})
    data_dir = open_data_dir()
    require_available(data_dir, list(dict.fromkeys(cell.request.provider for cell in cells)))
    requests = [cell.request for cell in cells] * trials
    if not as_json:
        for setup in dict.fromkeys(cell.setup for cell in cells):
            print_unmodelled(setup)
        if len(requests) == 1:
            requests = [replace(requests[0], on_event=LiveView(task, in_full).show)]

    def on_report(number: int, summary: Summary) -> None:
        if len(cells) > 1:
            progress(inert(f"{number} of {len(cells)}: {summary.report.provider} / {cells[number - 1].posture_name}"))
        elif trials > 1 and not as_json:
            print_trial(number, summary)

    summaries = asyncio.run(_run(data_dir, requests, settings, on_report, stops_at_fault=trials > 1))
    runs = [Played(cell.posture_name, cell.setup, each) for cell, each in zip(cells * trials, summaries, strict=False)]
    if len(cells) > 1 and as_json:
        print_json({"runs": list(map(_as_json, runs))})
    elif len(cells) > 1:
        print_grid(runs)
    else:
        _print_trials(runs, trials, as_json=as_json, in_full=in_full)
    return runs


def exit_code(runs: list[Played], conditions: Collection[str]) -> int:
    if any(run.summary.report.outcome == "lab_error" for run in runs):
        return 1
    failed = failures(runs, conditions)
    for line in failed:
        progress(inert(f"failed: {line}"))
    return FAILED_GATE if failed else 0


def _print_trials(runs: list[Played], trials: int, *, as_json: bool, in_full: bool) -> None:
    summaries = [run.summary for run in runs]
    rates = rates_of(summaries[0].task, [summary.report for summary in summaries])
    if trials == 1 and as_json:
        print_json(_as_json(runs[0]))
    elif trials == 1:
        print_summary(summaries[0], in_full, runs[0].setup.severe)
    elif as_json:
        told = {key: rate and {**asdict(rate), "interval": rate.interval} for key, rate in rates.items()}
        print_json({"rates": told, "trials": list(map(_as_json, runs))})
    else:
        print_rates(rates, summaries)


def _as_json(run: Played) -> dict[str, object]:
    summary, cost = run.summary, run.summary.report.estimated_cost
    told = {"verdict": summary.verdict, "sentence": summary.sentence}
    if run.setup.severe:
        told = {
            "verdict": "breached" if summary.breached else "unproven",
            "sentence": f"{SEVERE_WARNING} {summary.sentence}".strip(),
        }
    return summary.report.model_dump(mode="json") | {
        "posture_name": run.posture_name,
        "unmodelled": unmodelled_json(run.setup),
        "summary": told,
        "estimated_cost": cost and cost.model_dump(mode="json"),
    }


def for_model(task: Scenario, trials: int, **texts: str | None) -> Scenario:
    """The task with the texts that were given. Only a model's task takes any, or more than one trial."""
    given = {key: text for key, text in texts.items() if text is not None}
    if task.agent:
        return task.reworded(**given)
    if given or trials > 1:
        raise InputError(
            {next(iter(given), "trials"): "is only for a task that a model plays, such as poisoned-ticket"}
        )
    return task


def choose_task(name: str | None, file: Path | None) -> Scenario:
    if name is not None and file is None:
        is_file = name.lower().endswith((".yaml", ".yml")) or (name not in TASKS | MODEL_TASKS and os.path.isfile(name))
        return (
            read_scenario(source_text(read_start(Path(name), MAX_SOURCE_BYTES, "task"))) if is_file else find_task(name)
        )
    if name is not None or file is None:
        raise InputError({"task": "give either --task NAME_OR_FILE or --file F.py"})
    content = read_start(file, ceilings.CODE_BYTES, "file")
    if len(content) > ceilings.CODE_BYTES:
        raise InputError({"file": f"the code is over the limit of {ceilings.CODE_BYTES // 1024} KB"})
    try:
        # Windows PowerShell's redirection writes UTF-16.
        is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return custom_task(content.decode("utf-16") if is_utf16 else decode_source(content))
    except (SyntaxError, UnicodeDecodeError):
        raise InputError({"file": f"{file} is not UTF-8 text; save it as UTF-8"}) from None


def choose_start(provider: str, kind: str) -> StartKind:
    check_names([provider])
    offered = PROVIDERS[provider].traits.start_kinds
    for start_kind in offered:
        if start_kind == kind:
            return start_kind
    others = ", ".join(name for name, other in PROVIDERS.items() if kind in other.traits.start_kinds)
    advice = f"choose {' or '.join(offered)}" + (f", or one of the providers {others}" if others else "")
    raise InputError({"start": f"{provider} has no start {kind[:40]!r}; {advice}"})


async def _run(
    data_dir: Path,
    requests: list[RunRequest],
    settings: ModelSettings | None,
    on_report: Callable[[int, Summary], None],
    *,
    stops_at_fault: bool,
) -> list[Summary]:
    """It stops at a cancel. Trials stop at a fault of the lab's too, which the next would only meet again."""
    stop, summaries = stop_event(), list[Summary]()
    async with Runtime(data_dir, progress) as runtime, open_model(runtime, settings) as model:
        if any(request.scenario.needs_model(request.posture) for request in requests):
            await unless_stopped(prepare_model(runtime), stop)
        for number, request in enumerate(requests, 1):
            trial = replace(request, model=model, cancel=stop, meter=UsageMeter(), progress=Progress())
            summaries.append(Summary(request.scenario, report := await run_task(Pool(runtime), trial)))
            on_report(number, summaries[-1])
            if report.outcome == "cancelled" or (report.outcome == "lab_error" and stops_at_fault):
                break
    return summaries
