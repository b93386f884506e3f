import csv
import io

import pytest
from django.urls import reverse
from django.utils import timezone

from labapp.accounts.models import User
from labapp.comparison.tradeoff import class_runs
from labapp.comparison.tradeoff.chart import chart_of
from labapp.comparison.tradeoff.series import Source, measured_series
from labapp.courses.models import Enrolment, Role
from labapp.runs.models import Launch, Run, State
from labapp.runs.scheduling.runners import Runners

pytestmark = pytest.mark.usefixtures("heartbeat")


@pytest.fixture
def class_run(make_run, course):
    def make(owner, ms, course=course, **fields):
        run = make_run(owner, cold_start_ms=ms, kernel_exposure={"reached": 8, "of": 20}, **fields)
        Run.objects.filter(pk=run.pk).update(course=course)
        return run

    return make


@pytest.fixture
def series(student, course):
    return lambda: measured_series(student, Runners().statuses, course)


def test_the_class_is_its_students_runs_in_this_course(class_run, series, course, classmate, instructor, stranger):
    dropped = User.objects.create_user("dropped")
    Enrolment.objects.create(course=course, user=dropped, role=Role.STUDENT, dropped_at=timezone.now())
    class_run(classmate, 1)
    class_run(classmate, 2, course=stranger.enrolments.get().course)
    class_run(instructor, 3)
    class_run(dropped, 4)
    class_run(classmate, 5, outcome="lab_error")
    Run.objects.filter(pk=class_run(classmate, 6).pk).update(state=State.RUNNING)
    Launch.objects.filter(runs=class_run(classmate, 7)).update(kind=Launch.Kind.TERMINAL)
    [docker] = series()
    assert docker.samples == {Source.CLASS: {"cold_start": [1]}}


def test_kinds_and_sources_stay_apart_in_the_table_and_the_csv(client, class_run, course, student, classmate):
    class_run(None, 100, course=None)
    class_run(student, 200)
    class_run(classmate, 300)
    class_run(classmate, 900, overlapped=2)
    class_run(classmate, 5, start_kind="warm")
    client.force_login(student)
    page = client.get(reverse("tradeoff"), {"course": course.pk})
    link = f"{reverse('tradeoff-csv')}?course={course.pk}"
    assert link in page.text
    rows = list(csv.DictReader(io.StringIO(client.get(link).text)))
    assert [(r["start"], r["source"], float(r["cold_start_ms_median"]), r["cold_start_ms_n"]) for r in rows] == [
        ("cold", "idle baseline", 100, "1"),
        ("cold", "yours, alone", 200, "1"),
        ("cold", "the class, alone", 250, "2"),
        ("cold", "the class, beside other runs", 900, "1"),
        ("warm", "the class, alone", 5, "1"),
    ]
    assert [row.source for row in page.context["rows"]] == [row["source"] for row in rows]
    assert "the class" not in client.get(reverse("tradeoff-csv")).text


def test_a_mark_stands_on_the_classs_larger_source_and_else_on_the_baseline(class_run, series, classmate):
    for provider in ("docker", "gvisor"):
        class_run(None, 100, course=None, provider=provider)
    for ms, overlapped in [(200, 0), (800, 1), (900, 3)]:
        class_run(classmate, ms, overlapped=overlapped)
    chart = chart_of(series(), "exposure", "cold_start")
    assert [mark.cost.median for mark in chart.marks] == [850, 100]
    assert chart.by_source == {"the class, beside other runs": ["Docker"], "idle baseline": ["gVisor"]}


def test_a_student_sees_the_figure_but_no_name_and_no_link(client, class_run, course, student, classmate):
    run = class_run(classmate, 777)
    client.force_login(student)
    for route in ("tradeoff", "tradeoff-csv"):
        text = client.get(reverse(route), {"course": course.pk}).text
        assert "777" in text
        assert classmate.username not in text
        assert run.get_absolute_url() not in text


@pytest.mark.parametrize("route", ["tradeoff", "tradeoff-csv"])
def test_only_a_member_can_choose_a_course(client, route, course, student, stranger):
    def status(user, asked):
        client.force_login(user)
        return client.get(reverse(route), {"course": asked}).status_code

    assert [status(student, asked) for asked in (course.pk, "", "x", "9" * 30)] == [200, 200, 404, 404]
    assert status(stranger, course.pk) == 404
    student.enrolments.update(dropped_at=timezone.now())
    assert status(student, course.pk) == 404


@pytest.mark.parametrize(
    ("limit", "kept"), [("LOOKED_AT", [5, 4]), ("PER_PROVIDER", [5, 4, 1]), ("PER_STUDENT", [5, 4, 2, 1])]
)
def test_only_so_many_of_the_latest_runs_are_read(monkeypatch, class_run, course, student, classmate, limit, kept):
    class_run(student, 1, provider="gvisor")
    for ms, owner in enumerate([student, classmate, classmate, classmate], 2):
        class_run(owner, ms)
    monkeypatch.setattr(class_runs, limit, 2)
    assert [run.report.cold_start_ms for run in class_runs.class_runs(course)] == kept
