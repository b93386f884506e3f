"""The editor. Whatever goes wrong, the text comes back as it was typed."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import INSTRUCTORS, access_seat
from labapp.courses.models import Course, Enrolment
from labapp.coursework.authoring.bundling import bundled
from labapp.coursework.authoring.library import Entry, find_entry, scenario_sources
from labapp.coursework.authoring.sample import dealt
from labapp.coursework.authoring.saving import WouldOverwrite, copy_of, save_lab
from labapp.coursework.authoring.starting import STARTER, starter_for
from labapp.coursework.authoring.views import TAB, entry_or_404
from labapp.coursework.labs.lab import parse_lab
from labapp.coursework.labs.shipped import all_sources
from labapp.submissions.stale import StaleGuard, Stored, atomic_post
from sandboxes.authored.document import MAX_SOURCE_BYTES, FileError, source_text


@require_http_methods(["GET", "HEAD", "POST"])
@atomic_post
def edit(request: SignedInRequest, pk: int, name: str | None = None) -> HttpResponse:
    seat = access_seat(request.user, pk, INSTRUCTORS)
    if request.method == "POST":
        # If the lab has been deleted meanwhile, the text is saved as a new one.
        return _save(request, seat, find_entry(seat.course, name or ""), request.POST.get("source", ""))
    if name:
        entry = entry_or_404(seat.course, name)
        return _page(request, seat, entry, entry.typed)
    if copied := request.GET.get("from"):
        return _page(request, seat, None, copy_of(seat.course, entry_or_404(seat.course, copied)))
    row = seat.course.scenarios.filter(name=request.GET.get("scenario", "").replace("\0", "")).first()
    return _page(request, seat, None, starter_for(row.scenario) if row and row.scenario else STARTER)


@require_POST
def upload(request: SignedInRequest, pk: int) -> HttpResponse:
    """A browser cannot choose a file again by itself, so a faulty one comes back in the editor, to be mended."""
    seat = access_seat(request.user, pk, INSTRUCTORS)
    if not (file := request.FILES.get("file")):
        messages.error(request, "Choose a lab's YAML file to upload.")
        return redirect(TAB, pk)
    try:
        source = source_text(file.read(MAX_SOURCE_BYTES + 1))
    except FileError as error:
        messages.error(request, f"{file.name} was not uploaded: {error.found[0].reason}.")
        return redirect(TAB, pk)
    return _save(request, seat, None, source)


@require_POST
def check(request: SignedInRequest, pk: int) -> HttpResponse:
    course = access_seat(request.user, pk, INSTRUCTORS).course
    return render(request, "coursework/authoring/checked.html", _checked(course, request.POST.get("source", "")))


def _save(request: SignedInRequest, seat: Enrolment, entry: Entry | None, source: str) -> HttpResponse:
    if (guard := _guard(request, entry)).changes:
        return _page(request, seat, entry, guard.newer.get("source", source), 409)
    try:
        saved = save_lab(seat.course, source, edited=entry.name if entry else "", overwrite="overwrite" in request.POST)
    except FileError as error:
        return _page(request, seat, entry, source, 400, problems=error.found)
    except WouldOverwrite as clash:
        return _page(request, seat, entry, source, 409, clash=str(clash))
    sentences = [f"Saved {entry_or_404(seat.course, saved.name).lab.title}."]
    if saved.name in all_sources():
        sentences.append("In this course it takes the place of the shipped lab.")
    if any(assignment.lab_name == saved.name for assignment in seat.course.assignments.all()):
        if entry and entry.name != saved.name:
            sentences.append(f"The assignments of {entry.name} now belong to {saved.name}.")
        sentences.append("Its assignments keep the lab as it was assigned, until you regrade them in their settings.")
    messages.success(request, " ".join(sentences))
    return redirect("lab-preview", seat.course_id, saved.name)


def _guard(request: SignedInRequest, entry: Entry | None) -> StaleGuard:
    stored = {"source": Stored("The lab", entry.typed)} if entry else {}
    return StaleGuard(stored, request.POST, {"source": request.POST.get("source", "")})


def _page(
    request: SignedInRequest, seat: Enrolment, entry: Entry | None, source: str, status: int = 200, **shown: Any
) -> HttpResponse:
    context = {"seat": seat, "tab": TAB, "entry": entry, "source": source, "is_refused": status != 200}
    context["guard"] = _guard(request, entry)
    return render(
        request, "coursework/authoring/editor.html", context | _checked(seat.course, source) | shown, status=status
    )


def _checked(course: Course, source: str) -> dict[str, Any]:
    try:
        return dealt(parse_lab(bundled(source_text(source), scenario_sources(course))), "1")
    except FileError as error:
        return {"problems": error.found}
