"""A step's form, and the answer that it stores: entries that still make sense after the lab is edited."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django import forms
from pydantic import BaseModel, TypeAdapter, ValidationError

from labapp.coursework.labs.steps.base import Answer, Remark, Result


class Entry(BaseModel):
    key: str  # What was asked, by value.
    label: str  # The same, as the student read it.
    value: str


_ENTRIES = TypeAdapter(list[Entry])


class StepForm(forms.Form):
    """`entered` turns the fields' values into entries. It may raise Django's ValidationError, which uses no attempt."""

    template_name = "coursework/labs/fields.html"

    def __init__(
        self,
        step_id: str,
        fields: Mapping[str, forms.Field],
        data: Mapping[str, Any] | None,
        entered: Callable[[Mapping[str, Any]], list[Entry]],
    ) -> None:
        super().__init__(data, auto_id=f"{step_id}-%s", label_suffix="")
        self.fields.update(fields)
        self._entered = entered

    def clean(self) -> dict[str, Any] | None:
        return None if self.errors else {"entries": _ENTRIES.dump_python(self._entered(self.cleaned_data))}


def entries_of(answer: Answer) -> list[Entry]:
    """An answer to another kind of step has none."""
    try:
        return _ENTRIES.validate_python(answer.get("entries"))
    except ValidationError:
        return []


def values_of(answer: Answer) -> dict[str, str]:
    return {entry.key: entry.value for entry in entries_of(answer)}


def answer_rows_of(answer: Answer) -> list[tuple[str, str]]:
    return [(entry.label, entry.value) for entry in entries_of(answer)]


def key_of(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def tallied(remarks: Sequence[Remark]) -> Result:
    """An equal share for each remark. One that only informs is left out, so it neither earns nor costs."""
    wrong = [remark for remark in remarks if remark.is_right is False]
    run = next((remark.run for remark in (*wrong, *remarks) if remark.run), None)
    counted = [remark for remark in remarks if remark.is_right is not None or remark.is_outdated]
    if not counted:
        return Result(None, remarks, run, is_undecided=True)
    return Result(sum(remark.is_right is True for remark in counted) / len(counted), remarks, run)


def outdated(label: str) -> Remark:
    return Remark(text=f"{label}: the step has changed since you answered, and now asks for this.", is_outdated=True)


QUESTION_CHANGED = Result(0, [Remark(text="The question has changed since you answered.", is_outdated=True)])
