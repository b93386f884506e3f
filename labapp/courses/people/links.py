"""The one-time links that an instructor hands out or mails."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from labapp.accounts import mail
from labapp.accounts.models import RESET_LIFE, User
from labapp.courses.models import Course, Enrolment, SeatError, SeatLink, why_no_reset

CLAIM_LIFE = timedelta(days=14)
MAILS_AT_ONCE = 100


def links_of(course: Course) -> QuerySet[SeatLink]:
    return SeatLink.objects.filter(seat__course=course)


def claim_links(seats: Sequence[Enrolment], by: User) -> list[SeatLink]:
    """Earlier links stay good, so that printing again spoils no slip that was handed out."""
    SeatLink.objects.filter(expires_at__lt=timezone.now()).delete()
    return SeatLink.objects.bulk_create(SeatLink.draw(CLAIM_LIFE, seat=seat, by=by) for seat in seats)


@transaction.atomic
def own_link(seat: Enrolment, by: User) -> SeatLink:
    """To claim the seat or, once it is claimed, to reset its account. Raises SeatError.

    Earlier links stay good, so that a reload spoils none that was copied. Using one ends them all.
    """
    if seat.dropped_at:
        raise SeatError(f"{seat} is dropped. Restore them first.")
    if seat.user is None:
        return claim_links([seat], by)[0]
    if reason := why_no_reset(seat.user, by):
        raise SeatError(reason)
    link = SeatLink.draw(RESET_LIFE, seat=seat, by=by, password_mark=seat.user.password_mark)
    link.save()
    return link


def not_yet_mailed(course: Course) -> QuerySet[Enrolment]:
    sent = SeatLink.objects.filter(seat=OuterRef("pk"), sent_to=OuterRef("email"), expires_at__gt=timezone.now())
    return course.enrolments.filter(~Exists(sent), user=None, dropped_at=None).exclude(email="").order_by("pk")


def mail_links(request: HttpRequest, seats: Sequence[Enrolment], by: User) -> list[Enrolment]:
    """Gives those whose address was refused. Raises MailError; the links that had gone by then are good."""
    links = [SeatLink.draw(CLAIM_LIFE, seat=seat, by=by, sent_to=seat.email) for seat in seats]
    letters = [
        mail.letter(request, "courses/people/invitation.txt", link.sent_to, link.get_absolute_url(), link=link)
        for link in links
    ]
    refused = []
    for link, is_sent in zip(links, mail.send_each(letters), strict=True):
        if is_sent:
            link.save()
        else:
            refused.append(link.seat)
    return refused
