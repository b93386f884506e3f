"""The grades that one export holds, read in a fixed number of queries."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, QuerySet

from labapp.courses.models import Course, Enrolment
from labapp.courses.names import by_name
from labapp.coursework.models import Assignment, Attempt, Score, Standing, Work


@dataclass(frozen=True)
class Unfinished:
    """How many students' points for an assignment may still rise."""

    assignment: Assignment
    unmarked: int
    running: int


class Grades:
    def __init__(self, course: Course, assignments: Sequence[Assignment], section: str) -> None:
        students = course.students.filter(section=section) if section else course.students
        self.assignments = assignments
        self.seats = by_name(students)
        self._works: QuerySet[Work] = Work.objects.filter(assignment__in=assignments, seat__in=students)

    def totals(self, seats: Sequence[Enrolment]) -> list[list[float | None]]:
        """For each seat, its points for each assignment."""
        points = {(seat, pk): points for seat, pk, points in self._works.values_list("seat", "assignment", "points")}
        return [[points.get((seat.pk, assignment.pk)) for assignment in self.assignments] for seat in seats]

    def by_step(self) -> list[list[float | None]]:
        """For each seat, its points for each step of the one assignment."""
        [assignment] = self.assignments
        scores = Score.objects.filter(work__in=self._works).values_list("work__seat", "step", "points")
        points = {(seat, step): points for seat, step, points in scores}
        return [[points.get((seat.pk, step.id)) for step in assignment.lab.steps] for seat in self.seats]

    def unfinished(self) -> list[Unfinished]:
        is_running = Exists(Attempt.objects.filter(work=OuterRef("pk"), standing=Standing.RUNNING))
        unmarked, running = (
            dict(works.values_list("assignment").annotate(Count("pk")))
            for works in (self._works.filter(unmarked__gt=0), self._works.filter(is_running))
        )
        counts = [Unfinished(each, unmarked.get(each.pk, 0), running.get(each.pk, 0)) for each in self.assignments]
        return [count for count in counts if count.unmarked or count.running]
