"""Each student's step, and what they are doing there. It reads scores and the open runs' states, and no report."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum

from django.db.models import OuterRef, Subquery

from labapp.courses.models import Enrolment
from labapp.coursework.attempt_limits import attempts_allowed
from labapp.coursework.attempts import AWAY_MINUTES
from labapp.coursework.gradebook.roll import Roll, TermsBook
from labapp.coursework.labs.lab import Lab
from labapp.coursework.labs.steps.base import BaseStep
from labapp.coursework.labs.steps.explain import Explain
from labapp.coursework.models import Assignment, Score, Standing, StepLaunch, Work
from labapp.coursework.terms import Terms
from labapp.runs.models import UNFINISHED, Run, State

STUCK_ATTEMPTS = 3
STUCK_MINUTES = 10


class Status(Enum):
    STUCK = "Stuck", "bad", "warning"
    RUNNING = "Running", "live", "pulse"
    IN_LINE = "In line", "warn", "clock"
    WORKING = "Working", "live", "arrow"
    DONE = "Done", "good", "check"
    AWAY = "Away", "plain", "pause"
    NOT_STARTED = "Not started", "plain", "dash"

    def __init__(self, label: str, tone: str, icon: str) -> None:
        self.label, self.tone, self.icon = label, tone, icon


@dataclass(frozen=True)
class Position:
    seat: Enrolment
    status: Status
    step: BaseStep | None = None
    why_stuck: str = ""
    finished: Collection[str] = ()  # The steps at which nothing is left for them to do.
    latest_run: int | None = None


@dataclass(frozen=True)
class _Progress:
    work: Work
    scores: Mapping[str, Score]
    terms: Terms
    open_states: Collection[str]
    latest_run: int | None

    def is_settled(self, step: BaseStep) -> bool:
        """A prediction or free text needs only to be given."""
        if not (score := self.scores.get(step.id)):
            return False
        is_given = score.standing in (Standing.GRADED, Standing.UNMARKED)
        needs_only_giving = step.is_locked_once_answered or isinstance(step, Explain)
        return score.is_solved or score.is_overridden or (is_given and needs_only_giving)

    def failures(self, step: BaseStep) -> int:
        score = self.scores.get(step.id)
        return score.attempts_used if score and score.standing == Standing.GRADED else 0

    def is_spent(self, step: BaseStep) -> bool:
        return self.failures(step) >= attempts_allowed(step, self.terms)


def places_of(assignment: Assignment, roll: Roll, now: datetime) -> list[Position]:
    progress, lab = _progress_by_seat(assignment), assignment.lab
    return [
        _place(seat, progress[seat.pk], lab, now) if seat.pk in progress else Position(seat, Status.NOT_STARTED)
        for seat in roll.seats
    ]


def _progress_by_seat(assignment: Assignment) -> dict[int, _Progress]:
    scores: dict[int, dict[str, Score]] = defaultdict(dict)
    for score in Score.objects.filter(work__assignment=assignment):
        scores[score.work_id][score.step] = score
    open_states = defaultdict(set)
    # Asked by state alone, so that the database starts from the few runs that are open.
    for work_pk, state in Run.objects.filter(state__in=UNFINISHED).values_list("launch__step_launch__work", "state"):
        open_states[work_pk].add(state)
    last_launch = StepLaunch.objects.filter(work=OuterRef(OuterRef("pk"))).order_by("-pk").values("launch")[:1]
    last_run = Run.objects.filter(launch=Subquery(last_launch)).order_by("-pk").values("pk")[:1]
    book = TermsBook([assignment])
    return {
        work.seat_id: _Progress(
            work, scores[work.pk], book.terms(assignment, work.seat_id), open_states[work.pk], work.latest_run
        )
        # A work with no step was made by staff, for an override or a comment.
        for work in assignment.works.exclude(step="").annotate(latest_run=Subquery(last_run))
    }


def _place(seat: Enrolment, progress: _Progress, lab: Lab, now: datetime) -> Position:
    finished = {step.id for step in lab.steps if progress.is_settled(step) or progress.is_spent(step)}
    step, why_stuck = lab.step(progress.work.step) or lab.steps[0], ""
    if progress.open_states:
        status = Status.RUNNING if State.RUNNING in progress.open_states else Status.IN_LINE
    elif len(finished) == len(lab.steps):
        status = Status.DONE
    elif now - progress.work.active_at >= timedelta(minutes=AWAY_MINUTES):
        status = Status.AWAY
    else:
        why_stuck = _why_stuck(progress, step, now)
        status = Status.STUCK if why_stuck else Status.WORKING
    return Position(seat, status, None if status == Status.DONE else step, why_stuck, finished, progress.latest_run)


def _why_stuck(progress: _Progress, step: BaseStep, now: datetime) -> str:
    if progress.is_settled(step):
        return ""
    if progress.is_spent(step):
        return "No attempts left"
    if (failures := progress.failures(step)) >= STUCK_ATTEMPTS:
        return f"{failures} attempts without full marks"
    minutes = (now - progress.work.step_since) // timedelta(minutes=1)
    return f"{minutes} minutes on this step" if minutes >= STUCK_MINUTES else ""
