"""The free text that staff mark, question by question and oldest first."""

from dataclasses import dataclass

from django.db.models import QuerySet

from labapp.courses.models import Role
from labapp.coursework.gradebook.roll import Roll
from labapp.coursework.models import Assignment, Attempt, Score, Standing


def free_text(assignment: Assignment) -> QuerySet[Attempt]:
    return Attempt.objects.filter(
        work__assignment=assignment,
        work__seat__role=Role.STUDENT,
        step__in=[step.id for step in assignment.lab.steps],
        share=None,
        is_set_aside=False,
        standing__in=(Standing.UNMARKED, Standing.GRADED),
    )


@dataclass(frozen=True, order=True)
class Entry:
    step_place: int
    pk: int
    is_waiting: bool


class Queue:
    """It holds every answer, since any of a student's may be their best. An override takes a step's out.

    Of an exam's, it holds each student's last.
    """

    def __init__(self, assignment: Assignment, roll: Roll, step_id: str = "") -> None:
        self._places = {step.id: place for place, step in enumerate(assignment.lab.steps)}
        seats = {seat.pk for seat in roll.seats}
        scores = Score.objects.filter(work__assignment=assignment, is_overridden=True)
        overridden = set(scores.values_list("work__seat", "step"))
        answers = free_text(assignment).values_list("pk", "work__seat", "step", "standing")
        last = {(seat, step): pk for pk, seat, step, _ in answers}
        self.entries = sorted(
            Entry(self._places[step], pk, standing == Standing.UNMARKED)
            for pk, seat, step, standing in answers
            if seat in seats and step_id in ("", step) and (seat, step) not in overridden
            if not assignment.exam_minutes or pk == last[seat, step]
        )
        self.waiting = [entry.pk for entry in self.entries if entry.is_waiting]

    @property
    def marked_count(self) -> int:
        return len(self.entries) - len(self.waiting)

    def waiting_after(self, attempt: Attempt) -> list[int]:
        """It goes round, so that what was skipped comes up again."""
        others = [entry for entry in self.entries if entry.is_waiting and entry.pk != attempt.pk]
        return [entry.pk for entry in sorted(others, key=lambda entry: self._is_before(entry, attempt))]

    def before(self, attempt: Attempt) -> int | None:
        return next((entry.pk for entry in reversed(self.entries) if self._is_before(entry, attempt)), None)

    def _is_before(self, entry: Entry, attempt: Attempt) -> bool:
        return (entry.step_place, entry.pk) < (self._places[attempt.step], attempt.pk)
