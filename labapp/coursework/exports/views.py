from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.text import get_text_list, slugify
from django.views.decorators.http import require_http_methods

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import access_seat
from labapp.courses.models import STAFF, Enrolment
from labapp.courses.names import by_name
from labapp.coursework.exports.columns import ColumnsForm
from labapp.coursework.exports.forms import ChoiceForm
from labapp.coursework.exports.grades import Grades
from labapp.coursework.exports.plain import plain_csv
from labapp.coursework.exports.shapes import SHAPES, Shape


@require_http_methods(["GET", "HEAD", "POST"])
def export(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk, STAFF)
    data = (request.POST if request.method == "POST" else request.GET).dict()
    choice = ChoiceForm(seat.course, data)
    context: dict[str, Any] = {"seat": seat, "tab": "gradebook", "choice": choice}
    if choice.is_valid():
        grades = Grades(seat.course, choice.chosen, choice.cleaned_data["section"])
        shape = SHAPES.get(choice.cleaned_data["system"])
        columns = ColumnsForm(shape, seat.course, grades, data) if shape else None
        if "download" in request.POST and (columns is None or columns.is_valid()):
            return _download(seat, choice, grades, columns)
        context |= {"grades": grades, "shape": shape, "columns": columns}
        context |= _missing_ids(shape, grades.seats) if shape else {}
    return render(request, "coursework/exports/page.html", context)


def _missing_ids(shape: Shape, seats: list[Enrolment]) -> dict[str, Any]:
    left_out = shape.left_out(seats)
    return {
        "needs": get_text_list([shape.keys[key] for key in shape.keys_for(seats)]),
        "left_out": left_out,
        "by_name": by_name(set(shape.without_id(seats)) - set(left_out)),
    }


def _download(seat: Enrolment, choice: ChoiceForm, grades: Grades, columns: ColumnsForm | None) -> HttpResponse:
    chosen = choice.cleaned_data
    if columns and seat.is_instructor:
        columns.remember()
    text = columns.shape.csv(grades, columns.targets()) if columns else plain_csv(grades, bool(chosen["assignment"]))
    parts = [seat.course.title, grades.assignments[0].title if chosen["assignment"] else "", chosen["section"]]
    name = slugify(" ".join(["grades", *(part[:40] for part in parts), columns.shape.name if columns else ""]))
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"', "Cache-Control": "no-store"}
    return HttpResponse(text, content_type="text/csv; charset=utf-8", headers=headers)
