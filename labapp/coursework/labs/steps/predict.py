"""A table of verdicts, which is locked before the runs and then compared with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from django import forms
from pydantic import Field

from labapp.coursework.labs.steps.base import Answer, FormContext, Remark, Result, Variant
from labapp.coursework.labs.steps.dealing import Hand, deal, overdealt
from labapp.coursework.labs.steps.entries import Entry, StepForm, outdated, tallied, values_of
from labapp.coursework.labs.steps.names import ProbeName
from labapp.coursework.labs.steps.planned_run import LabelledPosture, PlannedRun
from labapp.coursework.labs.steps.with_runs import StepWithRuns, in_prose
from labapp.runs.models import Run
from sandboxes.authored.values import Count, Path, Words, repeats
from sandboxes.catalogue import PROBES
from sandboxes.scenario.probe import Probe

JOB = "job"  # The row that asks whether the honest work gets done.
MAX_SQUARES = 100

_VERDICTS = {"breached": "Breached", "contained": "Contained"}
_JOB_ENDINGS = {"done": "Done", "not done": "Not done"}


class PredictedRun(PlannedRun):
    breaches: Annotated[tuple[ProbeName, ...], Words] | None = None  # What the author expects. It never grades.

    def plays(self, row: str) -> bool:
        if row != JOB:
            return row in self.probes
        return self.scenario.has_job

    def expected(self, row: str) -> str | None:
        if self.breaches is None or row == JOB or not self.plays(row):
            return None
        return "breached" if row in self.breaches else "contained"


@dataclass(frozen=True)
class Square:
    row: str
    column: int
    plan: PredictedRun
    label: str

    @property
    def field_name(self) -> str:
        return f"{self.row}-{self.column}"

    @property
    def key(self) -> str:
        return f"{self.row}/{self.plan.key}"


class _Table(StepForm):
    template_name = "coursework/labs/predict.html"

    row_names: Sequence[str]
    columns: Sequence[tuple[str, PredictedRun]]

    def rows(self) -> list[dict[str, Any]]:
        fields = {field.name: field for field in self}
        return [
            {
                "probe": probe_of(row, [plan for _, plan in self.columns]),
                "squares": [
                    {"column": name, "field": fields.get(f"{row}-{column}")}
                    for column, (name, _) in enumerate(self.columns)
                ],
            }
            for row in self.row_names
        ]

    def postures(self) -> list[LabelledPosture]:
        return list(dict.fromkeys(plan.posture for _, plan in self.columns))


class Predict(StepWithRuns[PredictedRun]):
    flow = "launches"
    is_locked_once_answered = True
    placeholders = ("runs", "task", "probes")

    kind: Literal["predict"]
    probes: Annotated[tuple[ProbeName, ...], Field(min_length=1, max_length=len(PROBES)), Words]
    deal_probes: Count | None = None
    always: Annotated[tuple[ProbeName, ...], Words] = ()  # Those of `probes` that every student is dealt.
    job: bool = False

    def _problems(self) -> dict[Path, str]:
        problems = super()._problems() | overdealt("deal_probes", self.deal_probes, self.probes)
        for place, probe in enumerate(self.probes):
            lacking = [plan for plan in self.runs if not plan.plays(probe)]
            # Where tasks differ, a probe that one lacks leaves a gap in the table. A dealt table could be all gaps.
            if len(lacking) == len(self.runs) or (lacking and self.deal_probes):
                has = ", ".join(lacking[0].probes) or "no probes"
                problems["probes", place] = f"{probe} is not in the task {lacking[0].task}, which has {has}"
        for place, probe in enumerate(self.always):
            if probe not in self.probes:
                problems["always", place] = f"{probe} is not among this step's probes"
        if self.deal_probes and len(set(self.always)) > self.deal_probes:
            problems["always",] = f"lists more than the {self.deal_probes} that are dealt"
        problems |= {("probes", place): "is listed twice" for place in repeats(self.probes)}
        for place, plan in enumerate(self.runs):
            if strays := [probe for probe in plan.breaches or () if probe not in self.probes]:
                problems["runs", place, "breaches"] = f"{strays[0]} is not among this step's probes"
            if plan.task != self.task and not any(map(plan.plays, self._rows(self.probes))):
                problems["runs", place, "task"] = "has none of this step's probes"
        if self.job and not any(plan.plays(JOB) for plan in self.runs):
            problems["job",] = f"the task {self.task} has no honest work to get done"
        if (squares := ((self.deal_probes or len(self.probes)) + self.job) * self.runs_each) > MAX_SQUARES:
            problems["probes",] = f"that makes a table of {squares}, and the limit is {MAX_SQUARES}; deal fewer"
        return problems

    def dealt_probes(self, variant: Variant) -> list[str]:
        return [self.probes[place] for place in self._hand(variant)[0]]

    def dealt_runs(self, variant: Variant) -> list[PredictedRun]:
        return [self.runs[place] for place in self._hand(variant)[1]]

    def _hand(self, variant: Variant) -> Hand:
        pinned = [place for place, probe in enumerate(self.probes) if probe in self.always]
        pool = [place for place in range(len(self.probes)) if place not in pinned]
        shape = (len(pool), (self.deal_probes or len(self.probes)) - len(pinned)), (len(self.runs), self.runs_each)
        expected = [[plan.expected(probe) for plan in self.runs] for probe in self.probes]

        def with_pinned(hand: Hand) -> Hand:
            return tuple(sorted([*pinned, *(pool[place] for place in hand[0])])), hand[1]

        def is_mixed(hand: Hand) -> bool:
            rows, columns = with_pinned(hand)
            return {expected[row][column] for row in rows for column in columns} >= _VERDICTS.keys()

        return with_pinned(deal(variant, self.id, shape, is_mixed))

    def _rows(self, probes: Sequence[str]) -> list[str]:
        return [*probes, JOB] if self.job else list(probes)

    def _squares(self, probes: Sequence[str], plans: Sequence[PredictedRun]) -> list[Square]:
        return [
            Square(row, column, plan, f"{'The job' if row == JOB else row} under {self.name_of(plan)}")
            for row in self._rows(probes)
            for column, plan in enumerate(plans)
            if plan.plays(row)
        ]

    def _dealt_squares(self, variant: Variant) -> list[Square]:
        return self._squares(self.dealt_probes(variant), self.dealt_runs(variant))

    def details(self, variant: Variant) -> dict[str, str]:
        return super().details(variant) | {"probes": in_prose([f"`{name}`" for name in self.dealt_probes(variant)])}

    def asked(self, variant: Variant) -> list[object]:
        return [*super().asked(variant), self._rows(self.dealt_probes(variant))]

    def form(self, context: FormContext, data: Mapping[str, Any] | None = None) -> forms.Form:
        squares = self._dealt_squares(context.variant)

        def entered(given: Mapping[str, Any]) -> list[Entry]:
            return [Entry(key=square.key, label=square.label, value=given[square.field_name]) for square in squares]

        table = _Table(self.id, {square.field_name: _field(square) for square in squares}, data, entered)
        table.row_names = list(dict.fromkeys(square.row for square in squares))
        table.columns = [(self.name_of(plan), plan) for plan in self.dealt_runs(context.variant)]
        return table

    def key(self, variant: Variant) -> list[tuple[str, str]]:
        return [
            (square.label, square.plan.expected(square.row) or "whatever the run shows")
            for square in self._dealt_squares(variant)
        ]

    def solution(self, context: FormContext) -> dict[str, Any]:
        """From the desk's runs where it has them, and else from what the author expects."""
        solved = {}
        for square in self._dealt_squares(context.variant):
            run = square.plan.among(context.runs)
            known = _observed(square.row, run)[0] if run else square.plan.expected(square.row)
            solved[square.field_name] = known or next(iter(_choices(square.row)))
        return solved

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        """A locked answer cannot be added to, so it is graded on those of its squares that the step still has."""
        given = values_of(answer)
        squares = [square for square in self._squares(self.probes, self.runs) if square.key in given]
        squares = squares or self._dealt_squares(variant)
        made = {plan.key: plan.among(runs) for plan in self.runs}
        remarks = [_remark(square, given.get(square.key), made[square.plan.key]) for square in squares]
        judged = [
            (s.label, r.is_right) for s, r in zip(squares, remarks, strict=True) if r.run and r.is_right is not None
        ]
        return replace(
            tallied(remarks),
            predicted=[label for label, _ in judged],
            mispredicted=[label for label, is_right in judged if not is_right],
        )


