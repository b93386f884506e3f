"""The grades that one export holds, read in a fixed number of queries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.db.models import Count, Exists, OuterRef, QuerySet

from labapp.courses.models import Course
from labapp.courses.names import by_name
from labapp.coursework.gradebook.roll import Roll
from labapp.coursework.gradebook.sheets import Sheet, assignment_sheet, course_sheet
from labapp.coursework.models import Assignment, Attempt, Standing, Work


@dataclass(frozen=True)
class Unfinished:
    """How many students' points for an assignment may still rise."""

    assignment: Assignment
    unmarked: int
    running: int


class Grades:
    """Its points are the gradebook's own cells, so that a file cannot say anything else."""

    def __init__(self, course: Course, assignments: Sequence[Assignment], section: str) -> None:
        students = course.students.filter(section=section) if section else course.students
        self.assignments = assignments
        self.seats = by_name(students)
        self._roll = replace(Roll.of(course, section), seats=self.seats)  # Its own seats lack the systems' ids.
        self._works: QuerySet[Work] = Work.objects.filter(assignment__in=assignments, seat__in=students)

    @cached_property
    def by_assignment(self) -> Sheet:
        return course_sheet(self.assignments, self._roll)

    @cached_property
    def by_step(self) -> Sheet:
        [assignment] = self.assignments
        return assignment_sheet(assignment, self._roll)

    def unfinished(self) -> list[Unfinished]:
        is_running = Exists(Attempt.objects.filter(work=OuterRef("pk"), standing=Standing.RUNNING))
        unmarked, running = (
            dict(works.values_list("assignment").annotate(Count("pk")))
            for works in (self._works.filter(unmarked__gt=0), self._works.filter(is_running))
        )
        counts = [Unfinished(each, unmarked.get(each.pk, 0), running.get(each.pk, 0)) for each in self.assignments]
        return [count for count in counts if count.unmarked or count.running]
