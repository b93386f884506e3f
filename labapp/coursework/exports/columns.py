"""Which of a system's columns each assignment goes to, and what that column is out of."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from django import forms
from django.db import transaction

from labapp.courses.models import Course, lock
from labapp.courses.rosters.systems import MAX_HEADER_CHARS, maximum_in
from labapp.coursework.exports.grades import Grades
from labapp.coursework.exports.shapes import Shape, Target
from labapp.coursework.exports.spreadsheet import number
from labapp.coursework.models import Assignment

MAX_COLUMN_POINTS = 1_000_000


@dataclass(frozen=True)
class WorkedRow:
    who: str
    points: str
    sent: str
    maximum: str


@dataclass(frozen=True)
class ColumnFields:
    """One assignment's part of the page."""

    assignment: Assignment
    column: forms.BoundField
    maximum: forms.BoundField
    header: str
    is_imported: bool
    doubt: str
    worked: WorkedRow | None


class ColumnsForm(forms.Form):
    """An empty column is a new one, of the assignment's title. The maximum of any other is known, or is asked for.

    For each assignment, NAME is the column and NAME-max its maximum. NAME-shown is the maximum and the header that the
    page showed, so that a maximum which was filled in for one column is never used for another.
    """

    def __init__(self, shape: Shape, course: Course, grades: Grades, data: Mapping[str, Any]) -> None:
        super().__init__(dict(data))
        self.shape, self.course, self.grades = shape, course, grades
        self.seen: list[str] = course.lms_headers.get(shape.name, [])
        self._maxima: dict[str, float] = course.lms_maxima.get(shape.name, {})
        self._titles = self._distinct_titles()
        # The system is in each name, so that a header typed for one is never taken for another's.
        self.assignments = {f"{shape.name}-{assignment.pk}": assignment for assignment in grades.assignments}
        self.headers: dict[str, str] = {}
        for name, assignment in self.assignments.items():
            self._add_fields(name, assignment)

    def clean(self) -> None:
        taken: dict[str, Assignment] = {}
        for name, assignment in self.assignments.items():
            if (first := taken.setdefault(self.headers[name], assignment)) != assignment:
                self.add_error(name, f"“{first.title}” already goes to this column.")

    def targets(self) -> list[Target]:
        return [self._target(name) for name in self.assignments]

    def rows(self) -> Iterator[ColumnFields]:
        self.is_valid()
        for place, (name, assignment) in enumerate(self.assignments.items()):
            header, maximum = self.headers[name], self[f"{name}-max"]
            worked = None if maximum.errors else self._worked_row(place, self._target(name))
            yield ColumnFields(
                assignment, self[name], maximum, header, header in self.seen, self.shape.doubt(header), worked
            )

    @transaction.atomic
    def remember(self) -> None:
        """A new column's maximum too, since the system keeps it even if a regrade changes the lab's."""
        lock(self.course)
        self.course.refresh_from_db(fields=["lms_maxima"])
        maxima = {target.header: target.maximum for target in self.targets()}
        self.course.lms_maxima.setdefault(self.shape.name, {}).update(maxima)
        self.course.save(update_fields=["lms_maxima"])
        for name, assignment in self.assignments.items():
            # A column that was found by its title is looked for again, in whatever roster comes next.
            is_by_title = self.headers[name] == self._of_same_title(assignment)
            assignment.lms_headers[self.shape.name] = "" if is_by_title else self.headers[name]
        Assignment.objects.bulk_update(self.assignments.values(), ["lms_headers"])

    def _add_fields(self, name: str, assignment: Assignment) -> None:
        data: dict[str, Any] = self.data  # type: ignore[assignment]
        typed = data[name] = data.get(name, self._suggested(assignment)).strip()
        new_header = self._new_header(assignment)
        header = self.headers[name] = self._seen_as(self.shape.chosen_header(typed)) if typed else new_header
        widget = forms.TextInput({"list": "seen-headers", "placeholder": new_header, "autocomplete": "off"})
        self.fields[name] = forms.CharField(required=False, max_length=MAX_HEADER_CHARS, widget=widget)

        given = data.get(f"{name}-max", "")
        shown_maximum, _, shown_header = data.get(f"{name}-shown", "").partition(" ")
        if not given or (given == shown_maximum and header != shown_header):
            known = self._maxima.get(header) or maximum_in(header)
            if not (known or typed):
                known = self.shape.new_maximum or assignment.lab.points or 1
            data[f"{name}-max"] = number(known) if known else ""
        self.fields[f"{name}-max"] = forms.FloatField(
            min_value=0.01,
            max_value=MAX_COLUMN_POINTS,
            widget=forms.NumberInput({"step": "any", "autocomplete": "off"}),
            error_messages={"required": f"Say what this column is out of in {self.shape.title}."},
        )

    def _target(self, name: str) -> Target:
        return Target(self.headers[name], self.cleaned_data[f"{name}-max"], self.assignments[name].lab.points)

    def _worked_row(self, place: int, target: Target) -> WorkedRow:
        scored = (
            (str(row.seat), points) for row in self.grades.by_assignment.rows if (points := row.cells[place].points)
        )
        who, points = next(scored, ("Full marks", target.lab_points))
        return WorkedRow(who, number(points), number(target.scaled(points) or 0), number(target.maximum))

    def _distinct_titles(self) -> dict[int, str]:
        """Two assignments of one title get two columns, whichever of them a file holds."""
        titles: dict[int, str] = {}
        for pk, title in self.course.assignments.order_by("pk").values_list("pk", "title"):
            titles[pk] = next(each for each in _numbered(title.strip()) if each not in titles.values())
        return titles

    def _new_header(self, assignment: Assignment) -> str:
        """Not of a title that the system has, since it would take the file's column for that one."""
        taken = {self.shape.title_in(header) for header in self.seen}
        own, others = self._titles[assignment.pk], set(self._titles.values())
        titles = (title for title in _numbered(own) if title == own or title not in others)
        headers = (self.shape.new_header(title, assignment.lab.points) for title in titles)
        return next(header for header in headers if self.shape.title_in(header) not in taken)

    def _seen_as(self, header: str) -> str:
        """A bare title is the imported column of that title, if there is just one."""
        same = self._seen_with_title(header)
        return same[0] if len(same) == 1 and self.shape.is_bare(header) else header

    def _seen_with_title(self, header: str) -> list[str]:
        return [seen for seen in self.seen if self.shape.title_in(seen) == self.shape.title_in(header)]

    def _suggested(self, assignment: Assignment) -> str:
        """The column that it went to last time, or else the only one of the same title."""
        last = assignment.lms_headers.get(self.shape.name)
        return self._seen_as(last) if last else self._of_same_title(assignment)

    def _of_same_title(self, assignment: Assignment) -> str:
        same = self._seen_with_title(self.shape.new_header(self._titles[assignment.pk], assignment.lab.points))
        return same[0] if len(same) == 1 else ""


def _numbered(title: str) -> Iterator[str]:
    yield title
    yield from (f"{title} - {each}" for each in count(2))
