"""`./lab run`: one run, with no web site."""

import asyncio
import codecs
import os
from collections.abc import Callable
from importlib.util import decode_source
from pathlib import Path

from labapp.cli.console import print_json, progress
from labapp.cli.files import read_start
from labapp.cli.folders import open_data_dir
from labapp.cli.providers import check_names, require_available
from labapp.cli.run_view import LiveView, print_summary
from labapp.cli.stopping import stop_event
from sandboxes.authored.document import MAX_SOURCE_BYTES, source_text
from sandboxes.authored.scenario_file import read_scenario
from sandboxes.catalogue import TASKS, find_task
from sandboxes.catalogue.custom import custom_task
from sandboxes.events import Event
from sandboxes.policy import ceilings
from sandboxes.policy.posture import InputError, Posture
from sandboxes.policy.posture_file import apply_settings, load_posture
from sandboxes.policy.presets import PRESETS
from sandboxes.pools.pool import Pool
from sandboxes.providers.registry import PROVIDERS
from sandboxes.report import Report, StartKind
from sandboxes.run import RunRequest, run_task
from sandboxes.runtime import Runtime
from sandboxes.scenario.scenario import Scenario
from sandboxes.summary import Summary


def run_once(
    task: Scenario, provider: str, posture: Posture, start_kind: StartKind, *, as_json: bool, in_full: bool
) -> int:
    data_dir = open_data_dir()
    require_available(data_dir, [provider])
    report = asyncio.run(
        _run(data_dir, task, provider, posture, start_kind, None if as_json else LiveView(task, in_full).show)
    )
    summary, cost = Summary(task, report), report.estimated_cost
    if as_json:
        derived = {
            "summary": {"verdict": summary.verdict, "sentence": summary.sentence},
            "estimated_cost": cost and cost.model_dump(mode="json"),
        }
        print_json(report.model_dump(mode="json") | derived)
    else:
        print_summary(summary, in_full)
    return 1 if report.outcome == "lab_error" else 0


def choose_task(name: str | None, file: Path | None) -> Scenario:
    if name is not None and file is None:
        is_file = name.lower().endswith((".yaml", ".yml")) or (name not in TASKS and os.path.isfile(name))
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
    task: Scenario,
    provider: str,
    posture: Posture,
    start_kind: StartKind,
    on_event: Callable[[Event], None] | None,
) -> Report:
    request = RunRequest(task, provider, posture, start_kind, on_event=on_event, cancel=stop_event())
    async with Runtime(data_dir, progress) as runtime:
        return await run_task(Pool(runtime), request)
