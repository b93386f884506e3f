"""Stores the events of all a runner's runs in batches, and announces each batch once it is stored."""

import asyncio
import json
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.db import Error, transaction
from django.utils import timezone

from labapp.config.transactions import out_of_turn
from labapp.runner.claims import held_by
from labapp.runner.database import in_database
from labapp.runs.announce import announce_events
from labapp.runs.models import Run, State, StoredEvent
from sandboxes.events import OUTPUT_KINDS, Event
from sandboxes.report import Progress, Report

logger = logging.getLogger(__name__)

# The first event after a quiet spell is stored at once, as is a run's first output. Others gather for this long.
GATHER_S = 0.02
RETRY_S = 1


@dataclass
class _Batch:
    run_id: int
    events: list[StoredEvent]
    columns: dict[str, Any]
    is_last: bool


@dataclass
class Journal:
    """What one run has said that is not stored yet."""

    run_id: int
    wake_writer: asyncio.Event
    hurry_writer: asyncio.Event
    closed: asyncio.Event = field(default_factory=asyncio.Event)
    progress: Progress = field(default_factory=Progress)  # The run fills it in.
    _pending: list[Event] = field(default_factory=list)
    _known: dict[str, Any] = field(default_factory=dict)
    _report: Report | None = None
    _is_ending: bool = False
    _has_output: bool = False

    def note(self, **known: object) -> None:
        """Fields of the report that are known beforehand, so that no figure is shown without what qualifies it."""
        self._known |= known

    def add(self, event: Event) -> None:
        """The `finished` event waits for `close`: whoever sees it must find the verdicts and outcome stored."""
        self._pending.append(event)
        if event.kind in OUTPUT_KINDS and not self._has_output:
            self._has_output = True
            self.hurry_writer.set()
        self.wake_writer.set()

    async def close(self, report: Report | None) -> None:
        """Returns once all is stored. With no report, the run is left for the caller to end."""
        self._report, self._is_ending = report, True
        self.wake_writer.set()
        await self.closed.wait()

    def next_batch(self) -> _Batch | None:
        events = [event for event in self._pending if self._report or event.kind != "finished"]
        if not (events or self._is_ending):
            return None
        columns: dict[str, Any] = {"results": json.dumps(self._known | self.progress.model_dump(mode="json"))}
        if events:
            columns["step"] = max(event.step for event in events)
        if self._report:
            columns |= Run.columns_of(self._report) | {"state": State.FINISHED, "finished_at": timezone.now()}
        return _Batch(self.run_id, [StoredEvent.of(self.run_id, event) for event in events], columns, self._is_ending)

    def forget(self, batch: _Batch) -> None:
        del self._pending[: len(batch.events)]


class EventWriter:
    def __init__(self, runner: str) -> None:
        self._runner = runner
        self._journals: dict[int, Journal] = {}
        self._wake, self._hurry = asyncio.Event(), asyncio.Event()

    def open(self, run_id: int) -> Journal:
        self._journals[run_id] = Journal(run_id, self._wake, self._hurry)
        return self._journals[run_id]

    async def write_for_ever(self) -> None:
        try:
            await self._keep_writing()
        finally:
            # A run that waited for a writer that has died would keep the runner from being restarted.
            for journal in self._journals.values():
                journal.closed.set()

    async def _keep_writing(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            self._hurry.clear()
            try:
                await self._write()
            except Error as error:
                # Nothing is dropped. A run's events are capped, so what waits here is bounded.
                logger.warning("Could not store events, and will try again: %s", error)
                self._wake.set()
                await asyncio.sleep(RETRY_S)
            with suppress(TimeoutError):
                async with asyncio.timeout(GATHER_S):
                    await self._hurry.wait()

    async def _write(self) -> None:
        for journal in list(self._journals.values()):
            if batch := journal.next_batch():
                is_stored = await in_database(self._store, batch)
                journal.forget(batch)
                if batch.events and is_stored:
                    await announce_events(batch.events, are_last="state" in batch.columns)
                if batch.is_last:
                    self._journals.pop(batch.run_id).closed.set()

    def _store(self, batch: _Batch) -> bool:
        """Returns whether the run is still this runner's. One that the sweep has ended takes no more events."""
        # A run's end changes quotas and grades, so it takes a turn among the writers.
        with transaction.atomic() if batch.is_last else out_of_turn():
            if not held_by(self._runner).filter(pk=batch.run_id).update(**batch.columns):
                return False
            # A batch comes twice if its commit was made, but the answer was lost with the connection.
            StoredEvent.objects.bulk_create(batch.events, ignore_conflicts=True)
            return True
