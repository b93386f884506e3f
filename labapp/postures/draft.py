"""A posture as it is typed. It keeps every value, valid or not, so that the form can show it again."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import QueryDict

from sandboxes.catalogue import PROBES
from sandboxes.policy.controls import CONTROLS, Control
from sandboxes.policy.posture import MAX_LIST_ITEMS, InputError, Posture
from sandboxes.scenario.probe import Probe


@dataclass(frozen=True)
class Field:
    control: Control
    value: Any
    problem: str

    @property
    def options(self) -> list[tuple[str, str, bool]]:
        """(value, label, chosen). A file may name a narrower range, which gets a box of its own."""
        if self.control.kind == "choice":
            return [(value, label, value == self.value) for value, label in self.control.choices.items()]
        extra = {} if self.control.others else dict.fromkeys(self._unlisted[:MAX_LIST_ITEMS], "")
        return [(value, label, value in self.value) for value, label in (self.control.choices | extra).items()]

    @property
    def others(self) -> str:
        return ", ".join(self._unlisted)

    @property
    def _unlisted(self) -> list[str]:
        return [value for value in self.value if value not in self.control.choices]

    @property
    def probes(self) -> list[Probe]:
        return [probe for probe in PROBES.values() if self.control.key in probe.controls]


@dataclass(frozen=True)
class Draft:
    typed: dict[str, Any]

    @classmethod
    def of(cls, posture: Posture) -> "Draft":
        return cls({key: _shown(control, getattr(posture, key)) for key, control in CONTROLS.items()})

    @classmethod
    def from_form(cls, form: QueryDict) -> "Draft":
        return cls({key: _submitted(control, form) for key, control in CONTROLS.items()})

    def sent(self, key: str) -> list[str]:
        """What a browser sends for this control."""
        value = self.typed[key]
        if CONTROLS[key].kind == "switch":
            return ["on"] * value
        return sorted(value) if CONTROLS[key].kind == "several" else [value.replace("\r\n", "\n")]

    @property
    def as_form(self) -> dict[str, list[str]]:
        return {key: values for key in CONTROLS if (values := self.sent(key))}

    @cached_property
    def _parsed(self) -> Posture | InputError:
        lines = {key: _lines(self.typed[key]) for key, control in CONTROLS.items() if control.kind == "lines"}
        try:
            return Posture.parse(self.typed | lines)
        except InputError as error:
            return error

    @property
    def posture(self) -> Posture | None:
        return self._parsed if isinstance(self._parsed, Posture) else None

    @property
    def fields(self) -> list[Field]:
        problems = self._parsed.problems if isinstance(self._parsed, InputError) else {}
        return [Field(control, self.typed[key], problems.get(key, "")) for key, control in CONTROLS.items()]


def number_text(number: float) -> str:
    return str(number).removesuffix(".0")


def _shown(control: Control, value: Any) -> Any:
    if control.kind == "cap":
        return "" if value is None else number_text(value)
    return "\n".join(value) if control.kind == "lines" else value


def _submitted(control: Control, form: QueryDict) -> Any:
    if control.kind == "switch":
        return control.key in form
    if control.kind == "several":
        return re.findall(r"[^\s,;]+", " ".join(form.getlist(control.key)))
    return form.get(control.key, "")


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
