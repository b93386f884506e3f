from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import access_seat
from labapp.courses.models import STAFF, Course
from labapp.coursework.access import access_assignment
from labapp.coursework.gradebook.roll import Roll
from labapp.coursework.gradebook.sheets import assignment_sheet, course_sheet


@require_safe
def gradebook(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk, STAFF)
    roll = _roll(request, seat.course)
    sheet = course_sheet(list(seat.course.assignments.all()), roll)
    context = {"seat": seat, "tab": "gradebook", "roll": roll, "sheet": sheet}
    return render(request, "coursework/gradebook/course.html", context)


@require_safe
def assignment_grades(request: SignedInRequest, pk: int) -> HttpResponse:
    assignment, seat = access_assignment(request.user, pk, STAFF)
    roll = _roll(request, seat.course)
    sheet = assignment_sheet(assignment, roll)
    context = {"seat": seat, "tab": "gradebook", "assignment": assignment, "roll": roll, "sheet": sheet}
    return render(request, "coursework/gradebook/assignment.html", context)


def _roll(request: SignedInRequest, course: Course) -> Roll:
    return Roll.of(course, request.GET.get("section", ""), with_dropped=request.GET.get("dropped") == "shown")
