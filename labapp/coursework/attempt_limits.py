"""How many attempts a step allows, and which count against that. Each list is one student's at one step, in order."""

from collections.abc import Sequence

from labapp.coursework.labs.steps.base import BaseStep
from labapp.coursework.models import Attempt, Standing
from labapp.coursework.terms import MOST_ATTEMPTS, Terms


def attempts_allowed(step: BaseStep, terms: Terms) -> int:
    if step.is_locked_once_answered:
        return 1
    return MOST_ATTEMPTS if step.needs_model else terms.attempts or MOST_ATTEMPTS


def counts_last(step: BaseStep, terms: Terms) -> bool:
    """In an exam, trying each option in turn must earn nothing. Where runs show the result anyway, the best counts."""
    return bool(terms.exam_minutes) and step.flow != "launches"


def is_used(step: BaseStep, attempt: Attempt) -> bool:
    """An outdated attempt is free. So is an interrupted one, unless its owner may have learnt from its results."""
    if attempt.standing == Standing.INTERRUPTED:
        return step.is_locked_once_answered or attempt.was_cancelled_midway
    return attempt.standing != Standing.OUTDATED


def attempts_used(step: BaseStep, attempts: Sequence[Attempt]) -> int:
    return sum(is_used(step, attempt) for attempt in attempts)


def beyond_terms(step: BaseStep, attempts: Sequence[Attempt], terms: Terms) -> list[Attempt]:
    """Those that these terms would have refused: made after the close, or with no attempt left."""
    beyond, used = [], 0
    for attempt in attempts:
        if terms.has_closed(attempt.made_at) or used >= attempts_allowed(step, terms):
            beyond.append(attempt)
        used += is_used(step, attempt)
    return beyond


def given_back(attempts: Sequence[Attempt]) -> Attempt | None:
    """The first outdated attempt that the student has not yet made again. They may, even after the close."""
    replaced = {attempt.replaces_id for attempt in attempts}
    outdated = (each for each in attempts if each.standing == Standing.OUTDATED and not each.is_set_aside)
    return next((attempt for attempt in outdated if attempt.pk not in replaced), None)
