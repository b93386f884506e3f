"""Whom new terms would let answer a step again, after its debrief has given the answer away."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from labapp.courses.models import Enrolment
from labapp.courses.names import name_order
from labapp.coursework.assignments.forms import AssignmentForm
from labapp.coursework.attempt_limits import attempts_allowed
from labapp.coursework.gradebook.roll import TermsBook
from labapp.coursework.labs.steps.base import BaseStep
from labapp.coursework.labs.steps.entries import key_of
from labapp.coursework.models import Assignment, Score, Work
from labapp.coursework.terms import Terms, results_at


@dataclass(frozen=True)
class Reopening:
    seat: Enrolment
    steps: list[str]

    @property
    def key(self) -> str:
        """The warning's form sends it back, so that agreeing covers only those whom the warning named."""
        return key_of(self.seat.pk, self.steps)


def reopenings(assignment: Assignment, new_terms: Callable[[Enrolment], Terms], agreed: str) -> list[Reopening]:
    """Empty if `agreed` has the key of each. `assignment` and its extensions are as they stand before the change."""
    book, now, found = TermsBook([assignment]), timezone.now(), []
    works = assignment.works.filter(seat__in=assignment.course.students).select_related("seat__user")
    for work in works.prefetch_related("scores"):
        old, new = book.terms(assignment, work.seat_id), new_terms(work.seat)
        scores = {score.step: score for score in work.scores.all()}
        steps = [
            step.title for step in assignment.lab.steps if _reopens(work, step, scores.get(step.id), old, new, now)
        ]
        if steps:
            found.append(Reopening(work.seat, steps))
    if all(each.key in agreed for each in found):
        return []
    return sorted(found, key=lambda each: name_order(each.seat))


def reopened_by(form: AssignmentForm, assignment: Assignment, agreed: str) -> list[Reopening]:
    """By new settings. The form has a copy of its own of the assignment."""
    if not form.is_valid():
        return []
    book = TermsBook([assignment])
    return reopenings(assignment, lambda seat: book.terms(form.instance, seat.pk), agreed)


def _reopens(work: Work, step: BaseStep, score: Score | None, old: Terms, new: Terms, now: datetime) -> bool:
    """A student who has not opened the lab since it closed has read nothing that the close revealed."""
    if score and (score.is_solved or score.is_overridden):
        return False
    used = score.attempts_used if score else 0
    was_shown = used >= attempts_allowed(step, old) or (bool(work.step) and old.has_closed(work.active_at))
    if shown_from := results_at(work.assignment, old):
        was_shown = bool(work.step) and work.active_at > shown_from
    is_open = used < attempts_allowed(step, new) and not new.has_closed(now)
    return was_shown and is_open and bool(step.debriefing(work.variant))
