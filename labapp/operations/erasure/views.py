from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from labapp.accounts.forms import posted
from labapp.accounts.middleware import SignedInRequest
from labapp.accounts.models import User
from labapp.courses.models import Enrolment
from labapp.operations.access import check_is_administrator
from labapp.operations.erasure.erasing import StillRunningError, counts, erase
from labapp.operations.erasure.person import Person, search
from labapp.operations.forms import ConfirmationForm, SearchForm

STILL_RUNNING = "Nothing was deleted yet. Their open runs have been cancelled: try again in a few seconds."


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
