"""The page on which an instructor says which roster entry each person who joined by code is."""

from collections import Counter

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_http_methods

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import INSTRUCTORS, access_seat
from labapp.courses.matching import match, suggestions
from labapp.courses.models import Enrolment, SeatError
from labapp.courses.names import by_name
from labapp.courses.people.views import tab_of

ROWS_PER_PAGE = 50  # Each row lists the whole roster.


@require_http_methods(["GET", "HEAD", "POST"])
def matches(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk, INSTRUCTORS)
    students = by_name(seat.course.students)
    joined = [student for student in students if student.is_unmatched]
    waiting = {str(student.pk): student for student in students if not student.user_id}
    chosen = {student: str(other.pk) for student, other in suggestions(joined, list(waiting.values())).items()}
    joined.sort(key=lambda student: student not in chosen)
    problem = ""
    if request.method == "POST":
        chosen = {student: key for student in joined if (key := request.POST.get(f"seat-{student.pk}"))}
        try:
            _match_all(chosen, waiting)
        except SeatError as error:
            problem = str(error)
        else:
            messages.success(request, f"{len(chosen)} student{pluralize(len(chosen), ' is,s are')} matched.")
            return redirect("course-people", pk)
    rows = [(student, chosen.get(student, "")) for student in joined] if waiting else []
    page = Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    context = {"page": page, "entries": [(key, _label(other)) for key, other in waiting.items()], "problem": problem}
    return render(request, "courses/people/matches.html", tab_of(seat) | context, status=400 if problem else 200)


def _label(seat: Enrolment) -> str:
    return " · ".join(filter(None, [seat.name, seat.login or seat.email or seat.student_id, seat.section]))


@transaction.atomic
def _match_all(chosen: dict[Enrolment, str], waiting: dict[str, Enrolment]) -> None:
    times_chosen = Counter(chosen.values())
    for student, key in chosen.items():
        if key not in waiting:
            raise SeatError(f"The entry chosen for {student} is no longer waiting.")
        if times_chosen[key] > 1:
            raise SeatError(f"{waiting[key]} is chosen for more than one account.")
        match(student, waiting[key])
