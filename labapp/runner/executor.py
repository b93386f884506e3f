"""Plays one job: claim the run, play its task, store the report."""

import asyncio
import logging
import shutil
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import cast

from django.conf import settings
from pydantic import ValidationError

from labapp.runner import allowance, claims
from labapp.runner.database import in_database
from labapp.runner.providers import RunnerProviders
from labapp.runner.terminals import open_terminal
from labapp.runner.watchdog import Watchdog
from labapp.runner.writer import EventWriter
from labapp.runs.ending import end_runs, log_lab_error
from labapp.runs.launching.actions import check_startable
from labapp.runs.models import Launch, Run, Start
from labapp.runs.quotas.holding import release_held
from labapp.runs.scheduling.runners import MIN_FREE_DISK_MB
from sandboxes.model.client import Model
from sandboxes.policy.ceilings import MB
from sandboxes.policy.posture import InputError
from sandboxes.report import ProviderStatus, Report, StartKind
from sandboxes.run import RunRequest, run_task
from sandboxes.scenario.scenario import Scenario

logger = logging.getLogger(__name__)

DISK_CHECK_EVERY_S = 1


def free_disk_mb() -> int:
    return shutil.disk_usage(settings.LAB_DATA_DIR).free // MB


class Executor:
    def __init__(
        self, runner: str, providers: RunnerProviders, writer: EventWriter, model: Model | None = None
    ) -> None:
        self._runner = runner
        self._providers = providers
        self._writer = writer
        self._model = model
        self._cancels: dict[int, asyncio.Event] = {}
        self._terminal_runs: set[int] = set()
        self._slotless_tasks: set[asyncio.Task[None]] = set()
        self._is_stopping = False
        self.watchdog = Watchdog()

    @property
    def run_ids(self) -> list[int]:
        return list(self._cancels)

    def cancel(self, run_id: int) -> None:
        if run_id in self._cancels:
            self._cancels[run_id].set()

    def stop(self) -> None:
        """Ends the open runs, and claims no more. The sweep sends the jobs that are turned away again."""
        self._is_stopping = True
        for run_id in self.run_ids:
            self.cancel(run_id)

    async def until_idle(self) -> None:
        """Waits for the terminals and the model's runs, which outlive their jobs."""
        while self._slotless_tasks:
            await asyncio.wait(self._slotless_tasks)

    async def play_line(self) -> None:
        """Holds one slot, until the line has nothing more for this runner."""
        while await in_database(claims.is_anyone_waiting) and await self.play():
            pass

    async def play(self, *, for_model: bool = False) -> bool:
        """Plays the first in line, if there is one. A terminal, or a run that needs the model, holds no slot."""
        while free_disk_mb() < MIN_FREE_DISK_MB and not self._is_stopping:
            await asyncio.sleep(DISK_CHECK_EVERY_S)
        statuses = {name: await self._providers.status(name) for name in self._providers.names}
        # The sweep sends their jobs again if a runner has the provider, or soon will, and ends them otherwise.
        lacking = self._providers.runtime.providers.keys() - {name for name in statuses if statuses[name].available}
        calls = self._model.settings.calls_at_once if self._model else 0
        claim = partial(claims.claim_first, self._runner, lacking, calls, for_model=for_model)
        if self._is_stopping or not (run := await in_database(claim)):
            return False
        run_id, status = run.pk, statuses.get(run.provider)
        self._cancels[run_id] = asyncio.Event()
        if self._is_stopping:
            self.cancel(run_id)
        if _is_terminal(run) or run.needs_model:
            self._slotless_tasks.add(task := asyncio.create_task(self._play_and_release(run, status)))
            task.add_done_callback(self._slotless_tasks.remove)
        else:
            await self._play_and_release(run, status)
        return True

    async def _play_and_release(self, run: Run, status: ProviderStatus | None) -> None:
        try:
            await self._play_claimed(run, status)
        finally:
            del self._cancels[run.pk]
        await in_database(release_held)
        if run.needs_model:
            await self.play(for_model=True)

    async def _play_claimed(self, run: Run, status: ProviderStatus | None) -> None:
        journal = self._writer.open(run.pk)
        report: Report | None = None
        fault = ""
        try:
            if status and run.start_kind == Start.WARM and Start.WARM not in status.start_kinds:
                run.start_kind = Start.COLD  # The pool that it asked for is another runner's.
            task, status = _checked(run, status)
            cancel, kind = self._cancels[run.pk], cast(StartKind, run.start_kind)
            journal.note(provider_mode=status.mode, unseen_signals=status.unseen_signals)
            request = RunRequest(
                task, run.provider, run.posture, kind, on_event=journal.add, cancel=cancel, progress=journal.progress
            )
            if run.needs_model:  # A row that hides its need gets no model, and so cannot go round the quota.
                request = replace(request, model=self._model, tokens_left=run.charged_tokens)
            async with (
                open_terminal(run, status, self._terminal_runs) if _is_terminal(run) else nullcontext() as terminal
            ):
                watching = self.watchdog.watching(cancel, is_terminal=_is_terminal(run))
                with allowance.enforced(run, cancel) as meter, watching as overdue:
                    report = await run_task(self._providers.pool, replace(request, terminal=terminal, meter=meter))
            if cancel.is_set() and (report.outcome == "cancelled" or _is_terminal(run)):
                fault = self._own_cancel(report, is_overdue=overdue.is_set())
        except InputError as error:
            fault = f"The runner refused it. {error}"
        except Exception:
            logger.exception("Run %d failed", run.pk)
            fault = "The runner met an error, which is in its log."
        if report and report.outcome == "lab_error":
            log_lab_error(run.pk, report.reason)
        await journal.close(None if fault else report)
        if fault:
            await in_database(end_runs, claims.held_by(self._runner).filter(pk=run.pk), "lab_error", fault)

    def _own_cancel(self, report: Report, *, is_overdue: bool) -> str:
        """Why the lab cancelled the run, if it did. That is no act of its owner's, and is not charged to them."""
        if is_overdue:
            return "It was stuck, so the runner ended it."
        if report.reason == allowance.NO_ANSWER:
            return report.reason
        return "The runner was stopped." if self._is_stopping else ""


def _is_terminal(run: Run) -> bool:
    return run.launch.kind == Launch.Kind.TERMINAL


def _checked(run: Run, status: ProviderStatus | None) -> tuple[Scenario, ProviderStatus]:
    """The web process wrote the row, so all that it checked is checked again."""
    try:
        task = run.launch.task(run.task_name)
    except (KeyError, ValidationError):
        raise InputError({"task": "its launch holds no valid scenario of that name"}) from None
    if status is None or status.name != run.provider:
        raise InputError({"provider": f"there is no provider {run.provider!r}"})
    check_startable(status, None if _is_terminal(run) else task, run.start_kind, via_proxy=run.launch.via_proxy)
    return task, status
