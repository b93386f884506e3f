"""A lab as it would be dealt to a sample student. An assignment deals from a secret of its own."""

from dataclasses import dataclass
from typing import Any

from django import forms

from labapp.coursework.labs.lab import Lab
from labapp.coursework.labs.steps.attack import MAX_HINTS, Attack
from labapp.coursework.labs.steps.base import BaseStep, FormContext, Variant

MAX_STUDENT = 999


@dataclass(frozen=True)
class DealtStep:
    step: BaseStep
    variant: Variant

    def brief(self) -> str:
        return self.step.brief(self.variant)

    def form(self) -> forms.Form:
        return self.step.form(FormContext(self.variant))

    def hints(self) -> list[str]:
        return self.step.hint_texts(self.variant, MAX_HINTS) if isinstance(self.step, Attack) else []

    def debriefing(self) -> str:
        return self.step.debriefing(self.variant)

    def key(self) -> list[tuple[str, str]]:
        return self.step.key(self.variant)


def dealt(lab: Lab, student: str) -> dict[str, Any]:
    """What a preview's template needs. `student` counts from 1, and anything else is the first."""
    number = int(student) if student.isdecimal() and len(student) <= len(str(MAX_STUDENT)) else 1
    number = max(number, 1)
    return {
        "lab": lab,
        "steps": [DealtStep(step, Variant("sample", number - 1)) for step in lab.steps],
        "student": number,
        "next_student": number % MAX_STUDENT + 1,
    }
