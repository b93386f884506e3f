from collections.abc import Mapping
from typing import Any

from django import forms

from labapp.courses.models import Course
from labapp.coursework.exports.shapes import SHAPES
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
