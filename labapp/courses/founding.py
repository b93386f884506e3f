"""Starts a course."""

from django.db import transaction
from django.utils import timezone

from labapp.accounts.models import User
from labapp.courses.joining.codes import rotate_code
from labapp.courses.models import Course, Role


@transaction.atomic
def found_course(course: Course, instructor: User) -> Course:
    """Saves a new course, with its first instructor and a join code."""
    course.save()
    course.enrolments.create(user=instructor, role=Role.INSTRUCTOR, claimed_at=timezone.now())
    rotate_code(course)
    return course
