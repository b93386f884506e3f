import hashlib
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils import timezone
from django.views.decorators.http import require_safe

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.models import STAFF
from labapp.coursework.access import access_assignment
from labapp.coursework.attempts import AWAY_MINUTES
from labapp.coursework.class_view import positions, tallies
from labapp.coursework.gradebook.roll import Roll
from labapp.coursework.models import Assignment
from labapp.runs.scheduling.runners import Runners

_TEMPLATES = "coursework/class_view"


@require_safe
def class_view(request: SignedInRequest, pk: int) -> HttpResponse:
    assignment, seat = access_assignment(request.user, pk, STAFF)
    roll = Roll.of(seat.course, request.GET.get("section", ""))
    everyone = positions.places_of(assignment, roll, timezone.now())
    stuck = [place for place in everyone if place.status == positions.Status.STUCK]
    named = {"seat": seat, "tab": "course", "roll": roll, "places": everyone, "stuck": stuck}
    return _live(request, "page.html", "board.html", _nameless(assignment, roll, everyone) | named)


@require_safe
def projector(request: SignedInRequest, pk: int) -> HttpResponse:
    assignment, seat = access_assignment(request.user, pk, STAFF)
    roll = Roll.of(seat.course, request.GET.get("section", ""))
    context = _nameless(assignment, roll, positions.places_of(assignment, roll, timezone.now()))
    return _live(request, "projector.html", "projector_board.html", context | {"revealed": request.GET.get("reveal")})


def _nameless(assignment: Assignment, roll: Roll, everyone: list[positions.Position]) -> dict[str, Any]:
    return {
        "assignment": assignment,
        "section": roll.section,
        "student_count": len(everyone),
        "statuses": tallies.status_counts(everyone),
        "steps": tallies.step_tallies(assignment, everyone),
        "predictions": tallies.predictions_of(assignment, roll),
        "notices": Runners().notices,
        "stuck_attempts": positions.STUCK_ATTEMPTS,
        "stuck_minutes": positions.STUCK_MINUTES,
        "away_minutes": AWAY_MINUTES,
    }


def _live(request: SignedInRequest, page: str, board: str, context: dict[str, Any]) -> HttpResponse:
    """A poll that would draw the same board again draws nothing."""
    html = render_to_string(f"{_TEMPLATES}/{board}", context)
    stamp = hashlib.sha256(html.encode()).hexdigest()[:12]
    if request.htmx and request.GET.get("seen") == stamp:
        return HttpResponse(status=204)
    template = "live.html" if request.htmx else page
    return render(request, f"{_TEMPLATES}/{template}", context | {"board": html, "stamp": stamp})
