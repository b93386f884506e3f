"""Plays one job: claim the run, play its task, store the report."""

import asyncio
import logging
import shutil

from django.conf import settings

from labapp.runner import claims
from labapp.runner.database import in_database
from labapp.runner.writer import EventWriter
from labapp.runs import floor
from labapp.runs.ending import end_runs
from labapp.runs.line import MIN_FREE_DISK_MB
from labapp.runs.models import Run
from sandboxes.catalogue.task import Task
from sandboxes.policy.ceilings import MB
from sandboxes.policy.posture import InputError
from sandboxes.report import Report
from sandboxes.run import run_task
from sandboxes.runtime import Runtime

logger = logging.getLogger(__name__)

DISK_CHECK_EVERY_S = 1


def free_disk_mb() -> int:
    return shutil.disk_usage(settings.LAB_DATA_DIR).free // MB


class Player:
    def __init__(self, runner: str, runtime: Runtime, writer: EventWriter) -> None:
        self._runner = runner
        self._runtime = runtime
        self._writer = writer
        self._cancels: dict[int, asyncio.Event] = {}
        self._is_stopping = False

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

    async def play(self, run_id: int) -> None:
        while free_disk_mb() < MIN_FREE_DISK_MB and not self._is_stopping:
            await asyncio.sleep(DISK_CHECK_EVERY_S)
        if self._is_stopping or not (run := await in_database(claims.claim, self._runner, run_id)):
            return
        self._cancels[run_id] = asyncio.Event()
        if self._is_stopping:
            self.cancel(run_id)
        try:
            await self._play_claimed(run)
        finally:
            del self._cancels[run_id]

    async def _play_claimed(self, run: Run) -> None:
        journal = self._writer.open(run.pk)
        report: Report | None = None
        fault = "The runner was stopped."
        try:
            task = await self._checked_task(run)
            cancel = self._cancels[run.pk]
            report = await run_task(self._runtime, task, run.provider, run.posture, journal.add, cancel)
        except InputError as error:
            fault = f"The runner refused it. {error}"
        except Exception:
            logger.exception("Run %d failed", run.pk)
            fault = "The runner met an error, which is in its log."
        if report and report.outcome == "cancelled" and self._is_stopping:
            report = None  # Its owner did not ask for that.
        if report and report.outcome == "lab_error":
            logger.warning("Run %d ended as a lab error: %s", run.pk, report.reason)
        await journal.close(report)
        if report is None:
            await in_database(end_runs, claims.held_by(self._runner).filter(pk=run.pk), "lab_error", fault)

    async def _checked_task(self, run: Run) -> Task:
        """The web process wrote the row, so all that it checked is checked again."""
        task = run.launch.playable_task(run.task_name)
        status = next((status for status in await self._runtime.statuses() if status.name == run.provider), None)
        if status is None:
            raise InputError({"provider": f"there is no provider {run.provider!r}"})
        if task.is_custom and (refusal := floor.refusal(status, via_proxy=run.launch.via_proxy)):
            raise InputError({"provider": refusal})
        return task
