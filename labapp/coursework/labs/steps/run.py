"""Make these runs."""

from collections.abc import Sequence
from typing import Literal

from labapp.coursework.labs.steps.base import Answer, Remark, Result, Variant
from labapp.coursework.labs.steps.dealing import held
from labapp.coursework.labs.steps.entries import outdated, tallied
from labapp.coursework.labs.steps.planned_run import PlannedRun
from labapp.coursework.labs.steps.with_runs import StepWithRuns
from labapp.runs.models import Run


class MakeRuns(StepWithRuns[PlannedRun]):
    flow = "launches"

    kind: Literal["run"]

    def key(self, variant: Variant) -> list[tuple[str, str]]:
        return [(self.name_of(plan), "Any run that ends") for plan in self.dealt_runs(variant)]

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        plans = held(self.runs, self.dealt_runs(variant), lambda plan: plan.among(runs) is not None)
        return tallied([self._remark(plan, plan.among(runs)) for plan in plans])

    def _remark(self, plan: PlannedRun, run: Run | None) -> Remark:
        if run is None:
            return outdated(self.name_of(plan))
        return Remark(text=f"You ran {self.name_of(plan)}.", is_right=True, run=run.pk)
