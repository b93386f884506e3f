"""Ways into a lab from the pages of runs, whose code knows no coursework."""

from typing import Any

from django import template

from labapp.accounts.models import User
from labapp.courses.models import Role
from labapp.coursework.assignments.progress import progress_of
from labapp.coursework.models import StepLaunch

register = template.Library()


@register.inclusion_tag("coursework/lab_page/way_back.html")
def way_back_to_lab(user: User, launch_pk: int) -> dict[str, Any]:
    """Its owner goes back to the step that they were on, and the course's staff to the student's work."""
    made = StepLaunch.objects.filter(launch=launch_pk).select_related("work__assignment", "work__seat").first()
    seat = made and user.enrolments.filter(course=made.work.assignment.course_id, dropped_at=None).first()
    if not made or not seat or not (seat == made.work.seat or seat.is_staff):
        return {}
    return {"work": made.work, "is_own": seat == made.work.seat}


@register.inclusion_tag("coursework/lab_page/waiting_labs.html")
def waiting_labs(user: User) -> dict[str, Any]:
    """For each of their courses, the open labs that they have not finished, with the soonest due first."""
    seats = user.enrolments.filter(role=Role.STUDENT, dropped_at=None).select_related("course").order_by("-pk")
    waiting = [[row for row in progress_of(seat) if row.is_waiting] for seat in seats]
    return {"courses": [sorted(rows, key=lambda row: row.urgency) for rows in waiting if rows]}
