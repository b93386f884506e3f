"""What staff do to a student's work. A form that is sent twice does it once."""

from django.db import transaction

from labapp.accounts.models import User
from labapp.coursework import grading
from labapp.coursework.models import Attempt, Work


@transaction.atomic
def mark(attempt: Attempt, by: User, points: float, comment: str) -> None:
    """The mark belongs to this attempt, whatever the student has answered since."""
    work = attempt.work
    grading.lock(work)
    last, out_of = attempt.marks.last(), _worth(work, attempt.step)
    if not last or (last.by_id, last.scaled_to(out_of)) != (by.pk, points):
        work.marks.create(step=attempt.step, attempt=attempt, points=points, out_of=out_of, by=by)
    if comment:
        add_comment(work, attempt.step, by, comment)
    grading.grade(attempt)
    grading.rescore(work)


@transaction.atomic
def override(work: Work, step_id: str, by: User, points: float | None, reason: str) -> None:
    """With no points, it takes the override back, if there is one."""
    grading.lock(work)
    last, out_of = work.marks.filter(step=step_id, attempt=None).last(), _worth(work, step_id)
    if points is None and (not last or last.points is None):
        return
    if not last or (last.by_id, last.points, last.out_of, last.reason) != (by.pk, points, out_of, reason):
        work.marks.create(step=step_id, points=points, out_of=out_of, reason=reason, by=by)
        grading.rescore(work)


def _worth(work: Work, step_id: str) -> float:
    return next(step.points for step in work.assignment.lab.steps if step.id == step_id)


@transaction.atomic
def add_comment(work: Work, step_id: str, by: User, text: str) -> None:
    grading.lock(work)
    last = work.comments.filter(step=step_id).last()
    if not last or (last.by_id, last.text) != (by.pk, text):
        work.comments.create(step=step_id, text=text, by=by)
