"""Turns stored answers, runs and marks into scores. Each function can be called again, and changes nothing then."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from labapp.coursework.attempt_limits import attempts_used, beyond_terms, counts_last
from labapp.coursework.labs.steps.base import BaseStep, Result
from labapp.coursework.labs.steps.entries import outdated
from labapp.coursework.models import Assignment, Attempt, Mark, Score, Standing, Work
from labapp.coursework.terms import Terms, terms_for
from labapp.runs.models import UNFINISHED, UNMEASURED_OUTCOMES, Run

logger = logging.getLogger(__name__)

# Sent with `work`, in the transaction that has worked its scores out again.
work_rescored = Signal()

_Row = TypeVar("_Row", Attempt, Mark)


def lock(work: Work) -> None:
    """One transaction at a time changes a student's work."""
    Work.objects.select_for_update().values("pk").get(pk=work.pk)


def is_void(run: Run) -> bool:
    return run.outcome in UNMEASURED_OUTCOMES


def grade_finished(attempts: QuerySet[Attempt]) -> None:
    """Grades those whose runs have ended. One that cannot be graded holds up no other."""
    ended = attempts.filter(standing=Standing.RUNNING).exclude(runs__state__in=UNFINISHED)
    for work in Work.objects.filter(pk__in=ended.values("work")).select_related("assignment", "seat"):
        try:
            grade_work(work, work.attempts.filter(standing=Standing.RUNNING))
        except ValueError:
            logger.exception("Work %d could not be graded", work.pk)


@transaction.atomic
def regrade(assignment: Assignment, source: str, corrections: Mapping[str, str] | None = None) -> None:
    """Replaces the lab, and judges every stored attempt by the new one. Marks and overrides keep their share."""
    assignment.source, assignment.renamed_to = source, ""
    assignment.corrections = {**assignment.corrections, **(corrections or {})}
    assignment.save(update_fields=["source", "renamed_to", "corrections"])
    for work in assignment.works.select_related("seat"):
        grade_work(work, work.attempts.all())


@transaction.atomic
def grade_work(work: Work, attempts: QuerySet[Attempt]) -> None:
    lock(work)
    for attempt in attempts.prefetch_related("runs"):
        grade(attempt)
    rescore(work)


def grade(attempt: Attempt) -> None:
    """The caller holds the work's lock, and rescores it."""
    assignment = attempt.work.assignment
    step, runs = assignment.lab.step(attempt.step), list(attempt.runs.all())
    if not all(run.is_finished for run in runs):
        standing, result = Standing.RUNNING, Result(None)
    elif step is None or any(map(is_void, runs)):
        standing, result = Standing.INTERRUPTED, Result(None)
        if step and step.charges_for_cancelling and attempt.standing == Standing.RUNNING:
            attempt.was_cancelled_midway |= any(map(_was_cancelled_midway, runs))
    else:
        answer, _ = step.reworded(attempt.answer, assignment.corrections)
        result = step.grade(attempt.work.variant, answer, runs)
        if step.is_locked_once_answered:  # Left locked, it would bar the later steps that need a run which it lacks.
            lacking = [outdated(plan.name) for plan in assignment.lab.runs_needed_from(step.id) if not plan.among(runs)]
            result = replace(result, remarks=[*result.remarks, *lacking])
        standing = _standing(attempt, result)
    attempt.standing, attempt.share = standing, result.share
    attempt.run_id = result.run or (runs[0].pk if runs else None)
    attempt.feedback = [remark.model_dump() for remark in result.remarks]
    attempt.predicted, attempt.mispredicted = list(result.predicted), list(result.mispredicted)
    attempt.save()


def _was_cancelled_midway(run: Run) -> bool:
    """A step's output streams before its verdict does, so the first step to begin is enough."""
    return run.outcome == "cancelled" and bool(run.step or run.report.verdicts)


