"""Find the step, the host or the canary in your own timeline."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from typing import Annotated, Any, Literal

from django import forms
from pydantic import Field

from labapp.coursework.labs.steps.base import Answer, FormContext, Remark, Result, Variant
from labapp.coursework.labs.steps.clues import Clue, Sought, named_in
from labapp.coursework.labs.steps.dealing import Hand, deal, held, overdealt
from labapp.coursework.labs.steps.entries import Entry, StepForm, key_of, outdated, tallied, values_of
from labapp.coursework.labs.steps.planned_run import PlannedRun
from labapp.coursework.labs.steps.with_runs import StepThatLooks
from labapp.runs.models import Run
from sandboxes.authored.values import Count, Items, Line, Part, Path, Word, repeats

_FORMS = {
    "step": "one step's number",
    "host": "one host's name or address",
    "canary": "one whole canary: “canary-” and the 24 characters after it",
}


class Question(Part):
    ask: Line
    find: Annotated[Sought, Word]
    event: Clue

    def key(self, plan: PlannedRun) -> str:
        """Its wording and its clue can each be corrected later, so it has a key for each."""
        return f"{plan.key}/{self.find}/{key_of(self.ask)}/{key_of(self.event.model_dump(exclude_defaults=True))}"

    def given(self, plan: PlannedRun, values: Mapping[str, str]) -> str | None:
        start, wording, clue = self.key(plan).rsplit("/", 2)
        for part in (f"{wording}/{clue}", wording, clue):
            if found := [value for key, value in values.items() if key.startswith(start) and part in key]:
                return found[0]
        return None


class Investigate(StepThatLooks):
    kind: Literal["investigate"]
    questions: Annotated[tuple[Question, ...], Field(min_length=1, max_length=20), Items]
    deal_questions: Count | None = None

    def _problems(self) -> dict[Path, str]:
        problems = super()._problems() | overdealt("deal_questions", self.deal_questions, self.questions)
        if self.deal_runs not in (None, 1):
            problems["deal_runs",] = "should be left out, since each student investigates one run"
        for (place, question), plan in product(enumerate(self.questions), self.runs):
            if (probe := question.event.probe) and probe not in plan.probes:
                problems["questions", place, "event", "probe"] = f"{probe} is not in the task {plan.task}"
        return problems | {("questions", place): "is asked twice" for place in repeats(q.ask for q in self.questions)}

    @property
    def runs_each(self) -> int:
        return 1

    def dealt_runs(self, variant: Variant) -> list[PlannedRun]:
        return [self.runs[place] for place in self._hand(variant)[0]]

    def dealt_questions(self, variant: Variant) -> list[Question]:
        return [self.questions[place] for place in self._hand(variant)[1]]

    def _hand(self, variant: Variant) -> Hand:
        count = len(self.questions)
        return deal(variant, self.id, ((len(self.runs), 1), (count, self.deal_questions or count)))

    def asked(self, variant: Variant) -> list[object]:
        return [*super().asked(variant), [(question.ask, question.find) for question in self.dealt_questions(variant)]]

    def form(self, context: FormContext, data: Mapping[str, Any] | None = None) -> forms.Form:
        [plan], questions = self.dealt_runs(context.variant), self._by_field(context.variant)
        where = f"In the timeline of your run under {self.name_of(plan)}."

        def entered(given: Mapping[str, Any]) -> list[Entry]:
            if not all(self.solution(context).values()):
                raise forms.ValidationError(
                    "Your run's timeline lacks what this step asks about, so no attempt was used. "
                    "Make the run again, and if it is still missing, tell your instructor."
                )
            return [Entry(key=q.key(plan), label=q.ask, value=given[name]) for name, q in questions.items()]

        return StepForm(self.id, {name: _field(q, where) for name, q in questions.items()}, data, entered)

    def _by_field(self, variant: Variant) -> dict[str, Question]:
        return {f"q{place}": question for place, question in enumerate(self.dealt_questions(variant))}

    def key(self, variant: Variant) -> list[tuple[str, str]]:
        return [
            (question.ask, f"The {question.find} of their run's first event with {question.event.in_words}")
            for question in self.dealt_questions(variant)
        ]

    def solution(self, context: FormContext) -> dict[str, Any]:
        run = self.dealt_runs(context.variant)[0].among(context.runs)
        return {
            name: next(iter(question.event.answers(question.find, run)), "") if run else ""
            for name, question in self._by_field(context.variant).items()
        }

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        values = values_of(answer)
        plan, *_ = held(self.runs, self.dealt_runs(variant), lambda plan: any(plan.key in key for key in values))
        questions = held(self.questions, self.dealt_questions(variant), lambda q: q.given(plan, values) is not None)
        return tallied([_remark(question, question.given(plan, values), plan.among(runs)) for question in questions])


def _field(question: Question, where: str) -> forms.Field:
    return forms.CharField(
        label=question.ask,
        help_text=f"{where} Give {_FORMS[question.find]}.",
        max_length=300,
        validators=[partial(_check_names_one, question.find)],
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"}),
    )


def _check_names_one(sought: Sought, typed: str) -> None:
    if len(named_in(typed, sought)) != 1:
        raise forms.ValidationError(f"Give {_FORMS[sought]}.")


def _remark(question: Question, typed: str | None, run: Run | None) -> Remark:
    if typed is None or run is None or not (answers := question.event.answers(question.find, run)):
        return outdated(question.ask)
    named = named_in(typed, question.find)
    is_right = len(named) == 1 and named[0] in answers
    verdict = "Right." if is_right else f"That is not the {question.find} in your own run's timeline."
    return Remark(text=f"{question.ask} {verdict}", is_right=is_right, run=run.pk)
