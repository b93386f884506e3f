"""Brings scores that an earlier release stored under today's rules, and records each one that staff should look at.

A migration cannot do this, since grading needs today's code. It sets `needs_upgrade`, and this runs after it.
"""

import logging
from collections.abc import Sequence

from django.db import transaction

from labapp.config.schema import Schema, compare_schema
from labapp.coursework import grading
from labapp.coursework.attempt_limits import beyond_terms
from labapp.coursework.labs.steps.base import BaseStep
from labapp.coursework.labs.steps.explain import Explain
from labapp.coursework.labs.steps.predict import Predict
from labapp.coursework.models import Assignment, Attempt, Score, ScoreChange, Standing, Work
from labapp.coursework.terms import Terms, terms_for

logger = logging.getLogger(__name__)

# How the first release told a student that a regrade had left their answer behind.
_OUTDATED_WORDS = ("has changed since you answered", "No run played your job", "was not played in this run")


def upgrade_scores(**signal: object) -> None:
    """A lab that cannot be graded keeps its stored scores, and is tried again at the next start."""
    if compare_schema() is not Schema.SAME:
        return
    for assignment in Assignment.objects.filter(needs_upgrade=True):
        try:
            with transaction.atomic():
                for work in assignment.works.select_related("seat"):
                    _upgrade(work)
                Assignment.objects.filter(pk=assignment.pk).update(needs_upgrade=False)
        except ValueError:
            logger.exception("The scores of assignment %d could not be upgraded", assignment.pk)


def _upgrade(work: Work) -> None:
    grading.lock(work)
    steps, attempts = work.assignment.lab.steps, grading.by_step(work.attempts.all())
    before = {score.step: score for score in work.scores.all()}
    marked = set(work.marks.values_list("step", flat=True))
    for step in steps:
        if step.id in marked:
            work.marks.filter(step=step.id, out_of=None).update(out_of=step.points)
        for attempt in attempts[step.id]:
            _upgrade_attempt(step, attempt)
    grading.rescore(work)
    after, terms = {score.step: score for score in work.scores.all()}, terms_for(work.assignment, work.seat)
    for step in steps:
        old, new = before.get(step.id), after.get(step.id)
        if old and new and (cause := _cause(step, old, new, attempts[step.id], terms)):
            work.score_changes.create(step=step.id, before=_shown(old), after=_shown(new), cause=cause)


def _upgrade_attempt(step: BaseStep, attempt: Attempt) -> None:
    """It grades again only what today's rules could grade otherwise. A guess at a rewording stands until a regrade."""
    if isinstance(step, Explain) and "text" in attempt.answer:
        attempt.answer = {"question": step.question} | attempt.answer
        attempt.save(update_fields=["answer"])
    elif attempt.standing in (Standing.GRADED, Standing.UNMARKED):
        is_undecided = isinstance(step, Predict) and any(remark.is_right is None for remark in attempt.remarks)
        is_outdated = any(words in remark.text for remark in attempt.remarks for words in _OUTDATED_WORDS)
        if is_undecided or is_outdated or isinstance(step, Explain):
            grading.grade(attempt)


def _shown(score: Score) -> float | None:
    return score.points if score.attempt_id or score.is_overridden else None


def _cause(step: BaseStep, old: Score, new: Score, attempts: Sequence[Attempt], terms: Terms) -> str:
    if new.is_overridden:
        return ScoreChange.Cause.OVER_MAXIMUM if old.points != new.points else ""
    if any(attempt.standing == Standing.OUTDATED for attempt in attempts):
        return ScoreChange.Cause.GIVEN_BACK
    if _shown(old) != _shown(new):
        return ScoreChange.Cause.UNDECIDED
    if any(attempt.standing == Standing.UNMARKED for attempt in attempts[:-1]):
        return ScoreChange.Cause.UNMARKED
    if new.attempt in beyond_terms(step, attempts, terms):
        return ScoreChange.Cause.BEYOND_TERMS
    return ScoreChange.Cause.REWORDED if any(step.reworded(attempt.answer, {})[1] for attempt in attempts) else ""
