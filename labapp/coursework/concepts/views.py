"""The Concepts page, and its CSV."""

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import access_seat
from labapp.courses.models import STAFF
from labapp.coursework.concepts.accuracy import concept_rows
from labapp.coursework.exports.spreadsheet import Cell, csv_text

TAB = "course-concepts"
NO_SECTION = "No section"


@require_safe
@never_cache
def page(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk, STAFF)
    rows = concept_rows(seat.course)
    sections = sorted({section for row in rows for section in row.by_section})
    sections = sections if any(sections) else []
    context = {
        "seat": seat,
        "tab": TAB,
        "sections": [section or NO_SECTION for section in sections],
        "rows": [(row, [row.by_section.get(section) for section in sections]) for row in rows],
    }
    return render(request, "coursework/concepts.html", context)


@require_safe
@never_cache
def download(request: SignedInRequest, pk: int) -> HttpResponse:
    """A row for each concept in the whole course, whose section is empty, and then one for each section."""
    lines: list[list[Cell]] = [["Concept", "Section", "Right at first attempt (%)", "Answers", "Students"]]
    for row in concept_rows(access_seat(request.user, pk, STAFF).course):
        sections = [(name or NO_SECTION, accuracy) for name, accuracy in sorted(row.by_section.items())]
        for section, accuracy in [("", row.overall), *sections]:
            percent = round(accuracy.percent or 0, 1)
            lines.append([row.concept, section, percent, len(accuracy.shares), len(accuracy.seats)])
    headers = {"Content-Disposition": content_disposition_header(True, "concepts.csv")}
    return HttpResponse("\ufeff" + csv_text(lines), content_type="text/csv; charset=utf-8", headers=headers)
