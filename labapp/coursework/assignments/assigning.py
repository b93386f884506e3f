"""Assigns labs with no dates, as the 45-minute class and the demo do."""

from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from labapp.courses.models import Course, lock
from labapp.coursework.authoring.library import find_source
from labapp.coursework.labs.lab import parse_lab
from labapp.coursework.models import Assignment


@transaction.atomic
def assign_missing(course: Course, names: Iterable[str], attempts: int | None = None) -> list[Assignment]:
    """Opens, in this order, each of these labs that the course has not assigned yet."""
    lock(course)
    assigned, now = {assignment.lab.name for assignment in course.assignments.all()}, timezone.now()
    sources = filter(None, (find_source(course, name) for name in names if name not in assigned))
    return [
        course.assignments.create(title=parse_lab(source).title, source=source, opens_at=now, attempts=attempts)
        for source in sources
    ]
