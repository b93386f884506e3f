"""The dates, attempts and exam clock that hold for one student, with their extension."""

import math
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from labapp.courses.models import Enrolment
from labapp.coursework.models import Assignment, Extension, Work

MOST_ATTEMPTS = 200  # For a step with no limit of its own.
MOST_EXAM_MINUTES = 7 * 24 * 60


@dataclass(frozen=True)
class Terms:
    opens_at: datetime
    due_at: datetime | None
    closes_at: datetime | None
    attempts: int | None
    late_percent: int
    is_late_daily: bool
    exam_minutes: int | None
    # The student's own doing, and no part of what they were granted.
    started_at: datetime | None = field(compare=False)
    handed_in_at: datetime | None = field(compare=False)

    @classmethod
    def of(cls, assignment: Assignment, extension: Extension | None, work: Work | None = None) -> "Terms":
        """An extension never takes time away, and the assignment stays open until the extended due date.

        Extra minutes move an exam's dates too, or its close would cut them off.
        """
        due_at, closes_at, attempts = assignment.due_at, assignment.closes_at, assignment.attempts
        minutes = assignment.exam_minutes
        if extension:
            extra = timedelta(minutes=extension.extra_minutes if minutes else 0)
            due_at = _latest(due_at and due_at + extra, extension.due_at)
            closes_at = _latest(closes_at and closes_at + extra, extension.closes_at, extension.due_at)
            attempts = attempts and attempts + extension.extra_attempts
            minutes = minutes and minutes + extension.extra_minutes
        clock = (work.started_at, work.handed_in_at) if work and minutes else (None, None)
        penalty = assignment.late_percent, assignment.is_late_daily
        return cls(assignment.opens_at, due_at, closes_at, attempts, *penalty, minutes, *clock)

    @property
    def ends_at(self) -> datetime | None:
        """When the clock of an exam that they have started stops."""
        if not (self.started_at and self.exam_minutes):
            return None
        run_out_at = self.started_at + timedelta(minutes=self.exam_minutes)
        return min(filter(None, [run_out_at, self.closes_at, self.handed_in_at]))

    def has_opened(self, now: datetime) -> bool:
        return now >= self.opens_at

    def has_closed(self, now: datetime) -> bool:
        last = self.ends_at or self.closes_at
        return last is not None and now > last

    def is_late(self, moment: datetime) -> bool:
        return self.due_at is not None and moment > self.due_at

    def penalty_percent(self, made_at: datetime) -> int:
        if self.due_at is None or made_at <= self.due_at:
            return 0
        days = math.ceil((made_at - self.due_at) / timedelta(hours=24)) if self.is_late_daily else 1
        return min(self.late_percent * days, 100)


def _latest(own: datetime | None, *granted: datetime | None) -> datetime | None:
    return own and max(filter(None, (own, *granted)))


def terms_for(assignment: Assignment, seat: Enrolment) -> Terms:
    work = assignment.works.filter(seat=seat).first() if assignment.exam_minutes else None
    return Terms.of(assignment, assignment.extensions.filter(seat=seat).first(), work)


def results_at(assignment: Assignment, terms: Terms) -> datetime | None:
    """When a student may see how they did in an exam: after their own close, and after everyone's extra minutes."""
    if not (assignment.exam_minutes and assignment.closes_at and terms.closes_at):
        return None
    longest = max(assignment.extensions.values_list("extra_minutes", flat=True), default=0)
    return max(terms.closes_at, assignment.closes_at + timedelta(minutes=longest))


def held_until(assignment: Assignment, seat: Enrolment, terms: Terms, now: datetime) -> datetime | None:
    """Set while an exam's points and feedback are kept from this person."""
    until = None if seat.is_staff else results_at(assignment, terms)
    return until if until and now <= until else None
