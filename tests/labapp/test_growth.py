"""Ten times the stored runs cost the database no more work. The work is counted in SQLite's own steps, not timed."""

from contextlib import contextmanager
from functools import partial

import pytest
from django.db import connection
from django.test import Client

from labapp.comparison.tradeoff import class_runs, series
from labapp.courses.models import Course, Role
from labapp.coursework import attempts
from labapp.coursework.grading import grade_finished
from labapp.coursework.models import Assignment, Attempt
from labapp.runs.ending import cancel_runs
from labapp.runs.models import Run, State, StoredEvent
from labapp.runs.scheduling import durations, line
from labapp.runs.scheduling.runners import Runners
from labapp.runs.scheduling.sweep import sweep
from labapp.runs.sockets.rounds import heads_of
from tests.labapp.conftest import enrolled
from tests.labapp.term import Term

STEPS_A_TICK = 10
CONTROL = "a scan of the runs"


@contextmanager
def counted_steps():
    ticks = []
    connection.connection.set_progress_handler(lambda: ticks.append(STEPS_A_TICK), STEPS_A_TICK)
    try:
        yield ticks
    finally:
        connection.connection.set_progress_handler(None, 0)


def steps_of(action):
    durations._read_once.cache_clear()  # Or the clock would decide which size pays for that query.
    with counted_steps() as ticks:
        action()
    return sum(ticks)


def visits(user, paths):
    def visit(path):
        assert client.get(path).status_code == 200, path

    (client := Client()).force_login(user)
    return {f"{path} as {user}": partial(visit, path) for path in paths}


@pytest.fixture
def small_samples(monkeypatch):
    """So that the smaller database already has more runs than the Tradeoff page reads."""
    monkeypatch.setattr(series, "RUNS_PER_PROVIDER", 5)
    monkeypatch.setattr(class_runs, "LOOKED_AT", 20)


@pytest.mark.usefixtures("broker", "small_samples", "classmate")
def test_no_page_or_chore_grows_with_the_stored_runs(course, student, instructor, make_run, launch_for):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite counts its steps.")
    run = make_run(student, cold_start_ms=100)
    make_run(student, "gvisor", launch=run.launch, cold_start_ms=200)
    StoredEvent.objects.bulk_create(StoredEvent(run=run, seq=seq, line="{}") for seq in (1, 2))
    term = Term(course, assignments=1, runs_a_day=100)
    lab = Assignment.objects.create(course=course, title="Done once", source=term.assignments[0].source)
    attempts.work_of(lab, student.enrolments.get()).attempts.create(step=lab.lab.steps[0].id).runs.add(run)
    last_term = Course.objects.create(title="Last term")
    former = enrolled("former", last_term, Role.INSTRUCTOR)
    former.is_staff = True
    former.save()
    make_run(enrolled("graduate", last_term, Role.STUDENT))

    def launch_and_wait():
        launch = launch_for(student, providers=["docker", "gvisor"])
        line.places(launch.runs.all(), Runners().slots)
        sweep()
        launch_for(student)
        cancel_runs(Run.objects.filter(state=State.QUEUED))

    shared = ["/", "/history/", "/history/?page=2", "/tradeoff/", f"/tradeoff/?course={course.pk}", "/providers/"]
    shared += [run.get_absolute_url(), run.launch.get_absolute_url(), course.get_absolute_url(), "/usage/"]
    graded = f"/assignments/{term.assignments[0].pk}"
    staffs = [
        f"/courses/{course.pk}/gradebook/",
        f"{graded}/grades/",
        f"{graded}/class/",
        f"/usage/courses/{course.pk}/",
    ]
    actions = {
        **visits(student, [*shared, lab.get_absolute_url()]),
        **visits(instructor, shared + staffs),
        **visits(former, ["/history/", "/administration/"]),
        "a launch, its place in line, and the sweep": launch_and_wait,
        "the sweep's grading": lambda: grade_finished(Attempt.objects.all()),
        "the sockets' round": lambda: heads_of([run.pk]),
        CONTROL: Run.objects.filter(step=7).count,
    }
    steps = []
    for runs in (300, 3000):
        term.grow_to(runs, events=runs)
        steps.append({name: steps_of(action) for name, action in actions.items()})
    grown = {name: (tenth, steps[1][name]) for name, tenth in steps[0].items() if steps[1][name] > 1.5 * tenth + 200}
    assert grown.pop(CONTROL)
    assert not grown, "\n".join(f"{name}: {counts}" for name, counts in grown.items())
