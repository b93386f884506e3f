"""Copies a course's labs, assignments and settings, with no people and no work."""

from datetime import date, datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from labapp.accounts.forms import posted
from labapp.accounts.middleware import SignedInRequest
from labapp.accounts.models import User
from labapp.courses.access import INSTRUCTORS, access_seat
from labapp.courses.founding import found_course
from labapp.courses.limits import Limits
from labapp.courses.models import Course, courses_taught_by, lock
from labapp.coursework.assignments.forms import RULES
from labapp.coursework.assignments.wall_clock import FIRST_YEAR, LAST_YEAR, shifted
from labapp.coursework.models import Assignment

_SETTINGS = ("time_zone", *Limits.model_fields)
_KEPT = ("title", "source", "renamed_to", *RULES)


class CopyForm(forms.Form):
    title = forms.CharField(label="Title of the new course", max_length=200)
    first_day = forms.DateField(
        label="Its first assignment opens on",
        widget=forms.DateInput({"type": "date"}),
        help_text="Every date moves by the same number of days, and keeps its time on the clock.",
    )

    def __init__(self, user: User, course: Course, data: Any = None) -> None:
        super().__init__(data)
        first = course.assignments.first()
        self._user, self._first = user, first.opens_at.astimezone(course.zone).date() if first else None
        if first is None:
            del self.fields["first_day"]

    def clean_title(self) -> str:
        title: str = self.cleaned_data["title"]
        if courses_taught_by(self._user).filter(title=title).exists():
            raise forms.ValidationError("You teach a course with this title already. Add the term to it.")
        return title

    def clean_first_day(self) -> date:
        day: date = self.cleaned_data["first_day"]
        if not FIRST_YEAR <= day.year <= LAST_YEAR:
            raise forms.ValidationError(f"The year must be from {FIRST_YEAR} to {LAST_YEAR}.")
        return day

    @property
    def days(self) -> int:
        return (self.cleaned_data["first_day"] - self._first).days if self._first else 0


@transaction.atomic
def copy_course(course: Course, instructor: User, title: str, days: int) -> Course:
    new = found_course(Course(title=title, **{name: getattr(course, name) for name in _SETTINGS}), instructor)
    for lab in course.labs.all():
        new.labs.create(name=lab.name, source=lab.source)
    for scenario in course.scenarios.all():
        new.scenarios.create(name=scenario.name, source=scenario.source, is_shared=scenario.is_shared)
    for assignment in course.assignments.all():
        kept = {name: getattr(assignment, name) for name in _KEPT}
        new.assignments.create(copy_of=assignment.lineage, **kept, **_dates(assignment, days))
    return new


def _dates(assignment: Assignment, days: int) -> dict[str, datetime | None]:
    zone = assignment.course.zone
    opens_at = shifted(assignment.opens_at, days, zone, is_deadline=False)
    # A time that the clocks skip moves on, and may pass the next one.
    due_at = assignment.due_at and max(opens_at, shifted(assignment.due_at, days, zone, is_deadline=True))
    closes_at = assignment.closes_at and shifted(assignment.closes_at, days, zone, is_deadline=True)
    return {"opens_at": opens_at, "due_at": due_at, "closes_at": closes_at and max(closes_at, due_at or opens_at)}


@require_http_methods(["GET", "HEAD", "POST"])
def copy_page(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk, INSTRUCTORS)
    course, first = seat.course, seat.course.assignments.first()
    form = CopyForm(request.user, course, posted(request))
    if form.is_bound:
        with transaction.atomic():
            lock(course)
            if form.is_valid():
                new = copy_course(course, request.user, form.cleaned_data["title"], form.days)
                messages.success(request, f"This is the copy of “{course}”, with its dates moved by {form.days} days.")
                return redirect(new)
    context = {"seat": seat, "tab": "course", "form": form, "first": first}
    return render(request, "coursework/assignments/copy.html", context, status=400 if form.errors else 200)
