"""The dates and attempts that hold for one student, with their extension."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from labapp.courses.models import Enrolment
from labapp.coursework.models import Assignment, Extension

MOST_ATTEMPTS = 200  # For a step with no limit of its own.


@dataclass(frozen=True)
class Terms:
    opens_at: datetime
    due_at: datetime | None
    closes_at: datetime | None
    attempts: int | None
    late_percent: int
    is_late_daily: bool

    @classmethod
    def of(cls, assignment: Assignment, extension: Extension | None) -> "Terms":
        """An extension never takes time away, and the assignment stays open until the extended due date."""
        due_at, closes_at, attempts = assignment.due_at, assignment.closes_at, assignment.attempts
        if extension:
            due_at = _latest(due_at, extension.due_at)
            closes_at = _latest(closes_at, extension.closes_at, extension.due_at)
            attempts = attempts and attempts + extension.extra_attempts
        return cls(assignment.opens_at, due_at, closes_at, attempts, assignment.late_percent, assignment.is_late_daily)

    def has_opened(self, now: datetime) -> bool:
        return now >= self.opens_at

    def has_closed(self, now: datetime) -> bool:
        return self.closes_at is not None and now > self.closes_at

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
    return Terms.of(assignment, assignment.extensions.filter(seat=seat).first())
