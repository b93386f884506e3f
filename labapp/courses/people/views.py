"""The People page, and each person's own."""

from collections import Counter
from collections.abc import Callable

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from labapp.accounts.forms import posted
from labapp.accounts.links import full_url
from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import INSTRUCTORS, access_person, access_seat
from labapp.courses.joining.codes import rotate_code
from labapp.courses.matching import unmatch
from labapp.courses.models import STAFF, Course, Enrolment, JoinCode, SeatError, why_no_reset
from labapp.courses.names import name_order, plain
from labapp.courses.people import changes
from labapp.courses.people.forms import PersonForm
from labapp.courses.people.links import MAILS_AT_ONCE, links_of, not_yet_mailed
from labapp.submissions.stale import atomic_post, guarded_form

PEOPLE_PER_PAGE = 100
GROUPS: dict[str, Callable[[Enrolment], bool]] = {
    "everyone": lambda seat: not seat.dropped_at,
    "waiting": lambda seat: not seat.dropped_at and not seat.user_id,
    "staff": lambda seat: not seat.dropped_at and seat.is_staff,
    "dropped": lambda seat: bool(seat.dropped_at),
}


def tab_of(seat: Enrolment) -> dict[str, object]:
    return {"seat": seat, "tab": "course-people"}


@require_safe
@never_cache
def people(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk, STAFF)
    everyone = list(seat.course.enrolments.select_related("user"))
    group = request.GET["show"] if request.GET.get("show") in GROUPS else "everyone"
    shown = _found(list(filter(GROUPS[group], everyone)), request.GET.get("q", ""), request.GET.get("section", ""))
    code = JoinCode.objects.filter(course=seat.course).first()
    waiting = [other for other in everyone if GROUPS["waiting"](other) and not other.is_staff]
    context = {
        "page": Paginator(shown, PEOPLE_PER_PAGE).get_page(request.GET.get("page")),
        "group": group,
        "counts": {name: sum(map(belongs, everyone)) for name, belongs in GROUPS.items()},
        "sections": _sections(seat.course),
        "code": code,
        "join_url": full_url(request, code.get_absolute_url()) if code else "",
        "is_shared": settings.LAB_IS_SHARED,
        "waiting": len(waiting),
        "waiting_by_section": sorted(Counter(other.section for other in waiting if other.section).items()),
        "unmatched": sum(other.is_unmatched for other in everyone),
        "unmailed": not_yet_mailed(seat.course).count(),
        "mails_at_once": MAILS_AT_ONCE,
        "has_links": links_of(seat.course).exists(),
    }
    return render(request, "courses/people/list.html", tab_of(seat) | context)


def _found(seats: list[Enrolment], search: str, section: str) -> list[Enrolment]:
    words = plain(search[:200]).split()

    def is_found(seat: Enrolment) -> bool:
        text = plain(f"{seat.name} {seat.login} {seat.email} {seat.student_id} {seat.user or ''}")
        return section in ("", seat.section) and all(word in text for word in words)

    return sorted(
        filter(is_found, seats), key=lambda seat: (not seat.is_instructor, not seat.is_staff, name_order(seat))
    )


def _sections(course: Course) -> list[str]:
    return sorted(course.enrolments.exclude(section="").values_list("section", flat=True).distinct())


@require_POST
def change_code(request: SignedInRequest, pk: int) -> HttpResponse:
    course = access_seat(request.user, pk, INSTRUCTORS).course
    if "close" in request.POST:
        JoinCode.objects.filter(course=course).delete()
        messages.success(request, "Joining by code is closed. Everyone who has joined stays.")
    else:
        rotate_code(course)
        messages.success(request, "This is the new code. No earlier one works.")
    return redirect("course-people", pk)


@require_http_methods(["GET", "HEAD", "POST"])
def add_person(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk, INSTRUCTORS)
    form = PersonForm(posted(request), seat.course)
    if form.is_valid():
        added = seat.course.enrolments.create(**form.cleaned_data)
        messages.success(request, f"A seat is waiting for {added}. Give them a link to claim it.")
        return redirect("person", pk, added.pk)
    context = {"form": form, "sections": _sections(seat.course)}
    return render(request, "courses/people/add.html", tab_of(seat) | context, status=400 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
@atomic_post
def person(request: SignedInRequest, pk: int, seat_pk: int) -> HttpResponse:
    seat, other = access_person(request.user, pk, seat_pk)
    form, guard = guarded_form(request, lambda data: PersonForm(data, seat.course, other))
    if form.is_valid() and not guard.changes:
        try:
            changes.edit(other, form.cleaned_data)
        except SeatError as error:
            form.add_error("role", str(error))
        else:
            return _done(request, seat, f"{other} is saved.")
    context = {
        "person": other,
        "form": form,
        "guard": guard,
        "sections": _sections(seat.course),
        "unused_links": sum(link.still_holds() for link in other.links.filter(expires_at__gt=timezone.now())),
        "why_no_reset": why_no_reset(other.user, request.user) if other.user else "",
    }
    status = guard.status(400 if form.errors else 200)
    return render(request, "courses/people/person.html", tab_of(seat) | context, status=status)


@require_POST
def drop(request: SignedInRequest, pk: int, seat_pk: int) -> HttpResponse:
    return _change(request, pk, seat_pk, changes.drop, "is dropped. Their work is kept.")


@require_POST
def restore(request: SignedInRequest, pk: int, seat_pk: int) -> HttpResponse:
    return _change(request, pk, seat_pk, changes.restore, "is back in the course.")


@require_POST
def part(request: SignedInRequest, pk: int, seat_pk: int) -> HttpResponse:
    return _change(request, pk, seat_pk, unmatch, "is a waiting seat again. The account keeps its work.")


def _change(
    request: SignedInRequest, pk: int, seat_pk: int, change: Callable[[Enrolment], None], result: str
) -> HttpResponse:
    seat, other = access_person(request.user, pk, seat_pk)
    name = str(other)
    try:
        change(other)
    except SeatError as error:
        messages.error(request, str(error))
        return redirect("person", pk, seat_pk)
    return _done(request, seat, f"{name} {result}")


def _done(request: SignedInRequest, seat: Enrolment, message: str) -> HttpResponse:
    messages.success(request, message)
    seat.refresh_from_db()  # They may have dropped or demoted themselves.
    return redirect("course-people", seat.course_id) if seat.is_staff and not seat.dropped_at else redirect("courses")
