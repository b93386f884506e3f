"""Who may open a course's pages."""

from collections.abc import Collection

from django.shortcuts import get_object_or_404

from labapp.accounts.models import User
from labapp.courses.models import Enrolment, Role, courses_taught_by

MEMBERS = tuple(Role)
INSTRUCTORS = (Role.INSTRUCTOR,)


def access_seat(user: User, course_pk: int, roles: Collection[str] = MEMBERS) -> Enrolment:
    """The user's own seat, with its course. Raises Http404 alike for no such course, no seat and too low a role."""
    seats = Enrolment.objects.filter(user=user, role__in=roles, dropped_at=None)
    return get_object_or_404(seats.select_related("course", "user"), course=course_pk)


def access_person(user: User, course_pk: int, seat_pk: int) -> tuple[Enrolment, Enrolment]:
    """An instructor's own seat, and any other in the same course."""
    seat = access_seat(user, course_pk, INSTRUCTORS)
    return seat, get_object_or_404(seat.course.enrolments.select_related("user"), pk=seat_pk)


def may_create_courses(user: User) -> bool:
    return user.is_staff or courses_taught_by(user).exists()
