"""What the steps that list their runs have in common."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

from pydantic import Field, ValidationInfo, field_validator, model_validator

from labapp.coursework.labs.steps.base import Answer, BaseStep, Variant
from labapp.coursework.labs.steps.dealing import deal, overdealt
from labapp.coursework.labs.steps.entries import answer_rows_of
from labapp.coursework.labs.steps.names import TaskName, own_scenarios
from labapp.coursework.labs.steps.planned_run import PlannedRun
from labapp.runs.launching.actions import MAX_RUNS_IN_LAUNCH, Cell
from sandboxes.authored.values import Count, Items, Path, Slug, refuse, repeats
from sandboxes.prose import listed

Plan = TypeVar("Plan", bound=PlannedRun)


class StepWithRuns(BaseStep, Generic[Plan]):
    placeholders: ClassVar[tuple[str, ...]] = ("runs", "task")

    task: TaskName
    runs: Annotated[tuple[Plan, ...], Field(min_length=1), Items]
    deal_runs: Count | None = None

    @field_validator("runs", mode="before")
    @classmethod
    def _fit_in_a_launch(cls, runs: Any) -> Any:
        if isinstance(runs, list) and len(runs) > MAX_RUNS_IN_LAUNCH:
            raise ValueError(f"has {len(runs)} runs, and a launch holds {MAX_RUNS_IN_LAUNCH}")
        return runs

    @field_validator("runs")
    @classmethod
    def _have_a_task(cls, runs: tuple[Plan, ...], info: ValidationInfo) -> tuple[Plan, ...]:
        return tuple(plan.with_task(plan.task or info.data.get("task", ""), own_scenarios(info)) for plan in runs)

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        refuse(self._problems())
        return self

    def _problems(self) -> dict[Path, str]:
        problems = overdealt("deal_runs", self.deal_runs, self.runs)
        for place in repeats(map(self.name_of, self.runs)):
            problems["runs", place] = "has the provider and label of an earlier run; give its posture another label"
        return problems | {("runs", place): "repeats an earlier run" for place in repeats(p.key for p in self.runs)}

    @property
    def needed_providers(self) -> frozenset[str]:
        return frozenset(plan.provider for plan in self.runs)

    @property
    def needs_model(self) -> bool:
        return any(plan.posture.values.egress_judge for plan in self.runs)

    @property
    def runs_each(self) -> int:
        return self.deal_runs or len(self.runs)

    def dealt_runs(self, variant: Variant) -> list[Plan]:
        [places] = deal(variant, self.id, ((len(self.runs), self.runs_each),))
        return [self.runs[place] for place in places]

    def name_of(self, plan: Plan) -> str:
        return plan.name if all(other.task == plan.task for other in self.runs) else f"{plan.name}, {plan.task}"

    def details(self, variant: Variant) -> dict[str, str]:
        plans = self.dealt_runs(variant)
        tasks = dict.fromkeys(f"“{plan.scenario.title}”" for plan in plans)
        return {"runs": in_prose([f"**{self.name_of(plan)}**" for plan in plans]), "task": in_prose(list(tasks))}

    def asked(self, variant: Variant) -> list[object]:
        return [*super().asked(variant), [plan.key for plan in self.dealt_runs(variant)]]

    def cells(self, variant: Variant, answer: Answer) -> list[Cell]:
        story_number = variant.own_random(self.id).randrange(1, 10**9)
        return [plan.cell(story_number) for plan in self.dealt_runs(variant)]

    def answer_rows(self, variant: Variant, answer: Answer) -> list[tuple[str, str]]:
        return answer_rows_of(answer)


class StepThatLooks(StepWithRuns[PlannedRun]):
    flow = "looks"

    earlier: Slug | None = Field(default=None, alias="looks_at")

    @property
    def looks_at(self) -> str:
        return self.earlier or self.id


def in_prose(items: Sequence[str]) -> str:
    return listed(items, most=len(items))
