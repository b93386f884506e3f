"""Printing, mailing and cancelling one-time links."""

from collections.abc import Sequence

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from labapp.accounts.links import full_url
from labapp.accounts.mail import MailError
from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import INSTRUCTORS, access_person, access_seat
from labapp.courses.models import Enrolment, SeatError, SeatLink
from labapp.courses.moments import spoken
from labapp.courses.names import name_order
from labapp.courses.people import links
from labapp.courses.people.views import tab_of


@require_POST
@never_cache
def sheet(request: SignedInRequest, pk: int) -> HttpResponse:
    """Students only: a staff seat's link has no place in a pile that goes round the room."""
    seat = access_seat(request.user, pk, INSTRUCTORS)
    section = request.POST.get("section", "")
    waiting = [other for other in seat.course.students.filter(user=None) if section in ("", other.section)]
    if not waiting:
        messages.warning(request, "No student's seat is waiting, so there is no link to print.")
        return redirect("course-people", pk)
    waiting.sort(key=lambda other: (other.section, name_order(other)))
    return _slips(request, seat, links.claim_links(waiting, request.user))


@require_POST
@never_cache
def own_link(request: SignedInRequest, pk: int, seat_pk: int) -> HttpResponse:
    seat, other = access_person(request.user, pk, seat_pk)
    try:
        return _slips(request, seat, [links.own_link(other, request.user)])
    except SeatError as error:
        messages.error(request, str(error))
        return redirect("person", pk, seat_pk)


def _slips(request: SignedInRequest, seat: Enrolment, made: Sequence[SeatLink]) -> HttpResponse:
    context = {
        "slips": [(link.seat, full_url(request, link.get_absolute_url())) for link in made],
        "expiry": spoken(made[0].expires_at, seat.course.zone),
    }
    return render(request, "courses/people/slips.html", tab_of(seat) | context)


@require_POST
def cancel_links(request: SignedInRequest, pk: int) -> HttpResponse:
    links.links_of(access_seat(request.user, pk, INSTRUCTORS).course).delete()
    messages.success(request, "Every unused link is cancelled, printed or mailed.")
    return redirect("course-people", pk)


@require_POST
def cancel_own_links(request: SignedInRequest, pk: int, seat_pk: int) -> HttpResponse:
    _, other = access_person(request.user, pk, seat_pk)
    other.links.all().delete()
    messages.success(request, f"Every unused link for {other} is cancelled.")
    return redirect("person", pk, seat_pk)


@require_POST
def mail_links(request: SignedInRequest, pk: int) -> HttpResponse:
    course = access_seat(request.user, pk, INSTRUCTORS).course
    return _mail(request, pk, list(links.not_yet_mailed(course)[: links.MAILS_AT_ONCE]))


@require_POST
def mail_own_link(request: SignedInRequest, pk: int, seat_pk: int) -> HttpResponse:
    _, other = access_person(request.user, pk, seat_pk)
    return _mail(request, pk, [other] if other.email and not (other.user_id or other.dropped_at) else [])


def _mail(request: SignedInRequest, pk: int, seats: Sequence[Enrolment]) -> HttpResponse:
    if not settings.LAB_HAS_MAIL:
        raise Http404
    try:
        refused = links.mail_links(request, seats, request.user)
    except MailError as error:
        messages.error(request, f"{error} You can print the links instead.")
        return redirect("course-people", pk)
    sent = len(seats) - len(refused)
    messages.success(request, f"{sent} link{pluralize(sent, ' was,s were')} mailed.")
    if refused:
        messages.error(request, f"The mail server refused {', '.join(seat.email for seat in refused)}.")
    return redirect("course-people", pk)
