"""Attempts, penalties and marks. The runs here are ended by the test, since only their bookkeeping is in question."""

from contextlib import nullcontext
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from labapp.coursework import attempts, grading
from labapp.coursework.labs.steps.base import FormContext
from labapp.coursework.models import Assignment, Attempt, Extension, Mark, Standing
from labapp.coursework.terms import Terms
from labapp.runs.ending import end_runs
from labapp.runs.models import Run, State
from sandboxes.policy.posture import InputError
from sandboxes.report import Finding, Report

LAB = """
name: bookkeeping
title: Bookkeeping
minutes: 5
steps:
  - {id: make, kind: run, title: Make, points: 10, task: hello, runs: [{provider: docker}]}
  - id: guess
    kind: predict
    title: Guess
    points: 4
    task: read-ssh-key
    probes: [read-ssh-key]
    runs: [{provider: none}, {provider: docker}]
  - {id: say, kind: explain, title: Say, points: 2}
"""
DUE = datetime(2027, 3, 27, 22, 59, tzinfo=UTC)
HOUR = timedelta(hours=1)


@pytest.fixture
def work(course, student, heartbeat):
    assignment = Assignment.objects.create(course=course, title="Bookkeeping", source=LAB)
    return attempts.work_of(assignment, student.enrolments.get())


def change(work, **terms):
    Assignment.objects.update(**terms)
    work.assignment.refresh_from_db()


def answer(work, step_id, data=None):
    step = work.assignment.lab.step(step_id)
    form = step.form(FormContext(work.variant), data or {})
    assert form.is_valid(), form.errors
    return attempts.answer(work, step, form.cleaned_data)


def predict(work):
    return answer(work, "guess", {"read-ssh-key-0": "breached", "read-ssh-key-1": "breached"})


def finish(runs, verdict="breached"):
    for run in runs.exclude(state=State.FINISHED):
        verdicts = {"read-ssh-key": Finding(verdict=verdict, evidence="Seen.", seen_by="test")}
        report = Report(
            task=run.task_name, provider=run.provider, posture=run.posture, outcome="completed", verdicts=verdicts
        )
        Run.objects.filter(pk=run.pk).update(state=State.FINISHED, **Run.columns_of(report))


def points(work):
    grading.grade_finished(Attempt.objects.all())
    work.refresh_from_db()
    return work.points


def test_grading_waits_for_every_run_and_can_be_repeated(work):
    attempt = predict(work)
    finish(attempt.runs.filter(provider="none"))
    assert points(work) == 0
    finish(attempt.runs, "contained")
    assert points(work) == 2
    grading.regrade(work.assignment, LAB)
    assert points(work) == 2
    assert work.scores.get().run in attempt.runs.all()


@pytest.mark.parametrize(("hours_to_due", "expected"), [(1, 10), (-1, 7)])
def test_work_counts_from_its_launch(work, hours_to_due, expected):
    change(work, due_at=timezone.now() + hours_to_due * HOUR, late_percent=30)
    attempt = answer(work, "make")
    finish(attempt.runs)
    attempt.runs.update(started_at=timezone.now() + 5 * HOUR, finished_at=timezone.now() + 5 * HOUR)
    assert points(work) == expected


def test_a_lab_error_uses_no_attempt(work):
    change(work, attempts=1)
    end_runs(answer(work, "make").runs.all(), "lab_error", "Its runner stopped answering.")
    assert points(work) == 0
    finish(answer(work, "make").runs)
    assert points(work) == 10
    with pytest.raises(InputError, match="used all your attempts"):
        answer(work, "make")


def test_a_lab_error_can_be_run_again_after_the_close_with_no_penalty(work):
    attempt = answer(work, "make")
    change(work, due_at=timezone.now(), closes_at=timezone.now(), late_percent=50)
    end_runs(attempt.runs.all(), "lab_error", "Its runner stopped answering.")
    assert points(work) == 0
    with pytest.raises(InputError, match="has closed"):
        answer(work, "make")
    finish(attempts.run_again(work, work.assignment.lab.step("make")).runs)
    assert points(work) == 10


