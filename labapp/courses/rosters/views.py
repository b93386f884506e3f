from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import INSTRUCTORS, access_seat
from labapp.courses.models import Enrolment
from labapp.courses.rosters.changes import Changes, compare, seats_of
from labapp.courses.rosters.forms import ColumnsForm, RosterForm
from labapp.courses.rosters.importing import (
    Choices,
    StalePreviewError,
    apply_roster,
    discard_draft,
    draft_of,
    keep_draft,
)
from labapp.courses.rosters.reading import read_again
from labapp.courses.rosters.roster import MAX_MB, MAX_ROWS, Roster, RosterError, Table
from labapp.courses.rosters.systems import SYSTEMS

SHOWN_ROWS = 450  # Two lists of them can be ticked, and Django takes 1,000 fields.


@require_http_methods(["GET", "HEAD", "POST"])
def roster(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk, INSTRUCTORS)
    if "fingerprint" in request.POST:
        return _decide(request, seat)
    form = RosterForm(request.POST, request.FILES) if request.method == "POST" else RosterForm()
    if form.is_valid():
        keep_draft(seat, form.cleaned_data["roster"])
        return preview(request, seat, form.cleaned_data["roster"])
    context = {"seat": seat, "tab": "course-people", "form": form, "max_mb": MAX_MB, "max_rows": MAX_ROWS}
    return render(request, "courses/rosters/upload.html", context)


def _decide(request: SignedInRequest, seat: Enrolment) -> HttpResponse:
    if "cancel" in request.POST:
        discard_draft(seat)
        return redirect("course-roster", seat.course_id)
    if (draft := draft_of(seat)) is None:
        messages.warning(request, "That preview was already confirmed or cancelled. Nothing more was changed.")
        return redirect("course-people", seat.course_id)
    if "source" in request.POST and draft.table:
        columns = ColumnsForm(draft.table, draft.system, request.POST)
        if request.POST["source"] != columns.source or not columns.is_valid():
            return preview(request, seat, draft, is_stale=True)
        # Also on Confirm, which must not import a reading that nobody has seen.
        if columns.chosen.columns != draft.table.columns:
            return _preview_again(request, seat, draft, columns.chosen)
    if "reread" in request.POST or not draft.students:
        return preview(request, seat, draft)
    choices = Choices(
        drop_absent="drop" in request.POST,
        drop_joined=request.POST.getlist("drop-joined"),
        undo_all="undo-all" in request.POST,
        undo=request.POST.getlist("undo"),
    )
    try:
        done = apply_roster(seat.course, draft, request.POST["fingerprint"], choices)
    except StalePreviewError:
        return preview(request, seat, draft, is_stale=True)
    discard_draft(seat)
    messages.success(request, _summary(done))
    return redirect("course-people", seat.course_id)


def _preview_again(request: SignedInRequest, seat: Enrolment, draft: Roster, table: Table) -> HttpResponse:
    try:
        draft = read_again(draft, table)
    except RosterError as error:
        messages.error(request, f"The columns stay as they were. {error}")
    keep_draft(seat, draft)
    return preview(request, seat, draft)


def preview(request: SignedInRequest, seat: Enrolment, draft: Roster, is_stale: bool = False) -> HttpResponse:
    context = {
        "seat": seat,
        "tab": "course-people",
        "roster": draft,
        "system": SYSTEMS.get(draft.system),
        "changes": compare(draft, list(seats_of(seat.course))),
        "columns": ColumnsForm(draft.table, draft.system) if draft.table else None,
        "is_stale": is_stale,
        "shown": SHOWN_ROWS,
    }
    return render(request, "courses/rosters/preview.html", context)


def _summary(done: Changes) -> str:
    counts = {"added": len(done.added), "changed": len(done.changed), "dropped": len(done.absent)}
    summary = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count) or "no student changed"
    if done.conflicts:
        summary += ". What you had set by hand stays"
    needs_links = any(not student.lti_subject for student in done.added)
    return f"Roster imported: {summary}." + " Next, give the new students their sign-in links." * needs_links
