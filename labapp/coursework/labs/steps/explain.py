"""Free text, which staff mark."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from django import forms

from labapp.coursework.labs.steps.base import Answer, BaseStep, Desk, Result, Variant
from labapp.coursework.labs.steps.values import Markdown
from labapp.runs.models import Run

MAX_ANSWER_CHARS = 10_000


class _Form(forms.Form):
    template_name = "coursework/labs/fields.html"

    text = forms.CharField(label="Your answer", max_length=MAX_ANSWER_CHARS, widget=forms.Textarea({"rows": 6}))


class Explain(BaseStep):
    flow = "answers"

    kind: Literal["explain"]
    rubric: Markdown = ""  # For staff alone.

    def form(self, desk: Desk, data: Mapping[str, Any] | None = None) -> forms.Form:
        return _Form(data, auto_id=f"{self.id}-%s")

    def told(self, variant: Variant, answer: Answer) -> list[tuple[str, str]]:
        return [("Answer", str(answer.get("text", "")))]

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        return Result(share=None)
