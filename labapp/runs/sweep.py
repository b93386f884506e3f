"""Sees to it that no run stays queued or running for ever. It runs outside the runners, which may be dead."""

import logging
from datetime import timedelta

from django.utils import timezone

from labapp.runs import jobs, line
from labapp.runs.ending import end_runs
from labapp.runs.models import Heartbeat, Run, State
from labapp.runs.quotas.holding import release_held

logger = logging.getLogger(__name__)

# A job may be on its way to Redis, or between Redis and its claim, for this long.
IN_TRANSIT = timedelta(seconds=5)


def sweep() -> None:
    _end_expired()
    _end_stranded()
    release_held()
    _send_lost_jobs()


def _end_expired() -> None:
    expired = Run.objects.filter(state=State.RUNNING, lease_until__lt=timezone.now())
    if ended := end_runs(expired, "lab_error", "Its runner stopped answering."):
        logger.warning("Ended %d runs whose leases had expired", ended)


def _end_stranded() -> None:
    """Runs keep their place while no runner is alive, or their provider is being prepared. A build has deadlines."""
    if not Heartbeat.objects.filter(alive_until__gt=timezone.now(), preparing="").exists():
        return
    statuses = {status.name: status for status in line.provider_statuses()}
    for provider in _providers_waited_for():
        status = statuses.get(provider)
        if not (status and (status.available or status.preparing)):
            reason = f"No runner has {provider} any more. {status.reason if status else ''}".strip()
            end_runs(Run.objects.filter(state=State.QUEUED, provider=provider), "lab_error", reason)


def _send_lost_jobs() -> None:
    """Redis cannot say which jobs it lost, so all of a short queue's are sent. A run is claimed only once."""
    for provider in _providers_waited_for():
        held = jobs.waiting(provider)
        sent = Run.objects.filter(state=State.QUEUED, provider=provider, held_for="")
        due = sent.filter(sent_at__lt=timezone.now() - IN_TRANSIT)
        if held < due.count():
            runs = list(due.order_by("priority", "pk").only("provider", "priority"))
            due.update(sent_at=timezone.now())
            jobs.send(runs)
            logger.info("Sent %d jobs for %s again", len(runs), provider)


def _providers_waited_for() -> list[str]:
    return list(Run.objects.filter(state=State.QUEUED).order_by().values_list("provider", flat=True).distinct())
