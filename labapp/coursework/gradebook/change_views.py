"""The scores that an upgrade changed."""

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import INSTRUCTORS, access_seat
from labapp.courses.models import STAFF, Course, Role
from labapp.courses.names import name_order
from labapp.coursework.models import ScoreChange


def changes_in(course: Course) -> QuerySet[ScoreChange]:
    return ScoreChange.objects.filter(work__assignment__course=course, work__seat__role=Role.STUDENT)


@require_http_methods(["GET", "HEAD", "POST"])
def score_changes(request: SignedInRequest, pk: int) -> HttpResponse:
    """An instructor's POST takes the notice off the other pages. The list stays."""
    seat = access_seat(request.user, pk, INSTRUCTORS if request.method == "POST" else STAFF)
    if request.method == "POST":
        changes_in(seat.course).update(is_read=True)
        return redirect("gradebook", pk)
    changes = sorted(
        changes_in(seat.course).select_related("work__assignment", "work__seat__user"),
        key=lambda change: (change.work.assignment_id, change.before == change.after, name_order(change.work.seat)),
    )
    context = {
        "seat": seat,
        "tab": "gradebook",
        "changes": [(change, change.work.assignment.lab.step(change.step)) for change in changes],
        "has_unread": any(not change.is_read for change in changes),
    }
    return render(request, "coursework/gradebook/changes.html", context)
