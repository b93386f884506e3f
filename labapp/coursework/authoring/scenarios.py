"""The Scenarios tab, and a scenario's editor. Whatever goes wrong, the text comes back as it was typed."""

from pathlib import Path
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import INSTRUCTORS, access_seat
from labapp.courses.models import STAFF, Enrolment
from labapp.coursework.authoring.scenario_saving import delete_scenario, labs_using, save_scenario
from labapp.scenarios.models import CourseScenario
from labapp.submissions.stale import StaleGuard, Stored, atomic_post
from sandboxes.authored.document import MAX_SOURCE_BYTES, FileError, source_text
from sandboxes.authored.scenario_file import read_scenario
from sandboxes.policy.posture import InputError

TAB = "course-scenarios"
STARTER = Path(__file__).with_name("starter-scenario.yaml").read_text("utf-8")


@require_safe
def scenarios(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk, STAFF)
    rows = [(row, labs_using(seat.course, row.name)) for row in seat.course.scenarios.all()]
    context = {"seat": seat, "tab": TAB, "rows": rows, "max_file_kb": MAX_SOURCE_BYTES // 1024}
    return render(request, "coursework/authoring/scenarios.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@atomic_post
def edit(request: SignedInRequest, pk: int, name: str | None = None) -> HttpResponse:
    seat = access_seat(request.user, pk, INSTRUCTORS)
    if request.method == "POST":
        # If it has been deleted meanwhile, the text is saved as a new one.
        return _save(request, seat, seat.course.scenarios.filter(name=name).first(), request.POST.get("source", ""))
    row = get_object_or_404(seat.course.scenarios, name=name) if name else None
    return _page(request, seat, row, row.source if row else STARTER)


@require_POST
@atomic_post
def upload(request: SignedInRequest, pk: int) -> HttpResponse:
    """A browser cannot choose a file again by itself, so a faulty one comes back in the editor, to be mended."""
    seat = access_seat(request.user, pk, INSTRUCTORS)
    file = request.FILES.get("file")
    try:
        if file:
            return _save(request, seat, None, source_text(file.read(MAX_SOURCE_BYTES + 1)))
        messages.error(request, "Choose a scenario's YAML file to upload.")
    except FileError as error:
        messages.error(request, f"{file} was not uploaded: {error.found[0].reason}.")
    return redirect(TAB, pk)


@require_POST
def check(request: SignedInRequest, pk: int) -> HttpResponse:
    access_seat(request.user, pk, INSTRUCTORS)
    return render(request, "coursework/authoring/scenario_checked.html", _checked(request.POST.get("source", "")))


@require_safe
def export(request: SignedInRequest, pk: int, name: str) -> HttpResponse:
    row = get_object_or_404(access_seat(request.user, pk, INSTRUCTORS).course.scenarios, name=name)
    headers = {"Content-Disposition": content_disposition_header(True, f"{row.name}.yaml")}
    return HttpResponse(row.source, content_type="application/yaml; charset=utf-8", headers=headers)


@require_POST
def share(request: SignedInRequest, pk: int, name: str) -> HttpResponse:
    row = get_object_or_404(access_seat(request.user, pk, INSTRUCTORS).course.scenarios, name=name)
    row.is_shared = "shared" in request.POST
    row.save(update_fields=["is_shared"])
    seen_by = "your students, who can read its steps" if row.is_shared else "staff alone"
    messages.success(request, f"{name} is now on the Launch page of {seen_by}.")
    return redirect(TAB, pk)


@require_POST
@atomic_post
def delete(request: SignedInRequest, pk: int, name: str) -> HttpResponse:
    course = access_seat(request.user, pk, INSTRUCTORS).course
    try:
        delete_scenario(get_object_or_404(course.scenarios, name=name))
    except InputError as error:
        messages.error(request, error.problems["name"])
    else:
        messages.success(request, f"Deleted {name}. Runs and assignments keep their own copies.")
    return redirect(TAB, pk)


def _save(request: SignedInRequest, seat: Enrolment, row: CourseScenario | None, typed: str) -> HttpResponse:
    if (guard := _guard(request, row)).changes:
        return _page(request, seat, row, guard.newer.get("source", typed), 409)
    try:
        row = save_scenario(seat.course, typed, row)
    except FileError as error:
        return _page(request, seat, row, typed, 400, problems=error.found)
    later = " Assignments keep it as it was assigned, until you regrade them." * bool(labs_using(seat.course, row.name))
    messages.success(request, f"Saved {read_scenario(row.source).title}.{later}")
    return redirect(TAB, seat.course_id)


def _guard(request: SignedInRequest, row: CourseScenario | None) -> StaleGuard:
    stored = {"source": Stored("The scenario", row.source)} if row else {}
    return StaleGuard(stored, request.POST, {"source": request.POST.get("source", "")})


def _page(
    request: SignedInRequest, seat: Enrolment, row: CourseScenario | None, source: str, status: int = 200, **shown: Any
) -> HttpResponse:
    context = {"seat": seat, "tab": TAB, "row": row, "source": source, "is_refused": status != 200}
    context |= {"guard": _guard(request, row), **_checked(source), **shown}
    return render(request, "coursework/authoring/scenario_editor.html", context, status=status)


def _checked(source: str) -> dict[str, Any]:
    try:
        return {"scenario": read_scenario(source_text(source))}
    except FileError as error:
        return {"problems": error.found}
