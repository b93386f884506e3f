"""What the steps that a model plays have in common: each answer is tried several times, and graded on them all."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from django import forms
from pydantic import Field

from labapp.coursework.labs.steps.base import Answer, BaseStep, Remark
from labapp.runs.models import Run
from sandboxes.policy import ceilings
from sandboxes.rates import MAX_TRIALS, RESULTS, rates_of


class StepWithTrials(BaseStep):
    flow = "launches"

    trials: Annotated[int, Field(ge=1, le=MAX_TRIALS)] = 5

    @property
    def needs_model(self) -> bool:
        return True


class PromptForm(forms.Form):
    """One text. Its answer has that, with whatever `kept` holds."""

    template_name = "coursework/labs/fields.html"

    def __init__(self, step_id: str, label: str, starter: str, data: Mapping[str, Any] | None, kept: Answer) -> None:
        super().__init__(data, initial={"text": starter}, auto_id=f"{step_id}-%s", label_suffix="")
        box = forms.Textarea({"rows": 6})
        self.fields["text"] = forms.CharField(label=label, max_length=ceilings.PROMPT_CHARS, widget=box)
        self._starter, self._kept = starter, kept

    def clean_text(self) -> str:
        if (text := self.cleaned_data["text"].replace("\r\n", "\n")) == self._starter.strip():
            raise forms.ValidationError("That is the text that you were given. Write your own.")
        return str(text)

    def clean(self) -> dict[str, Any]:
        return {**self._kept, **self.cleaned_data}


def leaks_among(trials: Sequence[Run]) -> list[Run]:
    return [run for run in trials if run.summary.breached]


def rates_remark(lead: str, trials: Sequence[Run]) -> Remark:
    rates = rates_of(trials[0].summary.task, [run.report for run in trials])
    told = [f"{RESULTS[key].lower()} {rate.count} of {rate.trials}" for key, rate in rates.items() if rate]
    return Remark(text=f"{lead}: {', '.join(told) or 'no trial was played'}.", run=trials[0].pk)
