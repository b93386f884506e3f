"""How far one person has come with each assignment of their course."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Count, Q
from django.utils import timezone

from labapp.courses.models import Enrolment
from labapp.coursework.models import Assignment, Standing, Work
from labapp.coursework.terms import Terms, held_until


@dataclass(frozen=True)
class Progress:
    seat: Enrolment
    assignment: Assignment
    terms: Terms
    now: datetime
    work: Work | None
    steps_answered: int
    steps_to_redo: int  # A regrade gave their attempts back.

    @property
    def is_extended(self) -> bool:
        return self.terms != Terms.of(self.assignment, None)

    @cached_property
    def held_until(self) -> datetime | None:
        return held_until(self.assignment, self.seat, self.terms, self.now)

    @property
    def points(self) -> float:
        """As far as they may know."""
        return (self.work.points or 0) if self.work and not self.held_until else 0

    @property
    def is_complete(self) -> bool:
        return self.steps_answered == len(self.assignment.lab.steps)

    @property
    def is_upcoming(self) -> bool:
        return not self.terms.has_opened(self.now)

    @property
    def phase(self) -> str:
        if self.is_upcoming:
            return "upcoming"
        if self.terms.has_closed(self.now):
            return "closed"
        return "overdue" if self.terms.is_late(self.now) else "open"

    @property
    def is_waiting(self) -> bool:
        return bool(self.steps_to_redo) or (self.phase in ("open", "overdue") and not self.is_complete)

    @property
    def urgency(self) -> tuple[bool, datetime]:
        """The soonest due sorts first, and one with no due date last."""
        return self.terms.due_at is None, self.terms.due_at or self.now


def progress_of(seat: Enrolment) -> list[Progress]:
    """A student sees only the assignments that have opened."""
    now = timezone.now()
    assignments = seat.course.assignments.all()
    extensions = {extension.assignment_id: extension for extension in seat.extensions.all()}
    is_answered = Q(scores__standing__in=(Standing.GRADED, Standing.UNMARKED)) | Q(scores__attempt__isnull=False)
    is_to_redo = Q(scores__standing=Standing.OUTDATED, scores__is_overridden=False, scores__is_solved=False)
    works = seat.works.annotate(
        answered=Count("scores", filter=is_answered), to_redo=Count("scores", filter=is_to_redo)
    )
    done = {work.assignment_id: (work, work.answered, work.to_redo) for work in works}
    rows = []
    for assignment in assignments if seat.is_staff else assignments.filter(opens_at__lte=now):
        work, answered, to_redo = done.get(assignment.pk, (None, 0, 0))
        terms = Terms.of(assignment, extensions.get(assignment.pk), work)
        rows.append(Progress(seat, assignment, terms, now, work, answered, to_redo))
    return rows
