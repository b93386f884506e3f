"""Ways into a lab from the pages of runs, whose code knows no coursework."""

from typing import Any

from django import template

from labapp.accounts.models import User
from labapp.courses.models import Role
from labapp.coursework.assignments.progress import progress_of
from labapp.coursework.models import StepLaunch, Work

register = template.Library()


@register.inclusion_tag("coursework/lab_page/way_back.html")
def way_back_to_lab(user: User, launch_pk: int) -> dict[str, Any]:
    """Its owner goes back to the step that they were on, and the course's staff to the student's work."""
    # Most launches are no lab's, so the query that says so joins nothing.
    if not (step := StepLaunch.objects.filter(launch=launch_pk).first()):
        return {}
    work = Work.objects.select_related("assignment").get(pk=step.work_id)
    seat = user.enrolments.filter(course=work.assignment.course_id, dropped_at=None).first()
    if not seat or not (seat.pk == work.seat_id or seat.is_staff):
        return {}
    return {"work": work, "is_own": seat.pk == work.seat_id}


@register.inclusion_tag("coursework/lab_page/waiting_labs.html")
def waiting_labs(user: User) -> dict[str, Any]:
    """For each of their courses, the open labs that they have not finished, with the soonest due first."""
    seats = user.enrolments.filter(role=Role.STUDENT, dropped_at=None, course__archived_at=None)
    seats = seats.select_related("course").order_by("-pk")
    waiting = [[row for row in progress_of(seat) if row.is_waiting] for seat in seats]
    return {"courses": [sorted(rows, key=lambda row: row.urgency) for rows in waiting if rows]}
