"""A linked course's own page: its roster, and what became of its grades."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import INSTRUCTORS, access_seat
from labapp.courses.models import STAFF
from labapp.courses.names import name_order
from labapp.courses.rosters.importing import keep_draft
from labapp.courses.rosters.views import preview
from labapp.lti.calling import PlatformError
from labapp.lti.models import Context, Delivery, Link
from labapp.lti.roster import fetch_roster
from labapp.lti.scores.standing import WORST_FIRST, deliveries_in, standing_of, tally

TAB = "course-lti"


@require_safe
@never_cache
def page(request: SignedInRequest, pk: int) -> HttpResponse:
    """It lists the students of one link: the one that is asked for, or else the first with the worst standing."""
    seat = access_seat(request.user, pk, STAFF)
    context = get_object_or_404(Context.objects.select_related("platform"), course=pk)
    deliveries = deliveries_in(seat.course)
    tallies = {link: tally(deliveries.filter(link=link)) for link in context.links.select_related("assignment")}
    asked = next((link for link in tallies if str(link.pk) == request.GET.get("link")), None)
    worst = {link: WORST_FIRST.index(counts[0][0]) for link, counts in tallies.items() if counts}
    shown = asked or min(worst, key=worst.__getitem__, default=None)
    rows = [(standing_of(row), row) for row in deliveries.filter(link=shown).select_related("work__seat__user")]
    rows.sort(key=lambda row: (WORST_FIRST.index(row[0]), name_order(row[1].work.seat)))
    unlinked = seat.course.assignments.filter(lti_links=None)
    page = {"context": context, "tallies": tallies, "shown": shown, "rows": rows, "unlinked": unlinked}
    return render(request, "lti/course.html", {"seat": seat, "tab": TAB, **page})


@require_POST
def sync_roster(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk, INSTRUCTORS)
    context = get_object_or_404(Context, course=pk)
    try:
        if not context.members_url:
            raise PlatformError("The learning system does not offer its list of members. Its administrator can.")
        if not (roster := fetch_roster(context)).students:
            raise PlatformError("The learning system lists no student in this course.")
    except PlatformError as error:
        messages.error(request, f"Nothing was changed. {error}")
        return redirect(TAB, pk)
    keep_draft(seat, roster)
    return preview(request, seat, roster)


@require_POST
def send_again(request: SignedInRequest, pk: int, link_pk: int) -> HttpResponse:
    """Those that failed, or with `all`, every one."""
    deliveries = deliveries_in(access_seat(request.user, pk, STAFF).course).filter(link=link_pk)
    chosen = deliveries if "all" in request.POST else deliveries.exclude(error="")
    count = chosen.update(**Delivery.queued(timezone.now()))
    messages.success(request, f"{count} score{pluralize(count, ' is,s are')} queued again.")
    return redirect(reverse(TAB, args=[pk], query={"link": link_pk}))


@require_POST
def forget_link(request: SignedInRequest, pk: int, link_pk: int) -> HttpResponse:
    course = access_seat(request.user, pk, INSTRUCTORS).course
    Link.objects.filter(context__course=course, pk=link_pk).delete()
    messages.success(request, "No score goes to that link, unless someone opens it again.")
    return redirect(TAB, pk)


@require_POST
@transaction.atomic
def unlink(request: SignedInRequest, pk: int) -> HttpResponse:
    course = access_seat(request.user, pk, INSTRUCTORS).course
    Context.objects.filter(course=course).delete()
    messages.success(request, "The course is unlinked. Its seats, work and grades are kept.")
    return redirect(course)
