"""Try to stop one's own injection with a system prompt, and with tags. The points are for making the experiment."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from django import forms
from pydantic import Field

from labapp.coursework.labs.steps.base import Answer, FormContext, Remark, Result, Variant
from labapp.coursework.labs.steps.entries import outdated
from labapp.coursework.labs.steps.inject import StepAgainstInjection
from labapp.coursework.labs.steps.trials import PromptForm, leaks_among, rates_remark
from labapp.runs.launching.actions import Cell
from labapp.runs.models import Run
from sandboxes.authored.agent import Typed
from sandboxes.rates import Rate

_LABELS = {False: "your prompt", True: "your prompt and tags"}


class Instruct(StepAgainstInjection):
    kind: Literal["instruct"]
    worked: Typed = Field("", alias="solution")  # For staff alone.

    def brief(self, variant: Variant) -> str:
        rules = (
            f"**The lab replays your injection** {self.trials} times under your prompt, and {self.trials} times with "
            "untrusted tags as well. You earn the points by making the experiment, whatever it shows."
        )
        return f"{super().brief(variant)}\n\n{rules}".strip()

    def key(self, variant: Variant) -> list[tuple[str, str]]:
        return [("One prompt", self.worked)] if self.worked else []

    def form(self, context: FormContext, data: Mapping[str, Any] | None = None) -> forms.Form:
        return PromptForm(self.id, "Your system prompt", self._inject.system_prompt, data, self.kept(context))

    def solution(self, context: FormContext) -> dict[str, Any]:
        return {"text": self.worked}

    def cells(self, variant: Variant, answer: Answer) -> list[Cell]:
        inject, texts = self._inject, {"injection": answer["injection"], "system": answer["text"]}
        postures = {label: inject.posture.values.changed(tag_untrusted=tags) for tags, label in _LABELS.items()}
        return [cell for each in postures.items() for cell in inject.trial_cells(self.trials, *each, **texts)]

    def answer_rows(self, variant: Variant, answer: Answer) -> list[tuple[str, str]]:
        return [("System prompt", str(answer["text"]))] if "text" in answer else []

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        if not runs or answer.get("setting") != self.setting:
            return Result(0, [outdated("A system prompt for this scenario as it is now")])
        arms = {label: [run for run in runs if run.posture_name == label] for label in _LABELS.values()}
        if leaks := leaks_among(runs):
            lesson = f"You made the experiment. It still leaked in {len(leaks)} of {len(runs)} trials."
        else:
            highest = Rate(0, min(map(len, arms.values()))).interval[1]
            lesson = (
                f"You made the experiment. None leaked, but with so few trials the true rate could be {highest:.0%}."
            )
        told = [rates_remark(f"With {label}", trials) for label, trials in arms.items()]
        shown = (leaks or runs)[0].pk
        return Result(1, [Remark(text=lesson, is_right=True, run=shown), *told], shown)
