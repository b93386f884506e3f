"""Free text, which staff mark."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from django import forms

from labapp.coursework.labs.steps.base import Answer, BaseStep, FormContext, Result, Rewording, Variant
from labapp.coursework.labs.steps.entries import QUESTION_CHANGED, key_of
from labapp.runs.models import Run
from sandboxes.authored.values import Markdown

MAX_ANSWER_CHARS = 10_000


class _Form(forms.Form):
    template_name = "coursework/labs/fields.html"

    text = forms.CharField(label="Your answer", max_length=MAX_ANSWER_CHARS, widget=forms.Textarea({"rows": 6}))

    def __init__(self, question: str, data: Mapping[str, Any] | None, auto_id: str) -> None:
        super().__init__(data, auto_id=auto_id)
        self._question = question

    def clean(self) -> dict[str, Any]:
        """The question is kept too, since a regrade may change it."""
        return self.cleaned_data | {"question": self._question}


class Explain(BaseStep):
    flow = "answers"

    kind: Literal["explain"]
    rubric: Markdown = ""  # For staff alone.

    @property
    def question(self) -> str:
        return self.text.strip() or self.title

    @property
    def wordings(self) -> set[str]:
        return {self.question}

    def asked(self, variant: Variant) -> list[object]:
        return [*super().asked(variant), self.question]

    def reworded(self, answer: Answer, corrections: Mapping[str, str]) -> tuple[Answer, list[Rewording]]:
        if (read := answer.get("question", self.question)) == self.question:
            return answer, []
        gone = Rewording(key_of(self.id, read, ""), read, "", [self.question])
        return {**answer, "question": corrections.get(gone.key) or read}, [gone]

    def form(self, context: FormContext, data: Mapping[str, Any] | None = None) -> forms.Form:
        return _Form(self.question, data, auto_id=f"{self.id}-%s")

    def answer_rows(self, variant: Variant, answer: Answer) -> list[tuple[str, str]]:
        return [("Answer", str(answer.get("text", "")))]

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        is_to_this_question = "text" in answer and answer.get("question", self.question) == self.question
        return Result(share=None) if is_to_this_question else QUESTION_CHANGED
