from typing import Any

from django import forms
from django.utils import timezone

from labapp.coursework.assignments.wall_clock import WallClockField
from labapp.coursework.models import Assignment
from labapp.coursework.terms import MOST_ATTEMPTS, MOST_EXAM_MINUTES

RULES = ("late_percent", "is_late_daily", "attempts", "exam_minutes")


class AssignmentForm(forms.ModelForm):  # type: ignore[type-arg]
    """Its instance has a course, and need not be saved yet."""

    opens_at = WallClockField(label="Opens", is_deadline=False, help_text="Empty is now.")
    due_at = WallClockField(label="Due", help_text="Empty is no due date.")
    closes_at = WallClockField(label="Closes", help_text="No work is taken after it. Empty is never.")
    late_percent = forms.IntegerField(label="Late penalty, in percent", required=False, min_value=0, max_value=100)
    is_late_daily = forms.BooleanField(label="Take it off for each 24 hours begun, and not just once", required=False)
    attempts = forms.IntegerField(
        label="Attempts at each step",
        required=False,
        min_value=1,
        max_value=MOST_ATTEMPTS,
        help_text="The best counts. Empty is no limit. A prediction always has one.",
    )
    exam_minutes = forms.IntegerField(
        label="As an exam, minutes on the clock",
        required=False,
        min_value=1,
        max_value=MOST_EXAM_MINUTES,
        help_text="Each student's clock runs from their own start, and the rest of the site is shut to them meanwhile. "
        "Feedback waits for the close. Empty is no exam.",
    )

    class Meta:
        model = Assignment
        fields = ("title", "opens_at", "due_at", "closes_at", *RULES)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance.pk:
            self.initial["opens_at"] = None
        for name, field in self.fields.items():
            if isinstance(field, WallClockField):
                field.set_up(self.instance.course.zone, self.initial[name])

    def clean_title(self) -> str:
        title: str = self.cleaned_data["title"]
        if self.instance.course.assignments.exclude(pk=self.instance.pk).filter(title=title).exists():
            raise forms.ValidationError("This course has an assignment with this title already. Give it another.")
        return title

    def clean_opens_at(self) -> Any:
        return self.cleaned_data["opens_at"] or timezone.now()

    def clean_late_percent(self) -> int:
        return self.cleaned_data["late_percent"] or 0

    def clean(self) -> None:
        opens_at, due_at, closes_at = map(self.cleaned_data.get, ("opens_at", "due_at", "closes_at"))
        if opens_at and due_at and due_at <= opens_at:
            self.add_error("due_at", "It must be due after it opens.")
        if opens_at and closes_at and closes_at <= opens_at:
            self.add_error("closes_at", "It must close after it opens.")
        elif due_at and closes_at and closes_at < due_at:
            self.add_error("closes_at", "It cannot close before it is due.")
        if self.cleaned_data.get("late_percent") and not due_at and "due_at" not in self.errors:
            self.add_error("late_percent", "A late penalty needs a due date.")
        if self.cleaned_data.get("exam_minutes") and not closes_at and "closes_at" not in self.errors:
            self.add_error("closes_at", "An exam needs a close, which is when its feedback is shown.")
