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


def prune_batch(after_pk: int = 0) -> int | None:
    """Prunes the next runs that are due. Returns the last one's id if there may be more."""
    if settings.LAB_KEEP_EVENTS_DAYS is None:
        return None
    due = _due(timedelta(days=settings.LAB_KEEP_EVENTS_DAYS)).filter(pk__gt=after_pk)
    batch = list(due.order_by("pk").values_list("pk", flat=True)[:RUNS_IN_BATCH])
    for run_id in batch:
        _prune(run_id)
    if batch:
        logger.info("Pruned the events of %d runs", len(batch))
    return batch[-1] if len(batch) == RUNS_IN_BATCH else None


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
