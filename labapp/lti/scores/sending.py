"""Empties the outbox. A sender holds a lease on one row, so one that is killed only delays that score."""

import time
from datetime import datetime, timedelta
from functools import cache
from typing import Final

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from pylti1p3.assignments_grades import AssignmentsGradesService
from pylti1p3.grade import Grade

from labapp.courses.models import Role
from labapp.coursework.terms import held_until, terms_for
from labapp.lti.calling import TIMEOUT_S, Connector, PlatformAway, PlatformError, failures_in_words
from labapp.lti.models import Delivery

SCORE_SCOPE: Final = "https://purl.imsglobal.org/spec/lti-ags/scope/score"
TURN_S = 3  # Then the worker's other chores have theirs.
LEASE = timedelta(seconds=3 * TIMEOUT_S)
# Moodle compares timestamps in whole seconds, and refuses one that is not later than the last.
GAP = timedelta(seconds=1)
FIRST_PAUSE_S, LONGEST_PAUSE_S = 5, 600
MOST_REFUSALS = 5


def sendable() -> QuerySet[Delivery]:
    """A platform refuses a score for anyone but a student whom it knows."""
    return Delivery.objects.filter(work__seat__role=Role.STUDENT, work__seat__dropped_at=None).exclude(
        work__seat__lti_subject=""
    )


def send_due() -> None:
    _follow_new_subjects()
    connector_for, end = cache(Connector), time.monotonic() + TURN_S
    while time.monotonic() < end and (claimed := _claim()):
        delivery, stamp = claimed
        try:
            with failures_in_words():
                _post(delivery, stamp, connector_for(delivery.link.context.platform))
        except PlatformError as error:
            _record_failure(delivery, error)
        else:
            _record_arrival(delivery)
        Delivery.objects.filter(pk=delivery.pk).update(leased_until=timezone.now() + GAP)


def _follow_new_subjects() -> None:
    """A seat that was matched with someone else since has a score that they have not had."""
    sent = sendable().filter(due_at=None, error="", link__context__course__archived_at=None)
    if moved := list(sent.exclude(sent_to=F("work__seat__lti_subject")).values_list("pk", flat=True)):
        Delivery.objects.filter(pk__in=moved).update(**Delivery.queued(timezone.now()))


def _due(now: datetime) -> QuerySet[Delivery]:
    return sendable().filter(due_at__lte=now, leased_until__lte=now)


def _claim() -> tuple[Delivery, datetime] | None:
    """The next that is due, with its timestamp. It is stamped as it is read, so a later score has a later stamp."""
    while _due(timezone.now()).exists():
        with transaction.atomic():
            now = timezone.now()
            due = _due(now).select_related("link__context__platform", "work__seat", "work__assignment")
            if not (delivery := due.order_by("due_at", "pk").first()):
                break
            assignment, seat = delivery.work.assignment, delivery.work.seat
            row = Delivery.objects.filter(pk=delivery.pk)
            if until := held_until(assignment, seat, terms_for(assignment, seat), now):
                row.update(due_at=until + GAP)
            else:
                row.update(leased_until=now + LEASE)
                return delivery, now
    return None


def _post(delivery: Delivery, stamp: datetime, connector: Connector) -> None:
    grade = Grade().set_user_id(delivery.work.seat.lti_subject).set_timestamp(stamp.isoformat(timespec="milliseconds"))
    grade.set_grading_progress(delivery.progress).set_activity_progress(_activity(delivery))
    grade.set_score_maximum(delivery.maximum)
    if delivery.points is not None:
        grade.set_score_given(delivery.points)
    if delivery.submitted_at:  # Or Canvas would take the time of a mark for that of the work, and call it late.
        grade.set_submitted_at(delivery.submitted_at.isoformat(timespec="milliseconds"))
    service = AssignmentsGradesService(connector, {"scope": [SCORE_SCOPE], "lineitem": delivery.link.line_item_url})
    service.put_grade(grade)


def _activity(delivery: Delivery) -> str:
    if delivery.progress == Delivery.Progress.GRADED:
        return "Completed" if delivery.is_complete else "Submitted"
    return "Submitted" if delivery.progress == Delivery.Progress.UNMARKED else "Started"


@transaction.atomic
def _record_arrival(delivery: Delivery) -> None:
    """If the score has changed meanwhile, the row stays due."""
    row = Delivery.objects.filter(pk=delivery.pk)
    row.update(sent=delivery.words, sent_at=timezone.now(), sent_to=delivery.work.seat.lti_subject)
    row.filter(version=delivery.version).update(due_at=None, tries=0, error="")


@transaction.atomic
def _record_failure(delivery: Delivery, error: PlatformError) -> None:
    """A platform that is away is tried for ever, and all its scores wait together. A refusal is soon given up."""
    now, tries, reason = timezone.now(), delivery.tries + 1, str(error)[:500]
    again_at = now + timedelta(seconds=min(FIRST_PAUSE_S * 2 ** min(tries - 1, 10), LONGEST_PAUSE_S))
    is_away = isinstance(error, PlatformAway)
    if is_away:
        others = _due(now).filter(link__context__platform=delivery.link.context.platform_id)
        # Ahead of this one, which may be the only score that it fails on.
        others.update(due_at=again_at - GAP, tries=tries, error=reason)
    due_at = again_at if is_away or tries < MOST_REFUSALS else None
    Delivery.objects.filter(pk=delivery.pk, version=delivery.version).update(due_at=due_at, tries=tries, error=reason)
