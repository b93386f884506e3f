"""Two threads at one moment, each with its own connection to PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

import pytest
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from labapp.comparison import baseline
from labapp.config.postgres import base
from labapp.courses.models import Course, lock
from labapp.coursework import attempts, grading
from labapp.coursework.labs.steps.base import FormContext
from labapp.coursework.models import Attempt, Score, Standing
from labapp.runner.claims import claim_first
from labapp.runner.writer import EventWriter
from labapp.runs.models import Run, State
from labapp.runs.scheduling.sweep import sweep
from sandboxes.events import Event
from sandboxes.policy.posture import InputError
from tests.labapp.coursework.classroom import PROBES, Classroom

pytestmark = [pytest.mark.postgres, pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("broker")]


def together(*actions, patience_s=0.15):
    """Each reads all that it wants, then waits for the others before it first writes. Gives results and errors."""
    start, first_write = threading.Barrier(len(actions)), threading.Barrier(len(actions))

    def meet(execute, sql, *arguments):
        if sql.startswith(base.WRITES):
            with suppress(threading.BrokenBarrierError):
                first_write.wait(patience_s)
            first_write.abort()
        return execute(sql, *arguments)

    def act(action):
        try:
            connection.ensure_connection()
            start.wait(60)
            with connection.execute_wrapper(meet):
                return action()
        except (InputError, OperationalError) as error:
            return error
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as threads:
        return list(threads.map(act, actions))


@contextmanager
def without_turns():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(base, "TAKE_TURN", "set local deadlock_timeout = '20ms'")
        yield


@contextmanager
def in_another_turn():
    """Another connection is in the middle of a transaction."""
    other = connection.copy()
    try:
        with other.cursor() as cursor:
            cursor.execute(f"begin; {base.TAKE_TURN}")
        yield
    finally:
        other.close()


@pytest.fixture
def room(heartbeat):
    return Classroom()


def answering(room, seat):
    """A student's prediction, which launches a run."""
    work, step = attempts.work_of(room.assignment, seat), room.assignment.lab.step("guess")
    form = step.form(FormContext(work.variant), {f"{probe}-0": "breached" for probe in PROBES})
    assert form.is_valid()
    return partial(attempts.answer, work, step, form.cleaned_data)


def test_two_runners_claim_a_run_once_and_keep_within_a_quota(launch_for, student):
    claims = [partial(claim_first, runner, ()) for runner in ("one", "two")]
    run = launch_for(student).runs.get()
    assert [claimed.pk for claimed in together(*claims) if claimed] == [run.pk]

    Course.objects.update(student_sandboxes=2)
    launch_for(student, providers=["none", "wasm"])
    together(*claims)
    assert sorted(Run.objects.values_list("state", flat=True)) == [State.QUEUED, State.RUNNING, State.RUNNING]


def test_two_sweeps_end_an_abandoned_run_once(launch_for, student):
    run = launch_for(student).runs.get()
    Run.objects.update(state=State.RUNNING, lease_until=timezone.now() - timedelta(minutes=1))

    assert together(sweep, sweep) == [None, None]
    assert (Run.objects.get().outcome, run.events.count()) == ("lab_error", 1)


def test_an_answer_that_is_sent_twice_counts_once_and_two_graders_score_it_once(room, make_run):
    seat = room.seat("Student 1")
    results = together(answering(room, seat), answering(room, seat))
    assert {type(result) for result in results} == {Attempt, InputError}

    verdicts = {probe: {"verdict": "breached", "evidence": "It got out.", "seen_by": ""} for probe in PROBES}
    ended = make_run(None, task="blast-radius", verdicts=verdicts)
    assert Run.objects.filter(owner=seat.user).update(state=ended.state, outcome=ended.outcome, results=ended.results)
    assert together(*[partial(grading.grade_finished, Attempt.objects.all())] * 2) == [None, None]
    assert list(Score.objects.values_list("standing", "points")) == [(Standing.GRADED, 4)]


def test_an_answer_and_an_instructors_change_do_not_deadlock(room):
    """One locks the student's work and then the course. The other, as an extension does, goes the other way."""

    @transaction.atomic
    def extend(seat):
        lock(room.course)
        room.assignment.extensions.create(seat=seat, extra_attempts=1)
        grading.rescore_all(room.assignment.works.filter(seat=seat))

    def errors(seat, **patience):
        results = together(answering(room, seat), partial(extend, seat), **patience)
        return " ".join(str(result) for result in results if isinstance(result, Exception))

    assert errors(room.seat("Student 1")) == ""
    with without_turns():
        assert "deadlock" in errors(room.seat("Student 2"), patience_s=60)


def test_the_baseline_is_started_once(heartbeat):
    starts = [partial(baseline.start_if_idle, baseline.missing()[0])] * 2
    assert sorted(together(*starts)) == [False, True]

    Run.objects.all().delete()
    with without_turns():
        assert together(*starts, patience_s=60) == [True, True]


def test_a_lone_write_waits_its_turn_and_readers_do_not(course, monkeypatch):
    monkeypatch.setattr(base, "TAKE_TURN", base.TAKE_TURN.replace("'20s'", "'20ms'"))
    with in_another_turn():
        assert Course.objects.get() == course
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("set transaction isolation level repeatable read, read only")
            assert Course.objects.get() == course
        with pytest.raises(OperationalError, match="lock timeout"):
            Course.objects.update(title="Too soon")
        assert Course.objects.get().title == course.title
    monkeypatch.undo()
    assert Course.objects.update(title="In its turn") == 1


def test_a_process_that_freezes_in_its_turn_is_cut_off(course, monkeypatch):
    monkeypatch.setattr(base, "TAKE_TURN", base.TAKE_TURN.replace("'1h'", "'50ms'"))
    with in_another_turn():
        monkeypatch.undo()
        assert Course.objects.update(title="After the frozen one") == 1


def test_a_runs_events_wait_for_no_turn_and_its_end_does(launch_for, student, monkeypatch):
    launch_for(student)
    run, writer = claim_first("one", ()), EventWriter("one")
    journal = writer.open(run.pk)
    journal.add(Event(seq=1, at_ms=0, step=0, signal="lifecycle", kind="started", message=""))
    batch = journal.next_batch()
    monkeypatch.setattr(base, "TAKE_TURN", base.TAKE_TURN.replace("'20s'", "'20ms'"))
    with in_another_turn():
        assert writer._store(batch)
        with pytest.raises(OperationalError, match="lock timeout"):
            writer._store(replace(batch, is_last=True))
    assert run.events.count() == 1
