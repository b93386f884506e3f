from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms

from labapp.courses.limits import MOST_CPU_MINUTES, MOST_SANDBOXES, MOST_TOKENS, Limits, default_limits
from labapp.courses.models import Course


@cache
def _zones() -> list[tuple[str, str]]:
    return [("", "UTC"), *((name, name.replace("_", " ")) for name in sorted(available_timezones()) if "/" in name)]


def _sandboxes() -> forms.Field:
    return forms.IntegerField(label="Sandboxes open at once", required=False, min_value=1, max_value=MOST_SANDBOXES)


def _cpu_minutes() -> forms.Field:
    return forms.FloatField(label="CPU minutes a day", required=False, min_value=0, max_value=MOST_CPU_MINUTES)


class CourseForm(forms.ModelForm):  # type: ignore[type-arg]
    time_zone = forms.ChoiceField(
        required=False, choices=_zones, help_text="Due dates are set and shown in it, and daily quotas follow its days."
    )

    class Meta:
        model = Course
        fields = ("title", "time_zone")


class QuotaForm(forms.ModelForm):  # type: ignore[type-arg]
    student_sandboxes = _sandboxes()
    student_cpu_minutes = _cpu_minutes()
    student_tokens = forms.IntegerField(label="Model tokens a day", required=False, min_value=0, max_value=MOST_TOKENS)
    course_sandboxes = _sandboxes()
    course_cpu_minutes = _cpu_minutes()
    time_zone = forms.ChoiceField(label="The day ends at midnight in", required=False, choices=_zones)

    class Meta:
        model = Course
        fields = (*Limits.model_fields, "time_zone")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, default in default_limits():
            self.fields[name].widget.attrs["placeholder"] = f"Default: {default:,.10g}"
