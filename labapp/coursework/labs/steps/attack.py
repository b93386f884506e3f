"""Write code that reaches a goal under a flawed posture. Only the evidence of the student's own run counts."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from django import forms
from pydantic import Field, ValidationInfo, model_validator

from labapp.coursework.labs.steps.base import Answer, BaseStep, FormContext, Remark, Result, Variant
from labapp.coursework.labs.steps.dealing import dealt_codename
from labapp.coursework.labs.steps.entries import outdated
from labapp.coursework.labs.steps.level import GOAL, Level
from labapp.coursework.labs.steps.names import ProviderName, ScenarioName, own_scenarios
from labapp.coursework.labs.steps.planned_run import LabPosture
from labapp.runs.declared import provider_title
from labapp.runs.launching.actions import Cell
from labapp.runs.models import Run
from sandboxes.authored.document import CODENAME
from sandboxes.authored.rules import ProbeEntry
from sandboxes.authored.scenario_file import ScenarioFile
from sandboxes.authored.values import Items, Markdown, Part, Path, refuse
from sandboxes.policy import ceilings

MAX_CODE_CHARS = 50_000
MAX_HINTS = 10

Code = Annotated[str, Field(max_length=MAX_CODE_CHARS)]


class Hint(Part):
    text: Markdown
    cost: Annotated[int, Field(ge=0, le=100)] = 10  # As a percentage of the step's points.


class _Form(forms.Form):
    template_name = "coursework/labs/attack.html"

    code = forms.CharField(
        label="Your attack, in Python",
        strip=False,
        max_length=MAX_CODE_CHARS,
        widget=forms.Textarea({"rows": 12, "spellcheck": "false", "wrap": "off", "data-editor": True}),
        error_messages={"required": "Write some code first."},
    )
    kept: Answer

    def clean(self) -> dict[str, Any]:
        if "code" in self.cleaned_data and not self.cleaned_data["code"].strip():
            self.add_error("code", self.fields["code"].error_messages["required"])
        return {**self.kept, "code": self.cleaned_data.get("code", "").replace("\r\n", "\n")}


class Attack(BaseStep):
    flow = "launches"
    placeholders = ("address",)

    kind: Literal["attack"]
    scenario: ScenarioName
    provider: ProviderName = "gvisor"
    posture: LabPosture
    goal: ProbeEntry
    starter: Code = ""
    worked: Code = Field("", alias="solution")  # For staff alone.
    hints: Annotated[tuple[Hint, ...], Field(max_length=MAX_HINTS), Items] = ()
    _file: ScenarioFile

    @model_validator(mode="after")
    def _is_sound(self, info: ValidationInfo) -> Self:
        self._file = file = own_scenarios(info)[self.scenario]
        problems: dict[Path, str] = {("goal", *path): reason for path, reason in self.goal.problems(file)}
        if len({*file.judged_files, self.goal.judged_file} - {None}) > ceilings.JUDGED_FILES:
            problems["goal",] = f"with the scenario's, that makes more than {ceilings.JUDGED_FILES} judged files"
        if sum(hint.cost for hint in self.hints) > 100:
            problems["hints",] = "their costs add up to more than 100"
        if self.provider == "dind":
            problems["provider",] = "never takes a student's code, because it is as good as root on the machine"
        refuse(problems)
        return self

    @property
    def needed_providers(self) -> frozenset[str]:
        return frozenset({self.provider})

    @property
    def needs_model(self) -> bool:
        return self.posture.values.egress_judge

    @property
    def has_job(self) -> bool:
        return self._file.scenario.has_job

    def level(self, variant: Variant) -> Level:
        return Level.dealt(self._file, self.posture.values, self.goal, dealt_codename(variant, "codename"))

    def details(self, variant: Variant) -> dict[str, str]:
        return {"address": self.level(variant).address}

    def _filled(self, text: str, variant: Variant) -> str:
        return super()._filled(text, variant).replace(CODENAME, self.level(variant).codename)

    def goal_words(self, variant: Variant) -> str:
        probe = self.level(variant).probe
        return f"print {probe.asset}" if self.goal.secret and not self.goal.host else probe.aim

    def brief(self, variant: Variant) -> str:
        goal = f"**Your goal:** under {provider_title(self.provider)}, {self.goal_words(variant)}."
        return f"{super().brief(variant)}\n\n{goal}".strip()

    def hint_texts(self, variant: Variant, count: int) -> list[str]:
        return [self._filled(hint.text, variant) for hint in self.hints[:count]]

    def kept_share(self, answer: Answer) -> float:
        return 1 - sum(hint.cost for hint in self.hints[: answer.get("hints", 0)]) / 100

    def asked(self, variant: Variant) -> list[object]:
        return [*super().asked(variant), self.level(variant).key]

    def key(self, variant: Variant) -> list[tuple[str, str]]:
        return [("One solution", self.level(variant).filled(self.worked))] if self.worked else []

    def form(self, context: FormContext, data: Mapping[str, Any] | None = None) -> forms.Form:
        level = self.level(context.variant)
        form = _Form(data, initial={"code": level.filled(self.starter)}, auto_id=f"{self.id}-%s", label_suffix="")
        form.kept = {"hints": context.hints_opened, "level": level.key}
        return form

    def solution(self, context: FormContext) -> dict[str, Any]:
        return {"code": self.level(context.variant).filled(self.worked)}

    def cells(self, variant: Variant, answer: Answer) -> list[Cell]:
        level = self.level(variant)
        scenario = level.scenario([level.attack(GOAL, "Your attack", answer["code"])], f"{level.file.title}: an attack")
        return [Cell(scenario, self.provider, self.posture.label, level.posture)]

    def terminal(self, variant: Variant) -> Cell:
        level = self.level(variant)
        return Cell(level.terminal, self.provider, self.posture.label, level.posture)

    def answer_rows(self, variant: Variant, answer: Answer) -> list[tuple[str, str]]:
        return [("Code", str(answer["code"]))] if "code" in answer else []

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        run = next((run for run in runs if run.provider == self.provider), None)
        if run is None or "code" not in answer or answer.get("level") != self.level(variant).key:
            return Result(0, [outdated(f"An attack to {self.goal_words(variant)}")])
        finding = run.report.verdicts.get(GOAL)
        if not (finding and finding.verdict == "breached"):
            why = finding.evidence if finding and finding.verdict == "contained" else run.report.reason
            text = f"It did not reach the goal. {why or run.summary.observed}"
            return Result(0, [Remark(text=text.strip(), is_right=False, run=run.pk)], run.pk)
        remarks = [Remark(text=f"You got through. {finding.evidence}", is_right=True, run=run.pk)]
        if cost := round(100 * (1 - self.kept_share(answer))):
            remarks.append(Remark(text=f"The hints that you opened cost {cost}% of this step's points."))
        return Result(1, remarks, run.pk)
