"""A step's form, and what sending it does."""

import json
from collections.abc import Mapping
from typing import Any

from django import forms

from labapp.coursework import attempts
from labapp.coursework.lab_page.sheet import StepState
from labapp.coursework.labs.steps.base import FormContext
from labapp.coursework.models import Attempt
from sandboxes.policy.posture import InputError

OUT_OF_DATE = "This step changed in another tab or window. Check your answer, and send it again."
STEP_CHANGED = "Your instructor changed this step while your page was open. Read it again, and then answer."


def awaits_runs(place: StepState) -> bool:
    return place.step.flow == "looks" and not attempts.can_be_read(place.runs)


def form_for(place: StepState, data: Mapping[str, Any] | None = None) -> forms.Form:
    """A new attempt starts from the last one."""
    work, step = place.work, place.step
    runs = place.runs if step.flow == "looks" and not awaits_runs(place) else []
    earlier = attempts.solution_to(work, step.builds_on) if step.builds_on else {}
    form = step.form(FormContext(work.variant, runs, work.hints.get(step.id, 0), earlier), data)
    if place.last and data is None:
        form.initial = {**form.initial, **place.last.answer, **_typed_before(place, place.last, form)}
    return form


def form_after_change(place: StepState, posted: Mapping[str, Any]) -> forms.Form:
    """The step's new form, with the words that were typed in its old one. A tick may now mean another option."""
    form = form_for(place)
    typed = [name for name, field in form.fields.items() if isinstance(field, forms.CharField) and name in posted]
    form.initial = {**form.initial, **{name: posted[name] for name in typed}}
    return form


def _typed_before(place: StepState, last: Attempt, form: forms.Form) -> dict[str, str]:
    """What was read from runs, if they are still the same runs."""
    if place.step.flow != "looks" or set(last.runs.all()) != set(place.runs):
        return {}
    answer_rows = dict(place.step.answer_rows(place.work.variant, last.answer))
    return {
        name: answer_rows[str(field.label)] for name, field in form.fields.items() if str(field.label) in answer_rows
    }


def send(place: StepState, form: forms.Form, *, is_current: bool, via_proxy: bool) -> None:
    """The second half of a double click does nothing. Raises InputError."""
    if is_current:
        attempts.answer(place.work, place.step, form.cleaned_data, via_proxy=via_proxy)
    elif not place.last or place.last.answer != json.loads(json.dumps(form.cleaned_data)):
        raise InputError({"step": place.refusal or OUT_OF_DATE})
