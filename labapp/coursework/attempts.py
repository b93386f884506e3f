"""What a student does in a lab: launch a step's runs, answer it, or run again what was interrupted."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from labapp.courses.models import Enrolment
from labapp.coursework import grading
from labapp.coursework.attempt_limits import attempts_allowed, attempts_used, given_back
from labapp.coursework.labs.steps.attack import Attack
from labapp.coursework.labs.steps.base import Answer, BaseStep
from labapp.coursework.models import Assignment, Attempt, Standing, StepLaunch, Work
from labapp.coursework.terms import MOST_ATTEMPTS, Terms, terms_for
from labapp.runs.launching.actions import Cell, LaunchRequest, start_launch
from labapp.runs.models import Run
from sandboxes.policy.posture import InputError

AWAY_MINUTES = 60


def work_of(assignment: Assignment, seat: Enrolment) -> Work:
    """It is made at the first visit, which deals the student their details."""
    works = assignment.works.select_related("seat__user")
    if work := works.filter(seat=seat).first():
        return work
    with transaction.atomic():
        Assignment.objects.select_for_update().values("pk").get(pk=assignment.pk)
        last = works.aggregate(last=Max("number", default=-1))["last"]
        return works.get_or_create(assignment=assignment, seat=seat, defaults={"number": last + 1})[0]


def note_activity(work: Work, step: BaseStep) -> None:
    """Coming back from a break starts the time on the step again."""
    now = timezone.now()
    if work.step != step.id or now - work.active_at >= timedelta(minutes=AWAY_MINUTES):
        work.step, work.step_since = step.id, now
    work.active_at = now
    work.save(update_fields=["step", "step_since", "active_at"])


def refusal(work: Work, step: BaseStep, terms: Terms, attempts: Sequence[Attempt], now: datetime) -> str:
    """Why the step takes no new answer, if it does not. `attempts` are those at this step."""
    if work.assignment.course.archived_at:
        return "This course is archived."
    if terms.has_closed(now) and not work.seat.is_staff and not given_back(attempts):
        return "Your exam has ended." if terms.ends_at else "This assignment has closed."
    if awaits_start(work.seat, terms, now):
        return "Start the exam first."
    if any(attempt.standing == Standing.RUNNING for attempt in attempts):
        return "Its runs have not ended yet."
    if attempts_used(step, attempts) and step.is_locked_once_answered:
        return "Your answer is locked."
    if attempts_used(step, attempts) >= attempts_allowed(step, terms) or len(attempts) >= 2 * MOST_ATTEMPTS:
        return "You have used all your attempts at this step."
    if (first := work.assignment.lab.step(step.builds_on)) and not solution_to(work, first.id):
        return f"Solve “{first.title}” first: this step replays your own attack."
    return ""


def awaits_start(seat: Enrolment, terms: Terms, now: datetime) -> bool:
    """Staff try an exam with no clock."""
    return bool(terms.exam_minutes) and not (seat.is_staff or terms.started_at or terms.has_closed(now))


def solution_to(work: Work, step_id: str) -> Answer:
    """Their last answer with full marks at that step, or an empty one."""
    solved = work.attempts.filter(step=step_id, standing=Standing.GRADED, share=1, is_set_aside=False).last()
    return solved.answer if solved else {}


@transaction.atomic
def open_hint(work: Work, step: Attack, number: int) -> None:
    """Opens the hint of this number, counted from 1, if it is the next. So a second click costs nothing."""
    grading.lock(work)
    work.refresh_from_db(fields=["hints"])
    if number == work.hints.get(step.id, 0) + 1 <= len(step.hints):
        work.hints[step.id] = number
        work.save(update_fields=["hints"])


def runs_looked_at(work: Work, step: BaseStep) -> list[Run]:
    """The runs that a step asks about: those of the last launch, or the last answer, at the step that it looks at."""
    source = work.assignment.lab.step(step.looks_at)
    if source and source.flow == "launches":
        attempt = work.attempts.filter(step=source.id).last()
        return list(attempt.runs.select_related("launch")) if attempt else []
    made = work.launches.filter(step=step.looks_at).last()
    return list(made.launch.runs.select_related("launch")) if made else []


def can_be_read(runs: Sequence[Run]) -> bool:
    return bool(runs) and all(run.is_finished and not grading.is_void(run) for run in runs)


@transaction.atomic
def look(work: Work, step: BaseStep, *, via_proxy: bool = False) -> list[Run]:
    """Launches the runs that a step asks about, which costs no attempt. Raises InputError."""
    if step.flow != "looks" or step.looks_at != step.id:
        raise InputError({"step": "This step has no runs of its own to look at."})
    _check_is_open(work, step, timezone.now())
    if not all(run.is_finished for run in runs_looked_at(work, step)):
        raise InputError({"step": "Its runs have not ended yet."})
    return _launch(work, step, step.cells(work.variant, {}), via_proxy)


@transaction.atomic
def answer(work: Work, step: BaseStep, given: Answer, *, via_proxy: bool = False) -> Attempt:
    """`given` is from the step's form. Raises InputError, and then uses no attempt."""
    now = timezone.now()
    _check_is_open(work, step, now)
    runs = []
    if step.flow == "launches":
        runs = _launch(work, step, step.cells(work.variant, given), via_proxy)
    elif step.flow == "looks" and not can_be_read(runs := runs_looked_at(work, step)):
        raise InputError({"step": "This step asks about runs of your own, which must end first."})
    replaced, terms = given_back(list(work.attempts.filter(step=step.id))), terms_for(work.assignment, work.seat)
    made_at = replaced.made_at if replaced and (terms.is_late(now) or terms.has_closed(now)) else now
    attempt = work.attempts.create(step=step.id, answer=given, made_at=made_at, replaces=replaced)
    attempt.runs.set(runs)
    grading.grade(attempt)
    grading.rescore(work)
    return attempt


@transaction.atomic
def run_again(work: Work, step: BaseStep, *, via_proxy: bool = False) -> Attempt:
    """Replaces the last answer's void runs, or all of them if they decided nothing. Raises InputError.

    The answer keeps its time, even past the close.
    """
    grading.lock(work)
    attempt = work.attempts.filter(step=step.id).last()
    if not attempt or attempt.standing != Standing.INTERRUPTED or attempt.is_set_aside:
        raise InputError({"step": "Nothing was interrupted at this step."})
    runs = list(attempt.runs.select_related("launch"))
    void = [run for run in runs if grading.is_void(run)] or runs
    attempt.runs.remove(*void)
    attempt.runs.add(*_launch(work, step, [_cell_of(run) for run in void], via_proxy))
    note_activity(work, step)
    grading.grade(attempt)
    grading.rescore(work)
    return attempt


def _cell_of(run: Run) -> Cell:
    task = run.launch.todays_task(run.task_name)
    return Cell(task, run.provider, run.posture_name, run.posture, start_kind=run.start_kind)


def _check_is_open(work: Work, step: BaseStep, now: datetime) -> None:
    grading.lock(work)
    attempts = list(work.attempts.filter(step=step.id))
    if reason := refusal(work, step, terms_for(work.assignment, work.seat), attempts, now):
        raise InputError({"step": reason})
    note_activity(work, step)


def _launch(work: Work, step: BaseStep, cells: Sequence[Cell], via_proxy: bool) -> list[Run]:
    launch = start_launch(LaunchRequest(work.seat.user, cells, work.assignment.course, via_proxy))
    StepLaunch.objects.create(work=work, step=step.id, launch=launch)
    return list(launch.runs.all())
