"""Starting and handing in an exam. Its clock is stored moments, so it needs no browser and no timer to end."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from labapp.accounts.models import User
from labapp.courses.models import Role
from labapp.coursework import grading
from labapp.coursework.attempts import awaits_start
from labapp.coursework.models import Work
from labapp.coursework.terms import Terms, held_until, terms_for
from labapp.runs.ending import cancel_runs
from labapp.terminals.access import own_terminals


def running_exam(user: User) -> Work | None:
    return Work.objects.filter(
        ends_at__gte=timezone.now(),
        seat__user=user,
        seat__role=Role.STUDENT,
        seat__dropped_at=None,
        seat__course__archived_at=None,
    ).first()


def is_sealed(work: Work) -> bool:
    """Whether it is an exam whose questions they may not read yet. One who missed it waits for the results."""
    if not work.assignment.exam_minutes or work.started_at:
        return False
    return bool(held_until(work.assignment, work.seat, terms_for(work.assignment, work.seat), timezone.now()))


def can_start(work: Work) -> bool:
    terms = terms_for(work.assignment, work.seat)
    return awaits_start(work.seat, terms, timezone.now()) and not work.assignment.course.archived_at


@transaction.atomic
def start(work: Work, user: User) -> None:
    """A second click leaves the clock as it is. Their terminals close, since each could try a prediction out."""
    grading.lock(work)
    if can_start(work):
        work.started_at = timezone.now()
        work.save(update_fields=["started_at"])
        grading.rescore(work)
        cancel_runs(own_terminals(user).select_related(None))


@transaction.atomic
def hand_in(work: Work) -> None:
    grading.lock(work)
    now = timezone.now()
    if Work.objects.filter(pk=work.pk, ends_at__gt=now).update(handed_in_at=now):
        grading.rescore(work)


def seconds_left(terms: Terms, now: datetime) -> float:
    """0 if no clock is running."""
    return max((terms.ends_at - now).total_seconds(), 0) if terms.ends_at else 0
