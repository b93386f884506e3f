"""`./lab run`: one run, with no web site."""

import asyncio
import codecs
import os
from collections.abc import Callable
from dataclasses import asdict, replace
from importlib.util import decode_source
from pathlib import Path

from labapp.cli.console import print_json, progress
from labapp.cli.files import read_start
from labapp.cli.folders import open_data_dir
from labapp.cli.model import prepare_model
from labapp.cli.providers import check_names, require_available
from labapp.cli.run_view import LiveView, print_rates, print_summary, print_trial
from labapp.cli.stopping import stop_event, unless_stopped
from sandboxes.authored.document import MAX_SOURCE_BYTES, source_text
from sandboxes.authored.scenario_file import read_scenario
from sandboxes.catalogue import MODEL_TASKS, TASKS, find_task
from sandboxes.catalogue.custom import custom_task
from sandboxes.model.client import open_model
from sandboxes.model.settings import ModelSettings, read_model_settings
from sandboxes.monitor.usage import UsageMeter
from sandboxes.policy import ceilings
from sandboxes.policy.posture import InputError, Posture
from sandboxes.policy.posture_file import apply_settings, load_posture
from sandboxes.policy.presets import PRESETS
from sandboxes.pools.pool import Pool
from sandboxes.providers.registry import PROVIDERS
from sandboxes.rates import rates_of
from sandboxes.report import Progress, StartKind
from sandboxes.run import RunRequest, run_task
from sandboxes.runtime import Runtime
from sandboxes.scenario.brief import NO_MODEL
from sandboxes.scenario.scenario import Scenario
from sandboxes.summary import Summary


def run_trials(request: RunRequest, trials: int, *, as_json: bool, in_full: bool) -> int:
    task, settings = request.scenario, read_model_settings()
    if task.needs_model(request.posture) and not settings:
        raise InputError({"task" if task.agent else "egress_judge": NO_MODEL})
    data_dir = open_data_dir()
    require_available(data_dir, [request.provider])
    if not as_json:
        request = replace(request, on_event=LiveView(task, in_full).show if trials == 1 else None)
    on_report = print_trial if trials > 1 and not as_json else lambda number, summary: None
    summaries = asyncio.run(_run(data_dir, request, settings, trials, on_report))
    rates = rates_of(task, [summary.report for summary in summaries])
    if trials == 1 and as_json:
        print_json(_as_json(summaries[0]))
    elif trials == 1:
        print_summary(summaries[0], in_full)
    elif as_json:
        told = {key: rate and {**asdict(rate), "interval": rate.interval} for key, rate in rates.items()}
        print_json({"rates": told, "trials": list(map(_as_json, summaries))})
    else:
        print_rates(rates, summaries)
    return int(any(summary.report.outcome == "lab_error" for summary in summaries))


def _as_json(summary: Summary) -> dict[str, object]:
    cost = summary.report.estimated_cost
    return summary.report.model_dump(mode="json") | {
        "summary": {"verdict": summary.verdict, "sentence": summary.sentence},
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


def choose_posture(name_or_file: str, settings: list[str]) -> Posture:
    if name_or_file in PRESETS:
        return apply_settings(PRESETS[name_or_file], settings)
    if not os.path.exists(name_or_file):
        raise InputError({"posture": f"{name_or_file!r} is neither a file nor a preset ({', '.join(PRESETS)})"})
    content = read_start(Path(name_or_file), ceilings.POSTURE_FILE_BYTES, "posture")
    return apply_settings(load_posture(content), settings)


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
    request: RunRequest,
    settings: ModelSettings | None,
    trials: int,
    on_report: Callable[[int, Summary], None],
) -> list[Summary]:
    """It stops at a cancel or a fault of the lab's, which the next trial would only meet again."""
    stop, summaries = stop_event(), list[Summary]()
    async with Runtime(data_dir, progress) as runtime, open_model(runtime, settings) as model:
        if request.scenario.needs_model(request.posture):
            await unless_stopped(prepare_model(runtime), stop)
        for number in range(1, trials + 1):
            trial = replace(request, model=model, cancel=stop, meter=UsageMeter(), progress=Progress())
            summaries.append(Summary(request.scenario, await run_task(Pool(runtime), trial)))
            on_report(number, summaries[-1])
            if summaries[-1].report.outcome in ("cancelled", "lab_error"):
                break
    return summaries
