"""Which course a launch is for, and who may not launch for want of a seat."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef

from labapp.accounts.models import User
from labapp.courses.models import Course, Enrolment, open_courses_of
from labapp.runs.ending import cancel_runs
from labapp.runs.models import UNFINISHED, Launch, Run
from sandboxes.policy.posture import InputError

NO_SEAT = (
    "You need a seat in a course to launch here. Join one with its code, or ask your instructor to restore yours. "
    "An archived course does not count."
)


def needs_seat(user: User, *, via_proxy: bool) -> bool:
    """A launch under no course escapes every course's quota and staff, which a shared site allows administrators."""
    return (settings.LAB_IS_SHARED or via_proxy) and not user.is_staff


def course_for_launch(owner: User, asked: Course | None, *, via_proxy: bool) -> Course | None:
    """The course that pays for a launch, and whose staff see it. Raises InputError."""
    courses = open_courses_of(owner)
    if asked and asked not in courses:
        reason = f"“{asked}” is archived" if asked.archived_at else f"You no longer have a seat in “{asked}”"
        raise InputError({"launch": f"{reason}, so nothing can be launched for it."})
    if not courses and needs_seat(owner, via_proxy=via_proxy):
        raise InputError({"launch": NO_SEAT})
    return asked or usual_course(owner, courses)


def usual_course(user: User, courses: Sequence[Course]) -> Course | None:
    """Of their open courses, the one that they last launched for, so that joining another moves nothing."""
    if len(courses) < 2:
        return next(iter(courses), None)
    last_pk = user.runs.filter(course__in=courses).values_list("course", flat=True).last()
    return next((course for course in courses if course.pk == last_pk), courses[0])


def chosen_course(user: User, posted: Mapping[str, Any]) -> Course | None:
    """What a form's `course_choice` tag sent, or None if it offered no choice. Raises InputError."""
    if not (chosen := posted.get("course")):
        return None
    for seat in user.enrolments.select_related("course"):
        if str(seat.course_id) == chosen:
            return seat.course
    raise InputError({"launch": "You have no seat in the course that was chosen. Choose again."})


def close_unseated_terminals() -> None:
    """Closes the terminals of those who were dropped, and of archived courses. Each command in one is new work.

    Other runs were launched whole from a seat, and may be an answer to a lab, so they finish.
    """
    seat = Enrolment.objects.filter(
        user=OuterRef("owner"), course=OuterRef("course"), dropped_at=None, course__archived_at=None
    )
    terminals = Run.objects.filter(state__in=UNFINISHED, launch__kind=Launch.Kind.TERMINAL, course__isnull=False)
    if unseated := list(terminals.filter(~Exists(seat), cancel_requested=False).values_list("pk", flat=True)):
        cancel_runs(Run.objects.filter(pk__in=unseated))