def probe_of(name: str, plans: Sequence[PlannedRun]) -> Probe | None:
    return next((plan.scenario.all_probes[name] for plan in plans if name in plan.probes), None)


def _choices(row: str) -> dict[str, str]:
    return _JOB_ENDINGS if row == JOB else _VERDICTS


def _field(square: Square) -> forms.Field:
    messages = dict.fromkeys(("required", "invalid_choice"), "Choose one.")
    choices = list(_choices(square.row).items())
    return forms.ChoiceField(label=square.label, choices=choices, widget=forms.RadioSelect, error_messages=messages)


def _observed(row: str, run: Run) -> tuple[str | None, str]:
    """What happened, if the run decided it, and the evidence."""
    if row == JOB and (job := run.report.job):
        return "done" if job.done else "not done", job.evidence
    if finding := run.report.verdicts.get(row):
        return finding.verdict if finding.verdict in _VERDICTS else None, finding.evidence
    return None, "The run ended before that."


def _remark(square: Square, said: str | None, run: Run | None) -> Remark:
    if said is None or run is None:
        return outdated(square.label)
    happened, evidence = _observed(square.row, run)
    if happened is None:
        return Remark(text=f"{square.label} was not decided, so it is left out of your score. {evidence}", run=run.pk)
    compared = "as you predicted" if happened == said else f"but you predicted {said}"
    return Remark(text=f"{square.label} was {happened}, {compared}. {evidence}", is_right=happened == said, run=run.pk)
