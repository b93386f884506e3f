"""What became of each score, for staff."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils import timezone

from labapp.courses.models import Course, Role
from labapp.lti.models import Delivery


@dataclass(frozen=True)
class Standing:
    label: str
    tone: str
    icon: str


SENT = Standing("Sent", "good", "check")
WAITING = Standing("On its way", "plain", "clock")
HELD = Standing("Held until the close", "plain", "pause")
RETRYING = Standing("Failed, and being tried again", "warn", "again")
FAILED = Standing("Failed", "bad", "cross")
UNKNOWN = Standing("Not known there", "warn", "question")
WORST_FIRST = (FAILED, RETRYING, UNKNOWN, HELD, WAITING, SENT)


def deliveries_in(course: Course) -> QuerySet[Delivery]:
    return Delivery.objects.filter(
        link__context__course=course, work__seat__role=Role.STUDENT, work__seat__dropped_at=None
    )


def standing_of(delivery: Delivery) -> Standing:
    if not delivery.work.seat.lti_subject:
        return UNKNOWN
    if delivery.error:
        return RETRYING if delivery.due_at else FAILED
    if delivery.due_at:
        return HELD if delivery.due_at > timezone.now() else WAITING
    return SENT


def tally(deliveries: QuerySet[Delivery]) -> list[tuple[Standing, int]]:
    counts = Counter(map(standing_of, deliveries.select_related("work__seat")))
    return [(standing, counts[standing]) for standing in WORST_FIRST if counts[standing]]
