"""Gives an assignment the course's current version of its lab, after showing what that would do."""

import copy
import difflib
from collections.abc import Mapping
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
from labapp.coursework.assignments.rewordings import corrections_of, decisions_for
from labapp.coursework.authoring.library import find_entry, labs_of
from labapp.coursework.labs.lab import Lab, parse_lab
from labapp.coursework.labs.steps.entries import key_of
from labapp.coursework.models import Assignment, Standing


@dataclass(frozen=True)
class Change:
    seat: Enrolment
    before: float
    after: float
    given_back: list[str]  # The steps at which they could answer again.

    @property
    def difference(self) -> str:
        return f"{round(self.after - self.before, 2):+g}" if self.after != self.before else "0"


def point_changes(assignment: Assignment, source: str, corrections: Mapping[str, str]) -> list[Change]:
    """It grades each student's work as a regrade would, and rolls that back."""
    trial = copy.copy(assignment)
    trial.source, trial.corrections = source, {**assignment.corrections, **corrections}
    changes = []
    for work in trial.works.filter(seat__role=Role.STUDENT).select_related("seat__user"):
        before, outdated = work.points or 0, work.attempts.filter(standing=Standing.OUTDATED)
        with transaction.atomic():
            earlier = list(outdated.values_list("pk", flat=True))
            grading.grade_work(work, work.attempts.all())
            steps = set(outdated.exclude(pk__in=earlier).values_list("step", flat=True))
            transaction.set_rollback(True)
        if steps or before != (work.points or 0):
            titles = [step.title for step in trial.lab.steps if step.id in steps]
            changes.append(Change(work.seat, before, work.points or 0, titles))
    return sorted(changes, key=lambda each: each.after - each.before)


def step_changes(old: Lab, new: Lab) -> list[str]:
    changes = [f"“{step.title}” is removed, with its points." for step in old.steps if not new.step(step.id)]
    for step in new.steps:
        if (before := old.step(step.id)) is None:
            changes.append(f"“{step.title}” is new.")
        elif before.points != step.points:
            scaled = "Marks and overrides are" if step.kind == "explain" else "Overrides are"
            changes.append(f"“{step.title}” goes from {before.points:g} to {step.points:g} points. {scaled} scaled.")
        elif before != step:
            changes.append(f"“{step.title}” is changed.")
    return changes


@require_http_methods(["GET", "HEAD", "POST"])
def regrade(request: SignedInRequest, pk: int) -> HttpResponse:
    assignment, seat = access_assignment(request.user, pk, INSTRUCTORS)
    said = request.POST if request.method == "POST" else request.GET
    context = {"seat": seat, "tab": "course", "assignment": assignment}
    if not (entry := find_entry(seat.course, said.get("lab") or assignment.lab_name)) or not entry.is_sound:
        context |= {"is_lost": True, "labs": [entry for entry in labs_of(seat.course) if entry.is_sound]}
    name, source = (entry.name, entry.source) if entry and entry.is_sound else ("", assignment.source)
    decisions = decisions_for(assignment, parse_lab(source), said)
    corrections = corrections_of(decisions)
    digest, is_decided = key_of(source, corrections), len(corrections) == len(decisions)
    if is_decided and request.POST.get("previewed") == digest:
        grading.regrade(assignment, source, corrections)
        messages.success(request, f"“{assignment}” has the new lab, and all its work is regraded.")
        return redirect("assignment-settings", pk)
    is_refused = "previewed" in request.POST
    if source != assignment.source or decisions:
        context |= {
            "new": parse_lab(source),
            "lab_name": name,
            "digest": digest,
            "is_refused": is_refused,
            "decisions": decisions,
            "is_decided": is_decided,
            "step_changes": step_changes(assignment.lab, parse_lab(source)),
            "diff": list(difflib.unified_diff(assignment.source.splitlines(), source.splitlines(), lineterm=""))[2:],
            "changes": point_changes(assignment, source, corrections) if is_decided else [],
        }
    return render(request, "coursework/assignments/regrade.html", context, status=409 if is_refused else 200)