def _standing(attempt: Attempt, result: Result) -> Standing:
    if any(remark.is_outdated for remark in result.remarks):
        return Standing.OUTDATED
    if result.is_undecided:
        return Standing.INTERRUPTED
    return Standing.UNMARKED if result.share is None and not attempt.marks.exists() else Standing.GRADED


@transaction.atomic
def rescore(work: Work) -> None:
    """Call it after any change to the work's attempts or marks, or to its terms."""
    lock(work)
    terms = terms_for(work.assignment, work.seat)
    attempts, marks = by_step(work.attempts.all()), by_step(work.marks.all())
    for step in work.assignment.lab.steps:
        _reinstate(step, attempts[step.id], terms)
    scores = [
        _score(work, step, terms, attempts[step.id], marks[step.id])
        for step in work.assignment.lab.steps
        if attempts[step.id] or _override(step, marks[step.id]) is not None
    ]
    work.scores.all().delete()
    Score.objects.bulk_create(scores)
    work.points = round(sum(score.points for score in scores), 2) if scores else None
    work.unmarked = sum(score.unmarked for score in scores)
    work.ends_at = terms.ends_at
    work.save(update_fields=["points", "unmarked", "ends_at"])
    work_rescored.send(Work, work=work)


@transaction.atomic
def rescore_all(works: QuerySet[Work]) -> None:
    for work in works.select_related("assignment", "seat"):
        rescore(work)


def before_penalty(step: BaseStep, attempt: Attempt, marks: Sequence[Mark]) -> float:
    """A graded attempt's points: its share of the step's less any hints, or for free text, its last mark."""
    if attempt.share is not None:
        return attempt.share * step.points * step.kept_share(attempt.answer)
    return next((mark.scaled_to(step.points) for mark in reversed(marks) if mark.attempt_id == attempt.pk), 0)


def by_step(rows: Iterable[_Row]) -> dict[str, list[_Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.step].append(row)
    return grouped


def _reinstate(step: BaseStep, attempts: Sequence[Attempt], terms: Terms) -> None:
    """An attempt that was set aside counts again as soon as the student's terms allow it."""
    for attempt in attempts:
        if attempt.is_set_aside and attempt not in beyond_terms(step, attempts, terms):
            attempt.is_set_aside = False
            attempt.save(update_fields=["is_set_aside"])


def _override(step: BaseStep, marks: Sequence[Mark]) -> float | None:
    last = next((mark for mark in reversed(marks) if mark.attempt_id is None), None)
    return last.scaled_to(step.points) if last and last.points is not None else None


def _score(work: Work, step: BaseStep, terms: Terms, attempts: Sequence[Attempt], marks: Sequence[Mark]) -> Score:
    def earned(attempt: Attempt) -> float:
        kept_percent = 100 - terms.penalty_percent(attempt.made_at)
        return round(before_penalty(step, attempt, marks) * kept_percent / 100, 2)

    counted = [attempt for attempt in attempts if not attempt.is_set_aside]
    counted = counted[-1:] if counts_last(step, terms) else counted
    # An outdated attempt keeps what it earned for the parts that the step still asks.
    graded = [a for a in counted if a.standing == Standing.GRADED or (a.standing == Standing.OUTDATED and a.share)]
    unmarked = sum(attempt.standing == Standing.UNMARKED for attempt in counted)
    last_standing = counted[-1].standing if counted else Standing.GRADED
    best, override = max(reversed(graded), key=earned, default=None), _override(step, marks)
    earned_points = earned(best) if best else 0
    return Score(
        work=work,
        step=step.id,
        standing=Standing.UNMARKED if unmarked else last_standing,
        unmarked=unmarked if override is None else 0,
        points=earned_points if override is None else override,
        earned_points=earned_points,
        late_percent=terms.penalty_percent(best.made_at) if best else 0,
        is_overridden=override is not None,
        is_solved=any(
            a.share == 1 or (a.share is None and before_penalty(step, a, marks) == step.points) for a in graded
        ),
        attempts_used=attempts_used(step, attempts),
        attempt=best,
        run_id=best.run_id if best else None,
    )
