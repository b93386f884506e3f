"""Withdraws an extension. If attempts were made that needed it, the instructor first says whether they still count."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import INSTRUCTORS
from labapp.courses.models import Enrolment
from labapp.coursework import grading
from labapp.coursework.access import access_assignment
from labapp.coursework.assignments.extensions import stored_extension
from labapp.coursework.attempt_limits import beyond_terms
from labapp.coursework.labs.steps.base import BaseStep
from labapp.coursework.models import Assignment, Attempt, Work
from labapp.coursework.terms import Terms, terms_for
from labapp.submissions.stale import StaleGuard, atomic_post


@require_POST
@atomic_post
def withdraw(request: SignedInRequest, pk: int, seat_pk: int) -> HttpResponse:
    assignment, seat = access_assignment(request.user, pk, INSTRUCTORS)
    student, choice = get_object_or_404(assignment.course.enrolments, pk=seat_pk), request.POST.get("attempts")
    extension = assignment.extensions.filter(seat=student).first()
    guard = StaleGuard(stored_extension(assignment, student, extension), request.POST)
    if extension and guard.changes:
        now = guard.changes[0].words
        messages.warning(request, f"Not withdrawn. The extension of {student} has changed meanwhile, to: {now}.")
        return redirect("extensions", pk)
    work = assignment.works.filter(seat=student).first()
    needing = _needing_extension(work) if work else []
    attempts, before = [attempt for _, attempt in needing], (work.points or 0) if work else 0
    if needing and choice not in ("keep", "set-aside"):
        context = {"seat": seat, "tab": "course", "assignment": assignment, "student": student, "needing": needing}
        with transaction.atomic():
            context |= {"guard": guard, "before": before, "if_kept": _withdraw(assignment, student, set_aside=[])}
            context["if_set_aside"] = _withdraw(assignment, student, set_aside=attempts)
            transaction.set_rollback(True)
        return render(request, "coursework/assignments/withdraw.html", context)
    after = _withdraw(assignment, student, set_aside=attempts if choice == "set-aside" else [])
    moved = f" Their points go from {before:g} to {after:g}." if after != before else ""
    messages.success(request, f"{student} has the assignment's own dates and attempts again.{moved}")
    return redirect("extensions", pk)


def _needing_extension(work: Work) -> list[tuple[BaseStep, Attempt]]:
    """The attempts that the student's terms allow, and the assignment's own would not."""
    attempts = grading.by_step(work.attempts.all())
    own, extended = Terms.of(work.assignment, None, work), terms_for(work.assignment, work.seat)
    return [
        (step, attempt)
        for step in work.assignment.lab.steps
        for attempt in beyond_terms(step, attempts[step.id], own)
        if attempt not in beyond_terms(step, attempts[step.id], extended)
    ]


@transaction.atomic
def _withdraw(assignment: Assignment, student: Enrolment, set_aside: list[Attempt]) -> float:
    """Returns the student's points without the extension."""
    assignment.extensions.filter(seat=student).delete()
    if not (work := assignment.works.filter(seat=student).first()):
        return 0
    grading.lock(work)
    work.attempts.filter(pk__in=[attempt.pk for attempt in set_aside]).update(is_set_aside=True)
    grading.rescore(work)
    return work.points or 0
