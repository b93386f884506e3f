"""A course's home."""

from typing import Any

from django.db.models import Count, Sum
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import access_seat
from labapp.courses.models import Enrolment
from labapp.coursework.assignments.progress import Progress, progress_of
from labapp.coursework.labs.shipped import CLASS_EXERCISE, campaign_sources
from labapp.coursework.models import Work


@require_safe
@never_cache
def home(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk)
    rows = progress_of(seat)
    context = {"seat": seat, "course": seat.course, "tab": "course"}
    if seat.is_staff:
        return render(request, "coursework/assignments/staff_home.html", context | _for_staff(seat, rows))
    return render(request, "coursework/assignments/student_home.html", context | _for_student(rows))


def _for_student(rows: list[Progress]) -> dict[str, Any]:
    return {
        "rows": sorted(rows, key=lambda row: row.phase == "closed"),
        "next": min((row for row in rows if row.is_waiting), key=lambda row: row.urgency, default=None),
        "points": sum(row.points for row in rows),
        "possible": sum(row.assignment.lab.points for row in rows if not row.held_until),
    }


def _for_staff(seat: Enrolment, rows: list[Progress]) -> dict[str, Any]:
    works = Work.objects.filter(seat__in=seat.course.students).values("assignment")
    tallies = {row["assignment"]: row for row in works.annotate(started=Count("pk"), to_mark=Sum("unmarked"))}
    return {
        "rows": [(row, tallies.get(row.assignment.pk)) for row in rows],
        "students": seat.course.students.count(),
        "has_campaign": {row.assignment.lab.name for row in rows}.issuperset(campaign_sources()),
        "has_class_exercise": {row.assignment.lab.name for row in rows}.issuperset(CLASS_EXERCISE),
    }
