from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django import forms

from labapp.courses.models import Course
from labapp.courses.rosters.headers import plain
from labapp.courses.rosters.systems import MAX_HEADER_CHARS, SYSTEMS
from labapp.coursework.exports.shapes import SHAPES, Shape
from labapp.coursework.models import Assignment

PLAIN = "csv"


class ChoiceForm(forms.Form):
    """Which file. What `data` leaves out is everything, for the system that the roster came from."""

    system = forms.ChoiceField(
        label="For",
        choices=[(PLAIN, "A spreadsheet"), *((name, shape.title) for name, shape in SHAPES.items())],
        widget=forms.RadioSelect,
    )
    assignment = forms.ChoiceField(label="Assignments", required=False)
    section = forms.ChoiceField(label="Students", required=False)

    def __init__(self, course: Course, data: Mapping[str, Any]) -> None:
        super().__init__({"system": course.lms if course.lms in SHAPES else PLAIN, **data})
        self.assignments = list(course.assignments.all())
        sections = course.students.exclude(section="").order_by("section").values_list("section", flat=True).distinct()
        self._offer("assignment", "All assignments", [(str(each.pk), each.title) for each in self.assignments])
        self._offer("section", "All sections", [(section, section) for section in sections])

    @property
    def chosen(self) -> list[Assignment]:
        return [each for each in self.assignments if self.cleaned_data["assignment"] in ("", str(each.pk))]

    def _offer(self, name: str, everything: str, choices: list[tuple[str, str]]) -> None:
        errors = {"invalid_choice": f"The course has no such {name}. Choose again."}
        self.fields[name] = forms.ChoiceField(
            label=self.fields[name].label, required=False, choices=[("", everything), *choices], error_messages=errors
        )


class ColumnsForm(forms.Form):
    """Which of the system's columns each assignment goes to. An empty one is a column of the assignment's title."""

    def __init__(
        self, shape: Shape, course: Course, assignments: Sequence[Assignment], data: Mapping[str, Any]
    ) -> None:
        self.shape = shape
        self.seen: list[str] = course.lms_headers.get(shape.name, [])
        # The system is in each name, so that a header typed for one is never taken for another's.
        self.assignments = {f"{shape.name}-{assignment.pk}": assignment for assignment in assignments}
        super().__init__({**{name: self._suggested(each) for name, each in self.assignments.items()}, **data})
        for name, assignment in self.assignments.items():
            placeholder = shape.new_header(assignment.title, assignment.lab.points)
            widget = forms.TextInput({"list": "seen-headers", "placeholder": placeholder, "autocomplete": "off"})
            self.fields[name] = forms.CharField(
                label=assignment.title, required=False, max_length=MAX_HEADER_CHARS, widget=widget
            )

    def clean(self) -> None:
        taken: dict[str, Assignment] = {}
        for name, typed in list(self.cleaned_data.items()):
            first = taken.setdefault(self.shape.chosen_header(typed), self.assignments[name])
            if typed and first != self.assignments[name]:
                self.add_error(name, f"“{first.title}” already goes to this column.")

    def rows(self) -> Iterator[tuple[forms.BoundField, float, str]]:
        """Each field, with the points that it is out of and any doubt about it."""
        for name, assignment in self.assignments.items():
            points = assignment.lab.points
            yield self[name], points, self.shape.doubt(self.data[name].strip(), points)

    def headers(self) -> list[str]:
        """No two are the same, even for two assignments of one title."""
        headers = [
            self.shape.chosen_header(typed) if (typed := self.cleaned_data[name]) else "" for name in self.fields
        ]
        for index, assignment in enumerate(self.assignments.values()):
            titles = [assignment.title, *(f"{assignment.title} - {count + 2}" for count in range(len(headers)))]
            made = (self.shape.new_header(title, assignment.lab.points) for title in titles)
            headers[index] = headers[index] or next(header for header in made if header not in headers)
        return headers

    def remember(self) -> None:
        """Only what differs from the suggestion, so that a later roster can still suggest a column."""
        changed = []
        for name, assignment in self.assignments.items():
            if self.cleaned_data[name] != self._suggested(assignment):
                assignment.lms_headers[self.shape.name] = self.cleaned_data[name]
                changed.append(assignment)
        Assignment.objects.bulk_update(changed, ["lms_headers"])

    def _suggested(self, assignment: Assignment) -> str:
        """The column that was chosen last time, or else the only one of the same title."""
        if self.shape.name in assignment.lms_headers:
            return str(assignment.lms_headers[self.shape.name])
        suffix = SYSTEMS[self.shape.name].grade_header
        same = [header for header in self.seen if suffix and plain(suffix.sub("", header)) == plain(assignment.title)]
        return same[0] if len(same) == 1 else ""
