"""All that is stored of one student's work, step by step."""

from dataclasses import dataclass, field

from django.db.models import Prefetch

from labapp.coursework import grading
from labapp.coursework.attempt_limits import beyond_terms, counts_last
from labapp.coursework.labs.steps.base import BaseStep
from labapp.coursework.models import Assignment, Attempt, Comment, Mark, Score, Work
from labapp.coursework.terms import Terms
from labapp.runs.models import Run


@dataclass(frozen=True)
class AttemptRecord:
    attempt: Attempt
    answer_rows: list[tuple[str, str]]
    is_late: bool
    is_beyond_terms: bool
    is_superseded: bool
    penalty_percent: int
    marks: list[Mark]


@dataclass(frozen=True)
class StepRecord:
    step: BaseStep
    brief: str = ""  # Empty until the student has been dealt their details.
    key: list[tuple[str, str]] = field(default_factory=list)
    score: Score | None = None
    attempts: list[AttemptRecord] = field(default_factory=list)
    overrides: list[Mark] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)


def step_records(assignment: Assignment, work: Work | None, terms: Terms) -> list[StepRecord]:
    if not work:
        return [StepRecord(step) for step in assignment.lab.steps]
    runs = Prefetch("runs", Run.objects.defer("results", "details", "posture_values"))
    attempts = list(work.attempts.prefetch_related(runs))
    marks, comments = list(work.marks.select_related("by")), list(work.comments.select_related("by"))
    scores = {score.step: score for score in work.scores.all()}

    by_step = grading.by_step(attempts)
    beyond = {attempt for step in assignment.lab.steps for attempt in beyond_terms(step, by_step[step.id], terms)}

    def attempt_record(step: BaseStep, attempt: Attempt) -> AttemptRecord:
        return AttemptRecord(
            attempt=attempt,
            answer_rows=step.answer_rows(work.variant, attempt.answer),
            is_late=terms.is_late(attempt.made_at),
            is_beyond_terms=attempt in beyond,
            is_superseded=counts_last(step, terms)
            and any(later.pk > attempt.pk and not later.is_set_aside for later in by_step[step.id]),
            penalty_percent=terms.penalty_percent(attempt.made_at),
            marks=[mark for mark in marks if mark.attempt_id == attempt.pk],
        )

    return [
        StepRecord(
            step=step,
            brief=step.brief(work.variant),
            key=step.key(work.variant),
            score=scores.get(step.id),
            attempts=[attempt_record(step, attempt) for attempt in by_step[step.id]],
            overrides=[mark for mark in marks if mark.step == step.id and mark.attempt_id is None],
            comments=[comment for comment in comments if comment.step == step.id],
        )
        for step in assignment.lab.steps
    ]
