"""Assigning a lab or the 45-minute class, and changing or deleting an assignment."""

from collections.abc import Iterable

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from labapp.accounts.forms import posted
from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import INSTRUCTORS, access_seat
from labapp.courses.models import STAFF, Role
from labapp.courses.moments import spoken
from labapp.coursework.access import access_assignment
from labapp.coursework.assignments import assigning
from labapp.coursework.assignments.forms import AssignmentForm
from labapp.coursework.assignments.reopening import reopened_by
from labapp.coursework.assignments.wall_clock import notes_of
from labapp.coursework.authoring.library import find_source
from labapp.coursework.labs.shipped import CLASS_EXERCISE, campaign_sources, class_script
from labapp.coursework.models import Assignment
from labapp.coursework.providers import lacking
from labapp.submissions.stale import atomic_post, guarded_form


@require_http_methods(["GET", "HEAD", "POST"])
def assign(request: SignedInRequest, pk: int, name: str) -> HttpResponse:
    seat = access_seat(request.user, pk, INSTRUCTORS)
    if (source := find_source(seat.course, name)) is None:
        raise Http404
    assignment = assigning.draft_of(seat.course, source)
    lab = assignment.lab
    form = AssignmentForm(posted(request), instance=assignment)
    if form.is_bound and _save(request, form):
        _warn_of_providers(request, [assignment])
        return redirect(seat.course)
    context = {"seat": seat, "tab": "course", "form": form, "lab": lab, "lacking": lacking(lab)}
    return render(request, "coursework/assignments/assign.html", context, status=400 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
@atomic_post
def edit(request: SignedInRequest, pk: int) -> HttpResponse:
    assignment, seat = access_assignment(request.user, pk, INSTRUCTORS)
    # A copy of its own, since a form writes even refused values into its instance.
    form, guard = guarded_form(request, lambda data: AssignmentForm(data, instance=Assignment.objects.get(pk=pk)))
    reopened = [] if guard.changes else reopened_by(form, assignment, request.POST.get("reopen", ""))
    if form.is_bound and not (guard.changes or reopened) and _save(request, form):
        return redirect("assignment-settings", pk)
    source = find_source(seat.course, assignment.lab_name)
    context = {
        "seat": seat,
        "tab": "course",
        "assignment": assignment,
        "form": form,
        "lacking": lacking(assignment.lab),
        "guard": guard,
        "reopenings": reopened,
        "has_newer_lab": source not in (None, assignment.source),
        "has_lost_lab": source is None,
    }
    status = guard.status(400 if form.errors else 200)
    return render(request, "coursework/assignments/settings.html", context, status=status)


def _save(request: SignedInRequest, form: AssignmentForm) -> bool:
    is_new = form.instance.pk is None
    if not (assignment := assigning.save_assignment(form)):
        return False
    zone = assignment.course.zone
    due = f"is due {spoken(assignment.due_at, zone)}" if assignment.due_at else "has no due date"
    done = "assigned" if is_new else "saved, and its points are up to date"
    messages.success(request, f"“{assignment}” is {done}. It opens {spoken(assignment.opens_at, zone)} and {due}.")
    for note in notes_of(form):
        messages.warning(request, note)
    return True


def _warn_of_providers(request: SignedInRequest, assignments: Iterable[Assignment]) -> None:
    for assignment in assignments:
        if reasons := lacking(assignment.lab):
            messages.warning(request, f"Students cannot do all of “{assignment}” yet. {' '.join(reasons)}")


@require_http_methods(["GET", "HEAD", "POST"])
def delete(request: SignedInRequest, pk: int) -> HttpResponse:
    """With students' work in it, the title must be typed, even if that work came after the page was opened."""
    assignment, seat = access_assignment(request.user, pk, INSTRUCTORS)
    works = assignment.works.filter(seat__role=Role.STUDENT)
    with_work = (works.filter(attempts__isnull=False) | works.filter(marks__isnull=False)).distinct().count()
    is_post, typed = request.method == "POST", request.POST.get("title", "")
    if is_post and (not with_work or typed.casefold().split() == assignment.title.casefold().split()):
        assignment.delete()
        messages.success(request, f"“{assignment}” is deleted.")
        return redirect(seat.course)
    context = {"seat": seat, "tab": "course", "assignment": assignment, "with_work": with_work}
    context |= {"typed": typed, "is_refused": is_post}
    return render(request, "coursework/assignments/delete.html", context, status=400 if is_post else 200)


@require_POST
def assign_class(request: SignedInRequest, pk: int) -> HttpResponse:
    course = access_seat(request.user, pk, INSTRUCTORS).course
    made = assigning.assign_missing(course, CLASS_EXERCISE, assigning.USUAL_ATTEMPTS)
    if len(made) == len(CLASS_EXERCISE):
        messages.success(request, "The 45-minute class is assigned, and its labs are open now.")
    else:
        messages.success(request, "The 45-minute class is assigned. Labs that the course had already keep their dates.")
    _warn_of_providers(request, made)
    return redirect(course)


@require_POST
def assign_campaign(request: SignedInRequest, pk: int) -> HttpResponse:
    course = access_seat(request.user, pk, INSTRUCTORS).course
    made = assigning.assign_missing(course, campaign_sources())
    messages.success(request, "The campaign is assigned. Its new levels are open now, with no limit on attempts.")
    _warn_of_providers(request, made)
    return redirect(course)


@require_safe
def script(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk, STAFF)
    labs = [assignment for assignment in seat.course.assignments.all() if assignment.lab.name in CLASS_EXERCISE]
    context = {"seat": seat, "tab": "course", "script": class_script(), "assignments": labs}
    return render(request, "coursework/assignments/script.html", context)
