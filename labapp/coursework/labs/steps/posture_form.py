"""The controls of a posture, as a step's form. Those that matter to the step come first."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from django import forms
from django.http import QueryDict

from labapp.coursework.labs.steps.base import Answer, Remark
from labapp.postures.draft import Draft, Field
from labapp.postures.review import changes
from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.posture import Posture
from sandboxes.prose import counted, listed


@dataclass(frozen=True)
class Brief:
    """What a student is given to work on."""

    start: Posture
    first_keys: tuple[str, ...]
    most_changes: int | None
    hosts: Mapping[str, str] | None = None  # To tick, in place of the stage's usual ones.

    def why_too_many(self, posture: Posture) -> str:
        titles = [change.control.title for change in changes(self.start, posture)]
        if self.most_changes is None or len(titles) <= self.most_changes:
            return ""
        return f"You changed {counted(len(titles), 'control')}: {listed(titles, 8)}. The limit is {self.most_changes}."

    def limit_remarks(self, posture: Posture) -> list[Remark]:
        return [Remark(text=reason, is_right=False)] if (reason := self.why_too_many(posture)) else []


class PostureForm(forms.Form):
    """Its answer is the posture's `values`, with whatever `kept` holds."""

    template_name = "coursework/labs/posture.html"

    def __init__(self, brief: Brief, data: Mapping[str, Any] | None, kept: Answer) -> None:
        super().__init__(None if data is None else _as_query(data))
        self.brief, self._kept = brief, kept

    @property
    def draft(self) -> Draft:
        if isinstance(self.data, QueryDict) and self.is_bound:
            return Draft.from_form(self.data)
        return Draft.of(Posture.parse(self.initial["values"]) if "values" in self.initial else self.brief.start)

    def clean(self) -> dict[str, Any]:
        if not (posture := self.draft.posture):
            titles = [field.control.title for field in self.draft.fields if field.problem]
            raise forms.ValidationError(f"Mend {listed(titles)}.")
        if reason := self.brief.why_too_many(posture):
            raise forms.ValidationError(reason)
        return {**self._kept, "values": posture.model_dump(mode="json")}

    def groups(self) -> dict[str, Any]:
        start = Draft.of(self.brief.start)
        fields = {field.control.key: self._offered(field) for field in self.draft.fields}
        rows = {key: {"field": field, "start": json.dumps(start.sent(key))} for key, field in fields.items()}
        rest = [key for key in rows if key not in self.brief.first_keys]
        return {
            "first": [rows[key] for key in self.brief.first_keys],
            "rest": [rows[key] for key in rest],
            "is_rest_changed": any(self.draft.sent(key) != start.sent(key) for key in rest),
        }

    def _offered(self, field: Field) -> Field:
        if field.control.key != "allowed_hosts" or self.brief.hosts is None:
            return field
        return replace(field, control=replace(field.control, choices=dict(self.brief.hosts)))


def in_order(keys: Iterable[str]) -> tuple[str, ...]:
    wanted = set(keys)
    return tuple(key for key in CONTROLS if key in wanted)


def changed_rows(start: Posture, answer: Answer) -> list[tuple[str, str]]:
    if not isinstance(values := answer.get("values"), dict):
        return []
    rows = [(change.control.title, change.after) for change in changes(start, Posture.parse(values))]
    return rows or [("Changed", "Nothing")]


def _as_query(data: Mapping[str, Any]) -> QueryDict:
    if isinstance(data, QueryDict):
        return data
    query = QueryDict(mutable=True)
    for key, values in data.items():
        query.setlist(key, values if isinstance(values, list) else [values])
    return query
