"""A run that a quota holds back has no job, so it takes no slot and spins no queue. This gives it one again."""

from collections import Counter

from django.db.models import QuerySet
from django.utils import timezone

from labapp.courses.limits import default_limits
from labapp.courses.models import Course
from labapp.runs.models import UNFINISHED, Run, State
from labapp.runs.scheduling import jobs


def _held() -> QuerySet[Run]:
    return Run.objects.filter(state=State.QUEUED).exclude(held_for="")


def release_held() -> None:
    """Called when a run ends, and by the sweep. The claim decides again, so one that is let go early does no harm."""
    if _held().exists() and (due := [run for run in _within_limits() if run.state == State.QUEUED and run.held_for]):
        _held().filter(pk__in=[run.pk for run in due]).update(held_for="", sent_at=timezone.now())
        jobs.send(due)


def _within_limits() -> list[Run]:
    """The runs that would be open if there were slots for all: the open ones, and then the line in its order."""
    unfinished = Run.objects.filter(state__in=UNFINISHED).exclude(owner=None)
    runs = list(unfinished.only("owner", "course", "provider", "priority", "state", "held_for", "runner"))
    limits = {course.pk: course.limits for course in Course.objects.filter(pk__in={run.course_id for run in runs})}
    defaults, fitting = default_limits(), []
    by_seat: Counter[tuple[int | None, int | None]] = Counter()
    by_course: Counter[int | None] = Counter()
    for run in sorted(runs, key=lambda run: (run.state == State.QUEUED, run.priority, run.pk)):
        limit = limits.get(run.course_id or 0, defaults)
        seat = run.owner_id, run.course_id
        course_is_full = run.course_id and by_course[run.course_id] >= limit.course_sandboxes
        if run.state == State.RUNNING or not (course_is_full or by_seat[seat] >= limit.student_sandboxes):
            by_seat[seat] += 1
            by_course[run.course_id] += 1
            fitting.append(run)
    return fitting
