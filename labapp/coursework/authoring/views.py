"""The Labs tab, and a lab's preview, notes, file and deletion."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import INSTRUCTORS, access_seat
from labapp.courses.models import STAFF, Course
from labapp.coursework.authoring.library import Entry, find_entry, labs_of
from labapp.coursework.authoring.sample import dealt
from labapp.coursework.labs.shipped import CLASS_EXERCISE, all_sources, campaign_sources, model_sources, shipped_sources
from labapp.runs.scheduling.runners import Runners
from sandboxes.authored.document import MAX_SOURCE_BYTES
from sandboxes.scenario.brief import NO_MODEL

TAB = "course-labs"


def entry_or_404(course: Course, name: str) -> Entry:
    if entry := find_entry(course, name):
        return entry
    raise Http404


@require_safe
def labs(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk, STAFF)
    entries, has_model = labs_of(seat.course), bool(Runners().model_name)
    offered = shipped_sources() | (model_sources() if has_model else {})
    context = {
        "seat": seat,
        "tab": TAB,
        "own": [entry for entry in entries if not entry.is_shipped],
        "campaign": [entry for entry in entries if entry.name in campaign_sources()],
        "shipped": [entry for entry in entries if entry.name in offered],
        "no_model": "" if has_model else NO_MODEL,
        "assigned": {
            assignment.lab_name for assignment in seat.course.assignments.only("course", "source", "renamed_to")
        },
        "class_exercise": CLASS_EXERCISE,
        "max_file_kb": MAX_SOURCE_BYTES // 1024,
    }
    return render(request, "coursework/authoring/labs.html", context)


@never_cache
@require_safe
def preview(request: SignedInRequest, pk: int, name: str, template: str) -> HttpResponse:
    seat = access_seat(request.user, pk, STAFF)
    entry = entry_or_404(seat.course, name)
    if not entry.is_sound:
        messages.error(request, f"The lab {name} needs mending in the editor before it can be shown.")
        return redirect(TAB, pk)
    context = {"seat": seat, "tab": TAB, "entry": entry} | dealt(entry.lab, request.GET.get("student", ""))
    return render(request, f"coursework/authoring/{template}.html", context)


@require_safe
def export(request: SignedInRequest, pk: int, name: str) -> HttpResponse:
    entry = entry_or_404(access_seat(request.user, pk, INSTRUCTORS).course, name)
    headers = {"Content-Disposition": content_disposition_header(True, f"{entry.name}.yaml")}
    return HttpResponse(entry.source, content_type="application/yaml; charset=utf-8", headers=headers)


@require_POST
def delete(request: SignedInRequest, pk: int, name: str) -> HttpResponse:
    course = access_seat(request.user, pk, INSTRUCTORS).course
    get_object_or_404(course.labs, name=name).delete()
    done = f"{name} is back as it shipped" if name in all_sources() else f"Deleted {name}"
    messages.success(request, f"{done}. Assignments keep the lab as it was assigned.")
    return redirect(TAB, pk)
