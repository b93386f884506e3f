"""Prunes old runs' events. Verdicts, measurements and output are in the run's own row, and stay."""

import json
import logging
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from labapp.runs.models import Run, State, StoredEvent
from sandboxes.events import Event

logger = logging.getLogger(__name__)

RUNS_IN_BATCH = 25
REST = timedelta(hours=1)


class Pruner:
    """Walks through the runs a batch at a time, and rests before it starts again."""

    def __init__(self) -> None:
        self._after_pk = 0
        self._resting_until = timezone.now()

    def prune_batch(self) -> None:
        if settings.LAB_KEEP_EVENTS_DAYS is None or timezone.now() < self._resting_until:
            return
        due = _due(timedelta(days=settings.LAB_KEEP_EVENTS_DAYS)).filter(pk__gt=self._after_pk)
        batch = list(due.order_by("pk").values_list("pk", flat=True)[:RUNS_IN_BATCH])
        for run_id in batch:
            _prune(run_id)
            self._after_pk = run_id
        if batch:
            logger.info("Pruned the events of %d runs", len(batch))
        if len(batch) < RUNS_IN_BATCH:
            self._after_pk, self._resting_until = 0, timezone.now() + REST


def _due(age: timedelta) -> QuerySet[Run]:
    """A lab's runs are spared, since grading reads their events. Under three events, there is nothing to gain."""
    old = Run.objects.filter(state=State.FINISHED, finished_at__lt=timezone.now() - age)
    events = StoredEvent.objects.filter(run=OuterRef("pk"))
    return old.filter(Exists(events.filter(seq=1)), Exists(events.filter(seq=3)), launch__step_launch=None)


@transaction.atomic
def _prune(run_id: int) -> None:
    """The last event stays, and a notice takes the number before it. So a reader at any cursor is told what it lost."""
    events = StoredEvent.objects.filter(run=run_id)
    if not (last := events.last()):
        return
    count, finished = last.seq - 1, json.loads(last.line)
    notice = Event(
        seq=count,
        at_ms=finished["at_ms"],
        step=finished["step"],
        signal="lifecycle",
        kind="pruned",
        message=f"{count:,} events were pruned on {timezone.now():%Y-%m-%d}, because of the run's age.",
        data={"count": count},
    )
    events.filter(seq__lt=count).delete()
    events.filter(seq=count).update(line=StoredEvent.of(run_id, notice).line)
