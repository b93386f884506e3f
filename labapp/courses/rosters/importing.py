"""Keeps a roster while it is previewed, then applies it. It writes seats, and never an account."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone
from pydantic import TypeAdapter

from labapp.courses.models import Course, Enrolment, Role, RosterDraft, SeatLink
from labapp.courses.rosters.changes import Change, Changes, compare, seats_of
from labapp.courses.rosters.roster import LABELS, Roster

_STORED = TypeAdapter(Roster)
_WRITTEN = [*LABELS, "lti_subject", "lms_cells", "imported", "dropped_at", "joined_by_code"]


class StalePreviewError(Exception):
    """Confirming would do something other than what was shown."""


def keep_draft(by: Enrolment, roster: Roster) -> None:
    RosterDraft.objects.update_or_create(by=by, defaults={"roster": _STORED.dump_python(roster, mode="json")})


def draft_of(by: Enrolment) -> Roster | None:
    draft = RosterDraft.objects.filter(by=by).first()
    return _STORED.validate_python(draft.roster) if draft else None


def discard_draft(by: Enrolment) -> None:
    RosterDraft.objects.filter(by=by).delete()


@dataclass(frozen=True)
class Choices:
    """What the instructor ticked in the preview."""

    drop_absent: bool = False  # All of those who came from a roster, or were added by hand.
    drop_joined: Collection[str] = ()  # Keys of seats.
    undo_all: bool = False
    undo: Collection[str] = ()  # Ids of conflicts.


@transaction.atomic
def apply_roster(course: Course, roster: Roster, fingerprint: str, choices: Choices) -> Changes:
    """Returns what was done: `absent` holds those who were dropped, and `conflicts` what stays as set by hand."""
    course = Course.objects.select_for_update().get(pk=course.pk)
    changes = compare(roster, list(seats_of(course).select_for_update(of=["self"])))
    if changes.fingerprint != fingerprint:
        raise StalePreviewError
    _follow(changes, choices)
    _add_seats(course, changes, roster.system)
    _change_seats(changes)
    SeatLink.objects.filter(seat__course=course, seat__dropped_at__isnull=False).delete()
    _remember_system(course, roster)
    return changes


def _follow(changes: Changes, choices: Choices) -> None:
    changes.absent = [
        seat
        for seat in changes.absent
        if changes.may_drop and (str(seat.pk) in choices.drop_joined if seat.joined_by_code else choices.drop_absent)
    ]
    changed, kept = {change.seat: change for change in changes.changed}, []
    for conflict in changes.conflicts:
        if choices.undo_all or conflict.id in choices.undo:
            changed.setdefault(conflict.seat, Change(conflict.seat, {}, "")).values[conflict.key] = conflict.listed
        else:
            kept.append(conflict)
    changes.changed, changes.conflicts = list(changed.values()), kept


def _add_seats(course: Course, changes: Changes, system: str) -> None:
    seats = [
        Enrolment(
            course=course,
            role=Role.STUDENT,
            lms_cells={system: student.cells} if student.cells else {},
            lti_subject=student.lti_subject,
            imported={key: getattr(student, key) for key in LABELS},
            **{key: getattr(student, key) for key in LABELS},
        )
        for student in changes.added
    ]
    Enrolment.objects.bulk_create(seats, batch_size=2000)


def _change_seats(changes: Changes) -> None:
    now = timezone.now()
    for change in changes.changed:
        for key, value in change.values.items():
            setattr(change.seat, key, value)
    for seat, said in changes.imported.items():
        seat.imported = said
    for seat in changes.absent:
        seat.dropped_at = now
        if not seat.joined_by_code:  # That one was picked by hand.
            seat.imported["dropped_at"] = now.timestamp()
    # An upsert, since bulk_update builds a CASE for each field of each row, which takes minutes for the longest list.
    Enrolment.objects.bulk_create(
        {*(change.seat for change in changes.changed), *changes.imported, *changes.absent},
        batch_size=2000,
        update_conflicts=True,
        unique_fields=["pk"],
        update_fields=_WRITTEN,
    )


def _remember_system(course: Course, roster: Roster) -> None:
    if roster.system:
        course.lms = roster.system
    if roster.grade_headers:
        course.lms_headers[roster.system] = roster.grade_headers
        course.lms_maxima.setdefault(roster.system, {}).update(roster.grade_maxima)
    course.save(update_fields=["lms", "lms_headers", "lms_maxima"])
