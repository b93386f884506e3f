from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from labapp.accounts.forms import posted
from labapp.accounts.middleware import SignedInRequest
from labapp.accounts.models import User
from labapp.courses.access import INSTRUCTORS, access_seat
from labapp.courses.models import Enrolment, courses_taught_by
from labapp.operations.access import check_is_administrator
from labapp.operations.erasure.course import course_counts, erase_course
from labapp.operations.erasure.erasing import StillRunningError, counts, erase
from labapp.operations.erasure.person import Person, search
from labapp.operations.forms import ConfirmationForm, SearchForm, TypedConfirmationForm

STILL_RUNNING = "Nothing was deleted yet. The open runs have been cancelled: try again in a few seconds."


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def find(request: SignedInRequest) -> HttpResponse:
    """The search is posted, which keeps the name out of a proxy's log and the browser's history."""
    check_is_administrator(request.user)
    form = SearchForm(request.POST or None)
    accounts, waiting = search(form.cleaned_data["detail"]) if form.is_valid() else ([], [])
    return render(request, "operations/find.html", {"form": form, "found": accounts + waiting})


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def erase_account(request: SignedInRequest, pk: int) -> HttpResponse:
    check_is_administrator(request.user)
    return _preview_or_erase(request, Person.of_account(get_object_or_404(User, pk=pk)))


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def erase_seat(request: SignedInRequest, pk: int) -> HttpResponse:
    check_is_administrator(request.user)
    return _preview_or_erase(request, Person(None, [get_object_or_404(Enrolment, pk=pk, user=None)]))


def _preview_or_erase(request: SignedInRequest, person: Person) -> HttpResponse:
    if person.is_staff:
        raise Http404
    form = ConfirmationForm(person, posted(request))
    if form.is_valid():
        try:
            erase(person, form.ticked, by=request.user)
        except StillRunningError:
            form.add_error(None, STILL_RUNNING)
        else:
            messages.success(request, "The student's data is deleted. Earlier backups and databases still hold it.")
            return redirect("administration")
    return render(request, "operations/erase.html", {"person": person, "form": form, "counts": counts(person)})


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def delete_course(request: SignedInRequest, pk: int) -> HttpResponse:
    """For its instructors, and only once it is archived, so that no one is at work in it."""
    seat = access_seat(request.user, pk, INSTRUCTORS)
    if not seat.course.archived_at:
        messages.error(request, "Archive the course before you delete it.")
        return redirect("course-settings", pk)
    form = TypedConfirmationForm(seat.course.title, posted(request))
    if form.is_valid():
        try:
            erase_course(seat.course, by=request.user)
        except StillRunningError:
            form.add_error(None, STILL_RUNNING)
        else:
            messages.success(request, f"“{seat.course}” is deleted. Earlier backups still hold it.")
            return redirect("courses")
    context = {"seat": seat, "tab": "course-settings", "form": form, "counts": course_counts(seat.course)}
    context["is_their_last"] = not request.user.is_staff and courses_taught_by(request.user).count() == 1
    return render(request, "operations/erase_course.html", context, status=400 if form.errors else 200)
