"""Counts what a course holds, and deletes it. Its people keep their accounts."""

import logging

from django.db import transaction

from labapp.accounts.models import User
from labapp.courses.models import Course, lock
from labapp.coursework.models import Attempt
from labapp.operations.erasure.erasing import StillRunningError
from labapp.runs.ending import cancel_runs
from labapp.runs.models import UNFINISHED, Launch
from labapp.submissions.models import erase_responses

logger = logging.getLogger(__name__)


def course_counts(course: Course) -> dict[str, int]:
    return {
        "Seats": course.enrolments.count(),
        "Assignments": course.assignments.count(),
        "Labs of its own": course.labs.count(),
        "Answers": Attempt.objects.filter(work__assignment__course=course).count(),
        "Runs": course.runs.count(),
    }


def erase_course(course: Course, by: User) -> None:
    """Its runs go too: left under no course, they would open to the staff of others. Raises StillRunningError."""
    cancel_runs(course.runs.all())
    with transaction.atomic():
        lock(course)
        if course.runs.filter(state__in=UNFINISHED).exists():
            raise StillRunningError
        Launch.objects.filter(pk__in=course.runs.values("launch")).delete()
        Course.objects.filter(pk=course.pk).delete()
        erase_responses()
    logger.info("User %d deleted course %d", by.pk, course.pk)
