"""Ends runs from outside a runner's own play: a cancel, or a fault of the lab's."""

import json
import logging
from functools import partial

from asgiref.sync import async_to_sync
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from labapp.runs.announce import announce_cancel, announce_events
from labapp.runs.models import Run, State, StoredEvent
from sandboxes.events import Event, printable
from sandboxes.report import Outcome

logger = logging.getLogger(__name__)


@transaction.atomic
def cancel_runs(runs: QuerySet[Run]) -> None:
    """A waiting run ends now. A running one is ended by its runner, which also reads the flag at each heartbeat."""
    end_runs(runs.filter(state=State.QUEUED), "cancelled", "It was cancelled before it started.")
    running = runs.filter(state=State.RUNNING)
    running.update(cancel_requested=True)
    for runner, run_id in running.values_list("runner", "pk"):
        transaction.on_commit(partial(async_to_sync(announce_cancel), runner, run_id))


@transaction.atomic
def end_runs(runs: QuerySet[Run], outcome: Outcome, reason: str) -> int:
    """Keeps the events and verdicts so far, and adds the last event. Returns how many runs it ended."""
    unfinished = list(runs.exclude(state=State.FINISHED).select_for_update())
    for run in unfinished:
        event = StoredEvent.of(run.pk, _last_event(run, outcome, reason))
        event.save()
        run.state, run.outcome, run.finished_at = State.FINISHED, outcome, timezone.now()
        run.results = json.dumps(json.loads(run.results) | {"reason": reason})
        run.charged_cpu_s = 0  # It never started, or the lab failed it.
        run.charged_tokens = (json.loads(run.results).get("model") or {}).get("tokens", 0)
        run.save(update_fields=["state", "outcome", "finished_at", "results", "charged_cpu_s", "charged_tokens"])
        transaction.on_commit(partial(async_to_sync(announce_events), [event], are_last=True))
        if outcome == "lab_error":
            log_lab_error(run.pk, reason)
    return len(unfinished)


def log_lab_error(run_id: int, reason: str) -> None:
    logger.warning("Run %d ended as a lab error: %s", run_id, reason)


def _last_event(run: Run, outcome: Outcome, reason: str) -> Event:
    stored = run.events.last()
    before = json.loads(stored.line) if stored else {"seq": 0, "at_ms": 0}
    return Event(
        seq=before["seq"] + 1,
        at_ms=before["at_ms"],
        step=run.step,
        signal="lifecycle",
        kind="finished",
        message=printable(reason),
        data={"outcome": outcome},
    )
