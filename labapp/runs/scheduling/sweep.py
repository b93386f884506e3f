"""Sees to it that no run stays queued or running for ever. It runs outside the runners, which may be dead."""

import logging
from datetime import timedelta

from django.utils import timezone

from labapp.runs.ending import end_runs
from labapp.runs.models import Heartbeat, Run, State
from labapp.runs.quotas.holding import release_held
from labapp.runs.quotas.seats import close_unseated_terminals
from labapp.runs.scheduling import jobs
from labapp.runs.scheduling.runners import Runners
from sandboxes.scenario.brief import NO_MODEL

logger = logging.getLogger(__name__)

# A job may be on its way to Redis, or between Redis and its claim, for this long.
IN_TRANSIT = timedelta(seconds=5)
# While other runners are alive, the runs that only a dead one can play wait this long for it.
RUNNER_RETURNS_IN = timedelta(minutes=15)


def sweep() -> None:
    _end_expired()
    _end_stranded()
    _end_orphans()
    close_unseated_terminals()
    release_held()
    _send_lost_jobs()


def _end_expired() -> None:
    expired = Run.objects.filter(state=State.RUNNING, lease_until__lt=timezone.now())
    end_runs(expired, "lab_error", "Its runner stopped answering.")


def _end_stranded() -> None:
    """Runs keep their place while no runner is alive, or their provider is being prepared. A build has deadlines."""
    if not Heartbeat.living().filter(preparing="").exists():
        return
    statuses = Runners().by_name
    recent = Heartbeat.objects.filter(alive_until__gt=timezone.now() - RUNNER_RETURNS_IN)
    expected = {status.name for beat in recent for status in beat.statuses if status.available or status.preparing}
    if not any(beat.model_calls for beat in recent):
        end_runs(Run.objects.filter(state=State.QUEUED, needs_model=True), "lab_error", NO_MODEL)
    for provider in _providers_waited_for():
        if provider not in expected:
            status = statuses.get(provider)
            reason = f"No runner has {provider} any more. {status.reason if status else ''}".strip()
            end_runs(Run.objects.filter(state=State.QUEUED, provider=provider), "lab_error", reason)


def _end_orphans() -> None:
    """Cancels the baseline's runs whose runner has died or lost the provider. They would hold up other runners'."""
    waiting = Run.objects.filter(owner=None, state=State.QUEUED).exclude(runner="")
    playable = {(beat.runner, each.name) for beat in Heartbeat.living() for each in beat.statuses if each.available}
    for pk, runner, provider in waiting.values_list("pk", "runner", "provider"):
        if (runner, provider) not in playable:
            end_runs(waiting.filter(pk=pk), "cancelled", "The runner that it was to measure can no longer play it.")


def _send_lost_jobs() -> None:
    """Any job makes a runner play the line, so runs are stranded only if their provider's queue is empty."""
    for provider in _providers_waited_for():
        sent = Run.objects.filter(state=State.QUEUED, provider=provider, held_for="")
        due = sent.filter(sent_at__lt=timezone.now() - IN_TRANSIT)
        if due.exists() and not jobs.waiting(provider):
            # One job is enough for the model's line: each of its runs that ends starts the next.
            runs = [*due.filter(needs_model=False).only("provider", "runner"), *due.filter(needs_model=True)[:1]]
            due.update(sent_at=timezone.now())
            jobs.send(runs)
            logger.info("Sent %d jobs for %s again", len(runs), provider)


def _providers_waited_for() -> list[str]:
    return list(Run.objects.filter(state=State.QUEUED).order_by().values_list("provider", flat=True).distinct())
