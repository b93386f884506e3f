"""Gives an assignment the course's current version of its lab, after showing what that would do."""

import copy
import difflib
import hashlib
from dataclasses import dataclass

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import INSTRUCTORS
from labapp.courses.models import Enrolment, Role
from labapp.coursework import grading
from labapp.coursework.access import access_assignment
from labapp.coursework.authoring.library import find_source
from labapp.coursework.labs.lab import Lab, parse_lab
from labapp.coursework.models import Assignment


@dataclass(frozen=True)
class Change:
    seat: Enrolment
    before: float
    after: float

    @property
    def difference(self) -> str:
        return f"{round(self.after - self.before, 2):+g}"


def point_changes(assignment: Assignment, source: str) -> list[Change]:
    """It grades each student's work as a regrade would, and rolls that back."""
    trial = copy.copy(assignment)
    trial.source = source
    changes = []
    for work in trial.works.filter(seat__role=Role.STUDENT).select_related("seat__user"):
        before = work.points or 0
        with transaction.atomic():
            grading.grade_work(work, work.attempts.all())
            transaction.set_rollback(True)
        changes.append(Change(work.seat, before, work.points or 0))
    return sorted((each for each in changes if each.after != each.before), key=lambda each: each.after - each.before)


def step_changes(old: Lab, new: Lab) -> list[str]:
    changes = [f"“{step.title}” is removed, with its points." for step in old.steps if not new.step(step.id)]
    for step in new.steps:
        if (before := old.step(step.id)) is None:
            changes.append(f"“{step.title}” is new.")
        elif before.points != step.points:
            marks = " Marks already given are not scaled, so check them." if step.kind == "explain" else ""
            changes.append(f"“{step.title}” goes from {before.points:g} to {step.points:g} points.{marks}")
        elif before != step:
            changes.append(f"“{step.title}” is changed.")
    return changes


@require_http_methods(["GET", "HEAD", "POST"])
def regrade(request: SignedInRequest, pk: int) -> HttpResponse:
    assignment, seat = access_assignment(request.user, pk, INSTRUCTORS)
    source = find_source(seat.course, assignment.lab.name) or assignment.source
    digest, is_post = hashlib.sha256(source.encode()).hexdigest(), request.method == "POST"
    if is_post and request.POST.get("previewed") == digest:
        grading.regrade(assignment, source)
        messages.success(request, f"“{assignment}” has the new lab, and all its work is regraded.")
        return redirect("assignment-settings", pk)
    context = {"seat": seat, "tab": "course", "assignment": assignment, "digest": digest, "is_refused": is_post}
    if source != assignment.source:
        context |= {
            "new": parse_lab(source),
            "step_changes": step_changes(assignment.lab, parse_lab(source)),
            "diff": list(difflib.unified_diff(assignment.source.splitlines(), source.splitlines(), lineterm=""))[2:],
            "changes": point_changes(assignment, source),
        }
    return render(request, "coursework/assignments/regrade.html", context, status=409 if is_post else 200)
