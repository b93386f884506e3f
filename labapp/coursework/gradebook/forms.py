import re
from typing import Any

from django import forms
from django.http import QueryDict

from labapp.coursework.labs.steps.base import BaseStep

MAX_COMMENT_CHARS = 5000
MAX_REASON_CHARS = 500
_POINTS = re.compile(r"[0-9]{1,6}([.,][0-9]{0,2})?|[.,][0-9]{1,2}")


class PointsField(forms.CharField):
    """Text, since a browser's number field refuses the decimal comma or the point, as its language has it."""

    def __init__(self, most: float) -> None:
        widget = forms.TextInput({"inputmode": "decimal", "autocomplete": "off"})
        self.most = round(most, 2)
        rule = f"Give a number from 0 to {self.most:g}, with at most two decimals."
        super().__init__(label=f"Points, of {self.most:g}", widget=widget, error_messages={"required": rule})

    def clean(self, value: Any) -> float:
        text = super().clean(value)
        if not _POINTS.fullmatch(text) or (points := float(text.replace(",", "."))) > self.most:
            raise forms.ValidationError(self.error_messages["required"])
        return points


class _CommentField(forms.CharField):
    def __init__(self, *, required: bool) -> None:
        widget = forms.Textarea({"rows": 2})
        super().__init__(
            label="Comment for the student", max_length=MAX_COMMENT_CHARS, widget=widget, required=required
        )

    def to_python(self, value: Any) -> str:
        """A browser counts a line break as one character, and sends two."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


class MarkForm(forms.Form):
    comment = _CommentField(required=False)

    def __init__(self, step: BaseStep, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["points"] = PointsField(step.points)


class OverrideForm(forms.Form):
    """Taking an override back needs a reason too, and no points."""

    reason = forms.CharField(max_length=MAX_REASON_CHARS, error_messages={"required": "Give a reason."})

    def __init__(self, step: BaseStep, data: QueryDict | None = None, *, takes_back: bool = False) -> None:
        super().__init__(data, auto_id=f"override-{step.id}-%s")
        self.fields["points"] = PointsField(step.points)
        self.takes_back = takes_back

    def clean(self) -> None:
        if self.takes_back:
            self.errors.pop("points", None)
            self.cleaned_data["points"] = None


class CommentForm(forms.Form):
    text = _CommentField(required=True)

    def __init__(self, step_id: str, data: QueryDict | None = None) -> None:
        super().__init__(data, auto_id=f"comment-{step_id}-%s")
