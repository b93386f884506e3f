"""An exam's cover, its start, its clock, and handing it in."""

from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from labapp.accounts.middleware import SignedInRequest
from labapp.coursework.access import access_assignment
from labapp.coursework.attempts import work_of
from labapp.coursework.exams import sitting
from labapp.coursework.models import Work
from labapp.coursework.providers import lacking
from labapp.coursework.terms import Terms, results_at, terms_for


def cover(request: SignedInRequest, work: Work) -> HttpResponse:
    assignment, now = work.assignment, timezone.now()
    terms = terms_for(assignment, work.seat)
    until_close_min = int((terms.closes_at - now).total_seconds() // 60) if terms.closes_at else 0
    context = {
        "seat": work.seat,
        "tab": "course",
        "assignment": assignment,
        "zone": assignment.course.zone,
        "terms": terms,
        "is_extended": terms != Terms.of(assignment, None),
        "can_start": sitting.can_start(work),
        "minutes": min(terms.exam_minutes or 0, until_close_min),
        "results_at": results_at(assignment, terms),
        "lacking": lacking(assignment.lab, with_fix=False),
    }
    return render(request, "coursework/exams/cover.html", context)


@require_POST
def start(request: SignedInRequest, pk: int) -> HttpResponse:
    work = work_of(*access_assignment(request.user, pk))
    sitting.start(work, request.user)
    return redirect(work.assignment)


@require_safe
@never_cache
def clock(request: SignedInRequest, pk: int) -> HttpResponse:
    terms = terms_for(*access_assignment(request.user, pk))
    return JsonResponse({"left_s": sitting.seconds_left(terms, timezone.now())})


@require_POST
def hand_in(request: SignedInRequest, pk: int) -> HttpResponse:
    work = work_of(*access_assignment(request.user, pk))
    sitting.hand_in(work)
    return redirect(work.assignment)
