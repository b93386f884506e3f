"""Stores assignments: one from its form, or several with no dates, as the 45-minute class and the demo do."""

from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from labapp.courses.models import Course, lock
from labapp.coursework import grading
from labapp.coursework.assignments.forms import AssignmentForm
from labapp.coursework.authoring.library import find_source
from labapp.coursework.labs.lab import parse_lab
from labapp.coursework.models import Assignment

USUAL_ATTEMPTS = 3


def draft_of(course: Course, source: str) -> Assignment:
    """Not yet saved, and with the usual settings."""
    return Assignment(course=course, source=source, title=parse_lab(source).title, attempts=USUAL_ATTEMPTS)


@transaction.atomic
def save_assignment(form: AssignmentForm) -> Assignment | None:
    """Brings everyone's points up to date. None if the form is refused."""
    lock(form.instance.course)
    if not form.is_valid():
        return None
    assignment: Assignment = form.save(commit=False)
    assignment.save(update_fields=list(form.fields) if assignment.pk else None)  # It must not undo a regrade.
    grading.rescore_all(assignment.works.all())
    return assignment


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
