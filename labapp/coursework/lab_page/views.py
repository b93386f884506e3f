"""The Lab page, the part of it that keeps itself current, and its actions."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import dropwhile, islice
from typing import Any

from django import forms
from django.db import OperationalError, transaction
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from labapp.accounts.middleware import SignedInRequest
from labapp.coursework import attempts, grading
from labapp.coursework.access import access_assignment
from labapp.coursework.assignments.progress import progress_of
from labapp.coursework.exams.sitting import is_sealed, seconds_left
from labapp.coursework.exams.views import cover
from labapp.coursework.lab_page import answering, attacking, results
from labapp.coursework.lab_page.sheet import StepState, places_of
from labapp.coursework.labs.steps.base import BaseStep
from labapp.coursework.models import Assignment, Standing, Work
from labapp.coursework.providers import lacking
from labapp.coursework.terms import Terms
from labapp.runs.launching.floor import came_through_proxy
from labapp.runs.results import board, trials
from labapp.runs.scheduling.runners import Runners
from sandboxes.policy.posture import InputError

_RUN_ACTIONS = {"look": attempts.look, "again": attempts.run_again}


@require_safe
@never_cache
def lab(request: SignedInRequest, pk: int) -> HttpResponse:
    """At the step that they were last on. An exam that they have not started shows its cover."""
    if is_sealed(work := _own_work(request, pk)):
        return cover(request, work)
    step = work.assignment.lab.step(work.step) or work.assignment.lab.steps[0]
    return _show(request, work, step)


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def step_page(request: SignedInRequest, pk: int, step_id: str) -> HttpResponse:
    if is_sealed(work := _own_work(request, pk)):
        return redirect(work.assignment)
    if (step := work.assignment.lab.step(step_id)) is None:
        raise Http404
    if request.method == "POST":
        return _act(request, work, step_id)
    return _show(request, work, step)


@require_safe
@never_cache
def live(request: SignedInRequest, pk: int, step_id: str) -> HttpResponse:
    """A page that has a form says so, and is not sent another: something may be typed in it."""
    if is_sealed(work := _own_work(request, pk)):
        raise Http404
    context = _context(work, step_id, keeps_form="typing" in request.GET)
    return render(request, "coursework/lab_page/refresh.html", context)


def _own_work(request: SignedInRequest, pk: int) -> Work:
    work = attempts.work_of(*access_assignment(request.user, pk))
    with suppress(OperationalError):  # The sweep grades them later.
        grading.grade_finished(work.attempts.all())
    return work


def _show(request: SignedInRequest, work: Work, step: BaseStep) -> HttpResponse:
    with suppress(OperationalError):  # A lab can still be read on a full disk.
        attempts.note_activity(work, step)
    return render(request, "coursework/lab_page/page.html", _context(work, step.id))


def _act(request: SignedInRequest, work: Work, step_id: str) -> HttpResponse:
    form, problems, via_proxy = None, [], came_through_proxy(request)
    try:
        with transaction.atomic():
            grading.lock(work)
            work.assignment.refresh_from_db(fields=["source", "corrections"])  # A regrade may have held the lock.
            place = _place(places_of(work), step_id)
            is_current = request.POST.get("lab-turn", str(place.turn)) == str(place.turn)
            if action := _RUN_ACTIONS.get(request.POST.get("lab-action", "")):
                if is_current:
                    action(work, place.step, via_proxy=via_proxy)
            elif request.POST.get("lab-version", place.version) != place.version:
                form, problems = answering.form_after_change(place, request.POST), [answering.STEP_CHANGED]
            elif (form := answering.form_for(place, request.POST)).is_valid():
                answering.send(place, form, is_current=is_current, via_proxy=via_proxy)
            else:
                problems = ["Check your answer below."]
    except InputError as error:
        problems = list(error.problems.values())
    if not problems:
        return redirect(f"{place.url}#live")
    context = _context(work, step_id, form) | {"problems": problems}
    return render(request, "coursework/lab_page/page.html", context, status=400)


def _place(places: Sequence[StepState], step_id: str) -> StepState:
    if place := next((place for place in places if place.step.id == step_id), None):
        return place
    raise Http404


def _context(
    work: Work, step_id: str, refused: forms.Form | None = None, *, keeps_form: bool = False
) -> dict[str, Any]:
    places = places_of(work)
    place = _place(places, step_id)
    runs = [] if place.hides_runs else place.runs
    unfinished = [run.pk for run in runs if not run.is_finished]
    tiles = results.tiles_of(runs)
    scripted = [tile for tile in tiles if not tile.task.agent]
    comments = [] if place.held_until else list(work.comments.select_related("by"))
    return {
        "seat": work.seat,
        "tab": "course",
        "assignment": work.assignment,
        "zone": work.assignment.course.zone,
        "is_extended": place.terms != Terms.of(work.assignment, None),
        "points": sum(each.score.points for each in places if each.score),
        "clock_s": seconds_left(place.terms, place.now),
        "places": places,
        "place": place,
        "previous": places[place.number - 2] if place.number > 1 else None,
        "following": places[place.number] if place.number < len(places) else None,
        "columns": board.by_provider(scripted),
        "rates": trials.rows_of(tiles),
        "refresh_gap_ms": board.refresh_gap_ms(tiles),
        "has_many_tasks": len({tile.task.name for tile in scripted}) > 1,
        "accounts": results.accounts_of(place),
        "comments": [comment for comment in comments if comment.step in ("", step_id)],
        "commented_steps": {comment.step for comment in comments},
        "unfinished": unfinished,
        "is_live": bool(unfinished) or any(each.standing == Standing.RUNNING for each in places),
        "notices": Runners().notices if unfinished else [],
        **attacking.attack_context(place),
        "source": _place(places, place.step.looks_at) if place.step.flow == "looks" else None,
    } | ({"keeps_form": True} if keeps_form else _form_context(place, refused))


def _form_context(place: StepState, refused: forms.Form | None) -> dict[str, Any]:
    is_open = not place.refusal and not answering.awaits_runs(place)
    return {
        "next_lab": None if place.number < len(place.work.assignment.lab.steps) else _next_lab(place.work),
        "brief": place.step.brief(place.work.variant),
        "form": refused or (answering.form_for(place) if is_open else None),
        "late_percent": place.terms.penalty_percent(place.counts_from),
        "is_late": place.terms.is_late(place.counts_from),
        "lacking": [] if place.refusal or place.is_solved else lacking(place.step, with_fix=False),
    }


def _next_lab(work: Work) -> Assignment | None:
    """The first after this one that they have still to finish."""
    later = dropwhile(lambda row: row.assignment != work.assignment, progress_of(work.seat))
    return next((row.assignment for row in islice(later, 1, None) if row.is_waiting), None)