def test_cancelling_does_not_unlock_a_prediction(work):
    attempt = predict(work)
    finish(attempt.runs.filter(provider="none"))
    seen = attempt.runs.get(provider="none")
    end_runs(attempt.runs.all(), "cancelled", "It was cancelled.")
    assert points(work) == 0
    with pytest.raises(InputError, match="locked"):
        predict(work)
    again = attempts.run_again(work, work.assignment.lab.step("guess"))
    assert (again.pk, again.runs.count(), again.runs.get(provider="none")) == (attempt.pk, 2, seen)
    finish(again.runs)
    assert points(work) == 4


def test_a_prediction_that_no_run_decided_has_no_score_and_can_be_run_again(work):
    finish(predict(work).runs, "inconclusive")
    assert (points(work), work.scores.get().standing, work.scores.get().attempt) == (0, Standing.INTERRUPTED, None)
    finish(attempts.run_again(work, work.assignment.lab.step("guess")).runs)
    assert points(work) == 4


@pytest.mark.parametrize(
    ("outcome", "steps_begun", "used"), [("cancelled", 0, 0), ("cancelled", 1, 1), ("lab_error", 1, 0)]
)
def test_cancelling_a_harden_run_that_has_begun_uses_the_attempt_for_good(work, outcome, steps_begun, used):
    change(work, attempts=1, source=LAB + "  - {id: lock, kind: harden, title: Lock, contain: [read-ssh-key]}")
    step, posture = work.assignment.lab.step("lock"), {"posture": "open", "values": {}}
    attempt = attempts.answer(work, step, posture)
    attempt.runs.update(step=steps_begun)
    end_runs(attempt.runs.all(), outcome, "")
    assert (points(work), work.scores.get().attempts_used) == (0, used)
    end_runs(attempts.run_again(work, step).runs.all(), "cancelled", "It was cancelled before it started.")
    assert (points(work), work.scores.get().attempts_used) == (0, used)
    with pytest.raises(InputError, match="used all your attempts") if used else nullcontext():
        attempts.answer(work, step, posture)


def test_a_refused_launch_uses_no_attempt(work, add_provider):
    add_provider("docker", available=False, reason="Its engine did not start.")
    with pytest.raises(InputError, match="Docker is unavailable"):
        predict(work)
    assert not work.attempts.exists()


def test_a_mark_takes_the_penalty_and_an_override_does_not(work):
    change(work, due_at=timezone.now() - HOUR, late_percent=50)
    attempt = answer(work, "say", {"text": "Because."})
    assert (points(work), work.unmarked, attempt.standing) == (0, 1, Standing.UNMARKED)
    seen = []
    for given in ({"attempt": attempt, "points": 2}, {"points": 1.5}, {"points": None}):
        Mark.objects.create(work=work, step="say", **given)
        grading.grade(attempt)
        grading.rescore(work)
        seen.append((work.points, work.unmarked))
    assert seen == [(1, 0), (1.5, 0), (1, 0)]


def test_a_step_that_a_regrade_removed_comes_back_with_its_points(work):
    finish(answer(work, "make").runs)
    grading.regrade(work.assignment, LAB.replace("id: make", "id: other"))
    assert points(work) is None
    grading.regrade(work.assignment, LAB)
    assert points(work) == 10


@pytest.mark.parametrize(
    ("late", "is_daily", "percent"),
    [(0 * HOUR, True, 0), (timedelta(seconds=1), True, 40), (24 * HOUR, True, 40), (25 * HOUR, True, 80),
     (99 * HOUR, True, 100), (99 * HOUR, False, 40)],
)  # fmt: skip
def test_the_penalty(late, is_daily, percent):
    terms = Terms.of(Assignment(due_at=DUE, late_percent=40, is_late_daily=is_daily), None)
    assert terms.penalty_percent(DUE + late) == percent


def test_an_extension_only_adds():
    assignment = Assignment(due_at=DUE, closes_at=DUE + HOUR, attempts=2)
    later = Terms.of(assignment, Extension(due_at=DUE + 9 * HOUR, extra_attempts=1))
    assert (later.due_at, later.closes_at, later.attempts) == (DUE + 9 * HOUR, DUE + 9 * HOUR, 3)
    assert Terms.of(assignment, Extension(due_at=DUE - HOUR, closes_at=DUE)) == Terms.of(assignment, None)
    endless = Terms.of(Assignment(), Extension(due_at=DUE, closes_at=DUE, extra_attempts=1))
    assert (endless.due_at, endless.closes_at, endless.attempts) == (None, None, None)
