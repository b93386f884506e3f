"""The chores, as Celery tasks, and how often each is due."""

import logging
from datetime import UTC, datetime
from typing import Any

from celery import Task
from django.db import Error, close_old_connections
from kombu.exceptions import OperationalError
from redis import RedisError

from labapp.config.celery import app
from labapp.coursework import retention
from labapp.coursework.grading import grade_finished
from labapp.coursework.models import Attempt
from labapp.lti.scores.sending import send_due
from labapp.runs.scheduling.sweep import sweep
from labapp.submissions.models import forget_old_submissions

logger = logging.getLogger(__name__)

QUEUE = "chores"
OFTEN_S, SELDOM_S = 5, 3600


class Chore(Task):  # type: ignore[misc]
    """Is tried again, after ever longer pauses, while the database or Redis is away."""

    queue = QUEUE
    autoretry_for = (Error, OperationalError, RedisError)
    retry_backoff = True
    max_retries = 5

    def before_start(self, *_: object) -> None:
        close_old_connections()

    def on_retry(self, error: Exception, *_: object) -> None:
        logger.warning("%s will be tried again: %s", self.name, error)


def _grade() -> None:
    grade_finished(Attempt.objects.all())


def _prune(after_pk: int = 0) -> None:
    """A batch at a time, so that the other chores and the site's writers get their turns."""
    if last_pk := retention.prune_batch(after_pk):
        prune_events.apply_async([last_pk], countdown=OFTEN_S)


sweep_runs = app.task(sweep, base=Chore, name="sweep_runs")
grade_attempts = app.task(_grade, base=Chore, name="grade_attempts")
send_scores = app.task(send_due, base=Chore, name="send_scores")
prune_events = app.task(_prune, base=Chore, name="prune_events")
forget_submissions = app.task(forget_old_submissions, base=Chore, name="forget_submissions")

_PERIODS_S = {
    **dict.fromkeys([sweep_runs, grade_attempts, send_scores], OFTEN_S),
    **dict.fromkeys([prune_events, forget_submissions], SELDOM_S),
}
# Each is due as soon as a worker starts. One that no worker took in time is dropped, since the next does its work.
SCHEDULE: dict[str, dict[str, Any]] = {
    chore.name: {
        "task": chore.name,
        "schedule": period_s,
        "last_run_at": datetime.fromtimestamp(0, UTC),
        "options": {"expires": max(period_s, 30)},
    }
    for chore, period_s in _PERIODS_S.items()
}
