"""Where one person stands at each step of a lab."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.urls import reverse
from django.utils import timezone

from labapp.coursework import attempt_limits, attempts
from labapp.coursework.grading import by_step
from labapp.coursework.labs.steps.base import BaseStep
from labapp.coursework.labs.steps.entries import key_of
from labapp.coursework.models import Attempt, Score, Standing, Work
from labapp.coursework.terms import Terms, held_until, terms_for
from labapp.runs.models import Run


@dataclass(frozen=True)
class Look:
    tone: str
    icon: str
    label: str


@dataclass(frozen=True)
class StepState:
    """One step, with what has been done at it."""

    work: Work
    terms: Terms
    now: datetime
    number: int
    step: BaseStep
    attempts: list[Attempt]
    score: Score | None  # None too while it is held.
    held_until: datetime | None

    @property
    def url(self) -> str:
        return reverse("lab-step", args=[self.work.assignment_id, self.step.id])

    @property
    def last(self) -> Attempt | None:
        return self.attempts[-1] if self.attempts else None

    @property
    def standing(self) -> str:
        return self.last.standing if self.last else ""

    @property
    def is_solved(self) -> bool:
        return bool(self.score and self.score.is_solved)

    @property
    def attempts_left(self) -> int:
        allowed = attempt_limits.attempts_allowed(self.step, self.terms)
        return max(allowed - attempt_limits.attempts_used(self.step, self.attempts), 0)

    @property
    def given_back(self) -> Attempt | None:
        return attempt_limits.given_back(self.attempts) if self.attempts_left else None

    @property
    def counts_from(self) -> datetime:
        """The time that an answer sent now would be late or not by."""
        return self.given_back.made_at if self.given_back else self.now

    @property
    def version(self) -> str:
        """It changes with what the step asks this student, so a form from before a regrade can be told."""
        return key_of(self.step.asked(self.work.variant))

    @property
    def refusal(self) -> str:
        return attempts.refusal(self.work, self.step, self.terms, self.attempts, self.now)

    @property
    def debrief(self) -> str:
        """A last attempt that is still running may be cancelled, and is then given back. So it must be over."""
        is_spent = self.attempts_left == 0 and self.standing in (Standing.GRADED, Standing.UNMARKED)
        is_due = self.is_solved or is_spent or (self.terms.has_closed(self.now) and not self.given_back)
        return self.step.debriefing(self.work.variant) if is_due and not self.held_until else ""

    @property
    def look(self) -> Look:
        if self.standing == Standing.RUNNING:
            return Look("live", "pulse", "Running")
        if self.score and self.score.is_overridden:
            return Look("plain", "info", "Set by staff")
        if self.score and self.score.unmarked:
            return Look("plain", "clock", "Awaits a mark")
        if self.is_solved:
            return Look("good", "check", "Solved")
        if self.last and self.last.is_set_aside:
            return Look("plain", "dash", "Answered" if self.score and self.score.attempt_id else "Not counted")
        if self.standing == Standing.OUTDATED:
            return Look("warn", "again", "Answer again")
        if self.standing == Standing.INTERRUPTED:
            return Look("warn", "pause", "Interrupted")
        if self.last and self.held_until:
            return Look("plain", "dash", "Answered")
        if self.last and self.standing == Standing.GRADED:
            if self.last.share is None:
                return Look("plain", "dash", "Marked")
            return Look("plain", "dash", "Answered") if self.refusal else Look("warn", "again", "Try again")
        return Look("plain", "", "To do")

    @cached_property
    def runs(self) -> list[Run]:
        if self.step.flow == "looks":
            return attempts.runs_looked_at(self.work, self.step)
        return list(self.last.runs.select_related("launch").defer("details")) if self.last else []

    @property
    def hides_runs(self) -> bool:
        """An exam keeps back a prediction's runs, which are its answer, unless a later step asks about them."""
        is_asked_about = bool(self.work.assignment.lab.runs_needed_from(self.step.id))
        return bool(self.held_until) and self.step.is_locked_once_answered and not is_asked_about

    @property
    def counts_last(self) -> bool:
        return attempt_limits.counts_last(self.step, self.terms)

    @property
    def can_look_again(self) -> bool:
        return attempts.can_be_read(self.runs) and not self.refusal and not self.is_solved

    @property
    def turn(self) -> int:
        """It grows with each action at this step, so a form that is sent twice can be told from a new one."""
        return len(self.attempts) + self.work.launches.filter(step=self.step.id).count()


def places_of(work: Work) -> list[StepState]:
    terms, now = terms_for(work.assignment, work.seat), timezone.now()
    made, held = by_step(work.attempts.all()), held_until(work.assignment, work.seat, terms, now)
    scores = {} if held else {score.step: score for score in work.scores.all()}
    return [
        StepState(work, terms, now, number, step, made[step.id], scores.get(step.id), held)
        for number, step in enumerate(work.assignment.lab.steps, 1)
    ]
