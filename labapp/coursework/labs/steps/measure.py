"""Read your own start times."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from django import forms

from labapp.coursework.labs.steps import figures
from labapp.coursework.labs.steps.base import Answer, FormContext, Remark, Result, Variant
from labapp.coursework.labs.steps.dealing import held
from labapp.coursework.labs.steps.entries import Entry, StepForm, outdated, tallied, values_of
from labapp.coursework.labs.steps.planned_run import PlannedRun
from labapp.coursework.labs.steps.with_runs import StepThatLooks
from labapp.runs.models import Run
from labapp.runs.wording import duration
from sandboxes.authored.values import Path

RATIO_TOLERANCE = 0.05

_RATIO = "ratio"
_RATIO_LABEL = "The slowest start divided by the fastest"


class Measure(StepThatLooks):
    kind: Literal["measure"]
    ratio: bool = False

    def _problems(self) -> dict[Path, str]:
        problems = super()._problems()
        if self.ratio and self.runs_each < 2:
            problems["ratio",] = "needs two runs or more for each student"
        return problems

    def _label(self, plan: PlannedRun) -> str:
        return f"Time to start under {self.name_of(plan)}"

    def _by_field(self, variant: Variant) -> dict[str, PlannedRun]:
        return {f"t{place}": plan for place, plan in enumerate(self.dealt_runs(variant))}

    def asked(self, variant: Variant) -> list[object]:
        return [*super().asked(variant), self.ratio]

    def form(self, context: FormContext, data: Mapping[str, Any] | None = None) -> forms.Form:
        plans = self._by_field(context.variant)
        hint = "Give it as your run shows it, with its unit: ms or s."
        fields = {name: _field(self._label(plan), hint, figures.times_ms) for name, plan in plans.items()}
        keys = {name: plan.key for name, plan in plans.items()}
        if self.ratio:
            hint = "Give one number, to two significant figures or more."
            fields[_RATIO], keys[_RATIO] = _field(_RATIO_LABEL, hint, figures.ratios), _RATIO

        def entered(given: Mapping[str, Any]) -> list[Entry]:
            if untimed := [plan for plan in plans.values() if _start_ms(plan.among(context.runs)) is None]:
                raise forms.ValidationError(
                    f"You have no start time under {self.name_of(untimed[0])}, so no attempt was used. "
                    "Make the runs again, and if it is still missing, tell your instructor."
                )
            return [Entry(key=keys[name], label=str(field.label), value=given[name]) for name, field in fields.items()]

        return StepForm(self.id, fields, data, entered)

    def key(self, variant: Variant) -> list[tuple[str, str]]:
        times = [(self._label(plan), "Their own run's figure") for plan in self.dealt_runs(variant)]
        return times + [(_RATIO_LABEL, f"Of their own figures, within {RATIO_TOLERANCE:.0%}")] * self.ratio

    def solution(self, context: FormContext) -> dict[str, Any]:
        times = {
            name: _start_ms(plan.among(context.runs)) or 0 for name, plan in self._by_field(context.variant).items()
        }
        ratio = {_RATIO: f"{_spread(list(times.values())):.2f}"} if self.ratio else {}
        return {name: duration(ms) for name, ms in times.items()} | ratio

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        values = values_of(answer)
        plans = held(self.runs, self.dealt_runs(variant), lambda plan: plan.key in values)
        remarks = [_time_remark(self._label(plan), values.get(plan.key), plan.among(runs)) for plan in plans]
        if self.ratio:
            times = [_start_ms(plan.among(runs)) or 0 for plan in plans]
            remarks.append(_ratio_remark(values.get(_RATIO), times, all(remark.is_right for remark in remarks)))
        return tallied(remarks)


def _field(label: str, hint: str, read: Callable[[str], Sequence[figures.Reading]]) -> forms.Field:
    def check(typed: str) -> None:
        if not read(typed):
            raise forms.ValidationError("That cannot be read as one figure.")

    widget = forms.TextInput({"autocomplete": "off", "class": "figure"})
    return forms.CharField(label=label, help_text=hint, max_length=40, validators=[check], widget=widget)


def _start_ms(run: Run | None) -> float | None:
    return run.report.cold_start_ms if run else None


def _spread(times_ms: Sequence[float]) -> float:
    return max(times_ms) / max(min(times_ms), 0.01)


def _time_remark(label: str, typed: str | None, run: Run | None) -> Remark:
    if typed is None or run is None or (ms := _start_ms(run)) is None:
        return outdated(label)
    is_right = figures.is_time_of(typed, ms)
    verdict = "right" if is_right else "that is not your own run's figure. Copy it without rounding it"
    return Remark(text=f"{label}: {verdict}.", is_right=is_right, run=run.pk)


def _ratio_remark(typed: str | None, times_ms: Sequence[float], are_times_right: bool) -> Remark:
    """A ratio varies less than a time does, so a classmate's would often pass alone."""
    if typed is None:
        return outdated(_RATIO_LABEL)
    if not are_times_right:
        return Remark(text=f"{_RATIO_LABEL} counts once the times are right.", is_right=False)
    # Either time may be the page's rounded figure or the timeline's finer one.
    slowest, fastest = ((ms, figures.as_shown(ms).value) for ms in (max(times_ms), min(times_ms)))
    low, high = _spread([min(slowest), max(fastest)]), _spread([max(slowest), min(fastest)])
    is_right = any(
        low * (1 - RATIO_TOLERANCE) <= value <= high * (1 + RATIO_TOLERANCE) for value, _ in figures.ratios(typed)
    )
    verdict = "right" if is_right else "not yet. Put both times in the same unit, and divide"
    return Remark(text=f"{_RATIO_LABEL}: {verdict}.", is_right=is_right)
