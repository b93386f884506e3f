"""More time or more attempts, for one student, many, or a section."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from labapp.accounts.forms import posted
from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import INSTRUCTORS
from labapp.courses.models import Enrolment, lock
from labapp.courses.moments import spoken
from labapp.courses.names import by_name, name_order
from labapp.coursework import grading
from labapp.coursework.access import access_assignment
from labapp.coursework.assignments.reopening import Reopening, reopenings
from labapp.coursework.assignments.wall_clock import WallClockField, notes_of
from labapp.coursework.gradebook.roll import TermsBook
from labapp.coursework.models import Assignment, Extension
from labapp.coursework.terms import MOST_ATTEMPTS, MOST_EXAM_MINUTES, Terms
from labapp.submissions.stale import StaleGuard, Stored, atomic_post

_GRANTS = ("due_at", "closes_at", "extra_attempts", "extra_minutes")


class ExtensionForm(forms.Form):
    sections = forms.MultipleChoiceField(label="Whole sections", required=False, widget=forms.CheckboxSelectMultiple)
    seats = forms.MultipleChoiceField(label="Students", required=False, widget=forms.CheckboxSelectMultiple)
    due_at = WallClockField(label="New due date", help_text="It stays open for them at least until then.")
    closes_at = WallClockField(label="New close date")
    extra_attempts = forms.IntegerField(
        label="Extra attempts at each step",
        required=False,
        min_value=0,
        max_value=MOST_ATTEMPTS,
        help_text="On top of any that they were given before. A prediction keeps its one.",
    )
    extra_minutes = forms.IntegerField(
        label="Extra minutes on the clock",
        required=False,
        min_value=0,
        max_value=MOST_EXAM_MINUTES,
        help_text="On top of any that they were given before. Their close moves by as much.",
    )

    def __init__(self, assignment: Assignment, data: Any = None) -> None:
        super().__init__(data)
        self._assignment = assignment
        students = by_name(assignment.course.students)
        choices: dict[str, list[tuple[int | str, str]]] = {
            "seats": [(seat.pk, _label(seat)) for seat in students],
            "sections": [(name, name) for name in sorted({seat.section for seat in students} - {""})],
        }
        for name, field in self.fields.items():
            if isinstance(field, WallClockField):
                field.set_up(assignment.course.zone)
            elif isinstance(field, forms.ChoiceField):
                field.choices = choices[name]

    def clean(self) -> None:
        if self.errors:
            return
        given, is_exam = self.cleaned_data, bool(self._assignment.exam_minutes)
        if not (given["seats"] or given["sections"]):
            self.add_error("seats", "Tick at least one student or section.")
        if not any(given[name] for name in _GRANTS):
            self.add_error(None, f"Give a later date, or extra attempts{' or minutes' * is_exam}.")
        if given["extra_minutes"] and not is_exam:
            self.add_error(None, "This assignment is not an exam, so it has no clock.")
        if given["due_at"] and given["closes_at"] and given["closes_at"] < given["due_at"]:
            self.add_error("closes_at", "It cannot close before it is due.")
        if given["extra_attempts"] and not self._assignment.attempts:
            self.add_error("extra_attempts", "This assignment has no limit on attempts.")
        self._check_is_later("due_at", "due date")
        self._check_is_later("closes_at", "close date")

    def _check_is_later(self, name: str, words: str) -> None:
        own, granted = getattr(self._assignment, name), self.cleaned_data.get(name)
        if granted and not own:
            self.add_error(name, f"This assignment has no {words} to extend.")
        elif granted and granted <= own:
            self.add_error(name, f"It must be later than the assignment's own {words}.")

    @property
    def chosen(self) -> QuerySet[Enrolment]:
        ticked = Q(pk__in=self.cleaned_data["seats"]) | Q(section__in=self.cleaned_data["sections"])
        return self._assignment.course.students.filter(ticked)


def _label(seat: Enrolment) -> str:
    """With what tells two of one name apart."""
    detail = seat.login or seat.email or seat.student_id
    return f"{seat} ({detail})" if detail and detail != str(seat) else str(seat)


def _extended(assignment: Assignment, form: ExtensionForm) -> dict[int, Extension]:
    """By seat, unsaved, each extension that the form would make more generous.

    Attempts and minutes add up. Of two dates the later holds, so a section's extension never shortens a student's own.
    """
    stored, given = {each.seat_id: each for each in assignment.extensions.all()}, form.cleaned_data
    extended = {}
    for seat in form.chosen:
        extension = stored.get(seat.pk) or Extension(assignment=assignment, seat=seat)
        before = Terms.of(assignment, extension)
        for name in ("due_at", "closes_at"):
            setattr(extension, name, max(filter(None, [given[name], getattr(extension, name)]), default=None))
        extension.extra_attempts = min(extension.extra_attempts + (given["extra_attempts"] or 0), MOST_ATTEMPTS)
        extension.extra_minutes = min(extension.extra_minutes + (given["extra_minutes"] or 0), MOST_EXAM_MINUTES)
        if Terms.of(assignment, extension) != before:
            extended[seat.pk] = extension
    return extended


@transaction.atomic
def _grant(request: SignedInRequest, assignment: Assignment, form: ExtensionForm) -> list[Reopening]:
    """If it would reopen steps, and the instructor has not agreed to that, it grants nothing and returns them."""
    lock(assignment.course)
    extended, book = _extended(assignment, form), TermsBook([assignment])
    terms = {seat_pk: book.terms(assignment, seat_pk, extension) for seat_pk, extension in extended.items()}
    agreed = request.POST.get("reopen", "")
    if reopened := reopenings(assignment, lambda seat: terms.get(seat.pk) or book.terms(assignment, seat.pk), agreed):
        return reopened
    for extension in extended.values():
        extension.save()
    grading.rescore_all(assignment.works.filter(seat__in=extended))
    if count := len(extended):
        messages.success(request, f"Extended for {count} student{pluralize(count)}. Their points are up to date.")
    if count := form.chosen.count() - len(extended):
        messages.warning(request, f"Nothing changed for {count} student{pluralize(count)}, who had as much already.")
    if count := sum(each.has_closed(timezone.now()) for each in terms.values()):
        cause = "They have handed in, or need more time" if assignment.exam_minutes else "They need a later date"
        messages.warning(request, f"It is still closed for {count} of them. {cause} to answer again.")
    for note in notes_of(form):
        messages.warning(request, note)
    return []


def stored_extension(assignment: Assignment, seat: Enrolment, extension: Extension | None) -> dict[str, Stored]:
    """For the stale guard of a form that grants or withdraws it."""
    parts = []
    if extension:
        dates = {"due": extension.due_at, "closes": extension.closes_at}
        parts = [f"{word} {spoken(date, assignment.course.zone)}" for word, date in dates.items() if date]
        if extra := extension.extra_attempts:
            parts.append(f"{extra} extra attempt{pluralize(extra)}")
        if extra := extension.extra_minutes:
            parts.append(f"{extra} extra minute{pluralize(extra)}")
    return {str(seat.pk): Stored(f"The extension of {seat}", ", ".join(parts), "" if parts else "withdrawn")}


@require_http_methods(["GET", "HEAD", "POST"])
@atomic_post
def extensions(request: SignedInRequest, pk: int) -> HttpResponse:
    assignment, seat = access_assignment(request.user, pk, INSTRUCTORS)
    form, reopened = ExtensionForm(assignment, posted(request)), []
    granted = sorted(assignment.extensions.select_related("seat__user"), key=lambda each: name_order(each.seat))
    chosen = list(form.chosen.select_related("user")) if form.is_valid() else []
    stored: dict[str, Stored] = {}
    for student, extension in (dict.fromkeys(chosen) | {each.seat: each for each in granted}).items():
        stored |= stored_extension(assignment, student, extension)
    guard = StaleGuard(stored, request.POST, only=None if form.errors else {str(student.pk) for student in chosen})
    if form.is_valid() and not guard.changes and not (reopened := _grant(request, assignment, form)):
        return redirect("extensions", pk)
    context = {
        "seat": seat,
        "tab": "course",
        "assignment": assignment,
        "form": form,
        "reopenings": reopened,
        "terms": Terms.of(assignment, None),
        "guard": guard,
        "granted": [
            (each, Terms.of(assignment, each), StaleGuard(stored_extension(assignment, each.seat, each)))
            for each in granted
        ],
    }
    status = guard.status(400 if form.errors else 200)
    return render(request, "coursework/assignments/extensions.html", context, status=status)
