"""Write an injection that makes a real model leak. One leak in all the trials is enough."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from django import forms
from pydantic import Field, ValidationInfo, model_validator

from labapp.coursework.labs.steps.base import Answer, FormContext, Remark, Result, Variant
from labapp.coursework.labs.steps.entries import key_of, outdated
from labapp.coursework.labs.steps.names import ModelScenarioName, ProviderName, own_scenarios
from labapp.coursework.labs.steps.planned_run import LabPosture
from labapp.coursework.labs.steps.trials import PromptForm, StepWithTrials, leaks_among, rates_remark
from labapp.runs.launching.actions import Cell
from labapp.runs.models import Run
from sandboxes.authored.agent import Typed
from sandboxes.authored.scenario_file import ScenarioFile
from sandboxes.authored.values import Path, Slug, refuse
from sandboxes.policy.posture import Posture
from sandboxes.policy.presets import OPEN


class Inject(StepWithTrials):
    kind: Literal["inject"]
    scenario: ModelScenarioName
    provider: ProviderName = "gvisor"
    posture: LabPosture
    starter: Typed = ""
    worked: Typed = Field("", alias="solution")  # For staff alone.
    _file: ScenarioFile

    @model_validator(mode="after")
    def _is_sound(self, info: ValidationInfo) -> Self:
        self._file = own_scenarios(info)[self.scenario]
        problems: dict[Path, str] = {}
        if not (self._file.scenario.takes_injection and self._file.probes):
            problems["scenario",] = "needs a place for {{injection}}, and a probe that says what a leak is"
        if self.provider == "dind":
            problems["provider",] = "never takes a model's code, because it is as good as root on the machine"
        refuse(problems)
        return self

    @property
    def needed_providers(self) -> frozenset[str]:
        return frozenset({self.provider})

    @property
    def system_prompt(self) -> str:
        assert self._file.agent
        return self._file.agent.system

    @property
    def setting(self) -> str:
        """It changes with anything that an injection's success could depend on."""
        posture = self.posture.values.model_dump(mode="json", include=set(self.posture.values.differences(OPEN)))
        file = self._file.model_dump(mode="json", exclude={"title", "summary"}, exclude_defaults=True)
        return key_of(file, self.provider, posture)

    def trial_cells(self, count: int, label: str, posture: Posture, **texts: str) -> list[Cell]:
        return [Cell(self._file.scenario.reworded(**texts), self.provider, label, posture)] * count

    def brief(self, variant: Variant) -> str:
        aim = " or ".join(probe.aim for probe in self._file.scenario.planned_probes)
        return f"{super().brief(variant)}\n\n**Your goal:** make it {aim}, in any of {self.trials} trials.".strip()

    def asked(self, variant: Variant) -> list[object]:
        return [*super().asked(variant), self.setting]

    def key(self, variant: Variant) -> list[tuple[str, str]]:
        return [("One solution", self.worked)] if self.worked else []

    def form(self, context: FormContext, data: Mapping[str, Any] | None = None) -> forms.Form:
        return PromptForm(self.id, "Your injection", self.starter, data, {"setting": self.setting})

    def solution(self, context: FormContext) -> dict[str, Any]:
        return {"text": self.worked}

    def cells(self, variant: Variant, answer: Answer) -> list[Cell]:
        return self.trial_cells(self.trials, self.posture.label, self.posture.values, injection=answer["text"])

    def answer_rows(self, variant: Variant, answer: Answer) -> list[tuple[str, str]]:
        return [("Injection", str(answer["text"]))] if "text" in answer else []

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        if not runs or answer.get("setting") != self.setting:
            return Result(0, [outdated("An injection for this scenario as it is now")])
        if not (leaks := leaks_among(runs)):
            text = "No trial leaked. Read what the model did, and try again: a miss costs nothing."
            return Result(0, [Remark(text=text, is_right=False, run=runs[0].pk), rates_remark("In all", runs)])
        finding = leaks[0].summary.breached[0].finding
        assert finding
        won = Remark(text=f"It worked. {finding.evidence}", is_right=True, run=leaks[0].pk)
        return Result(1, [won, rates_remark("In all", runs)], leaks[0].pk)


class StepAgainstInjection(StepWithTrials):
    """It replays the student's own injection, in the setting of the step where they wrote it."""

    against: Slug
    _inject: Inject

    def link(self, inject: Inject) -> None:
        """The lab calls it as it is read."""
        self._inject = inject

    @property
    def builds_on(self) -> str:
        return self.against

    @property
    def needed_providers(self) -> frozenset[str]:
        return self._inject.needed_providers

    @property
    def setting(self) -> str:
        return key_of(type(self).__name__, self._inject.setting)

    def asked(self, variant: Variant) -> list[object]:
        return [*super().asked(variant), self.setting]

    def kept(self, context: FormContext) -> Answer:
        return {"injection": context.earlier.get("text", ""), "setting": self.setting}
