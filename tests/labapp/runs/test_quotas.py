"""Each quota's refusal and reset, on stored runs."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from labapp.accounts.models import User
from labapp.courses.limits import Day, default_limits
from labapp.courses.models import Course
from labapp.runner.claims import claim
from labapp.runs.ending import end_runs
from labapp.runs.launching.actions import LaunchRequest, grid_cells, start_launch
from labapp.runs.models import Run, State
from labapp.runs.quotas.admission import RESERVATION_CPU_S, reserve_more
from labapp.runs.quotas.holding import release_held
from labapp.runs.scheduling import jobs, line
from labapp.runs.scheduling.sweep import sweep
from sandboxes.catalogue.terminal import TERMINAL
from sandboxes.policy.posture import InputError
from sandboxes.policy.presets import OPEN, PRESETS
from sandboxes.report import Report, StepRecord, Usage

pytestmark = pytest.mark.usefixtures("broker")


def usage(cpu_s):
    return Usage(cpu_s=cpu_s, memory_mb_s=50, wall_s=2)


def limit(**quotas):
    Course.objects.update(**quotas)


def finish(run, cpu_s=0.1, outcome="completed"):
    report = Report(task="hello", provider="docker", posture=OPEN, outcome=outcome, usage=usage(cpu_s))
    Run.objects.filter(pk=run.pk).update(state=State.FINISHED, **Run.columns_of(report))


def claim_all(launch):
    return [run for waiting in launch.runs.all() if (run := claim("tests", waiting.pk))]


def open_terminals(owner, number=1):
    cells = grid_cells(TERMINAL, ["docker"] * number, {"open": OPEN})
    return start_launch(LaunchRequest(owner, cells, is_terminal=True))


@pytest.fixture
def spend(launch_for):
    def spend(owner, cpu_s, outcome="completed"):
        (run,) = claim_all(launch_for(owner))
        finish(run, cpu_s, outcome)
        return run

    return spend


@pytest.fixture
def set_clock(monkeypatch):
    return lambda *fields: monkeypatch.setattr(timezone, "now", lambda: datetime(*fields, tzinfo=UTC))


def test_a_run_past_the_limit_waits_with_no_job_and_blocks_nobody(client, launch_for, student, classmate):
    limit(student_sandboxes=1)
    launch = launch_for(student, postures=PRESETS)
    (first,) = claim_all(launch)
    theirs = launch_for(classmate)
    assert {pk: place.number for pk, place in line.places(Run.objects.all(), 1).items()} == {theirs.runs.get().pk: 1}
    assert claim_all(theirs)

    Run.objects.update(sent_at=timezone.now() - timedelta(minutes=1))
    sweep()
    assert jobs.waiting("docker") == 0
    client.force_login(student)
    for page in (launch, launch.runs.last()):
        assert (
            "your limit of 1 open sandbox in “Sandboxing”, until one closes" in client.get(page.get_absolute_url()).text
        )

    finish(first)
    sweep()
    release_held()
    assert jobs.waiting("docker") == 1
    assert [bool(run.held_for) for run in launch.runs.all()] == [False, False, True]


def test_a_courses_places_go_to_its_students_in_turn(launch_for, student, classmate, stranger):
    limit(course_sandboxes=1)
    finish(claim_all(own := launch_for(student, postures=PRESETS))[0])
    release_held()
    (first,) = claim_all(own)
    theirs = launch_for(classmate)
    assert claim_all(theirs) == []
    assert "your course's limit of 1 open sandbox" in theirs.runs.get().held_for
    assert claim_all(launch_for(stranger))
    finish(first)
    release_held()
    assert list(Run.objects.filter(state=State.QUEUED, held_for="")) == [theirs.runs.get()]


@pytest.mark.parametrize(("quota", "whose"), [("student_sandboxes", "your"), ("course_sandboxes", "your course's")])
def test_a_launch_is_refused_while_terminals_hold_every_place(launch_for, student, quota, whose):
    limit(**{quota: 2})
    with pytest.raises(InputError, match=f"3 terminals at once would pass {whose} limit of 2"):
        open_terminals(student, 3)
    kept = open_terminals(student, 2)
    for launch in (open_terminals, launch_for):
        with pytest.raises(
            InputError, match=f"{whose} limit of 2 open sandboxes in “Sandboxing”. A place is free as soon as"
        ):
            launch(student)
    finish(claim_all(kept)[0])
    assert len(claim_all(launch_for(student, postures=PRESETS))) == 1


@pytest.mark.parametrize(("quota", "whose"), [("student_cpu_minutes", "Your"), ("course_cpu_minutes", "Your course's")])
def test_spent_minutes_refuse_a_launch_until_the_courses_midnight(
    launch_for, spend, student, classmate, stranger, set_clock, quota, whose
):
    limit(time_zone="Asia/Kolkata", **{quota: 2})
    set_clock(2027, 3, 2, 18, 29)
    waiting, theirs = launch_for(student, postures=PRESETS), launch_for(classmate)
    spend(student, 120)
    refusal = f"{whose} quota of 2 CPU minutes a day is spent in “Sandboxing”. "
    refusal += "It resets at 00:00 on 3 March, Asia/Kolkata (UTC+05:30)."
    with pytest.raises(InputError) as refused:
        launch_for(student)
    assert refused.value.problems == {"launch": refusal}
    assert claim_all(waiting) == []
    assert {(run.outcome, run.report.reason) for run in waiting.runs.all()} == {
        ("cancelled", f"It did not start. {refusal}")
    }
    assert bool(claim_all(theirs)) == (quota == "student_cpu_minutes")
    assert claim_all(launch_for(stranger))

    set_clock(2027, 3, 2, 18, 30)
    assert claim_all(launch_for(student))


def test_reservations_never_add_up_to_more_than_the_quota(launch_for, student):
    limit(student_cpu_minutes=0.75)
    launches = [launch_for(student) for _ in range(20)]
    opened = [run for launch in launches for run in claim_all(launch)]
    assert [run.charged_cpu_s for run in opened] == [20, 20, 5]
    assert Run.objects.filter(state=State.QUEUED, held_for__contains="are reserved").count() == 17
    more_s, refusal = reserve_more(opened[0])
    assert (more_s, "0.75 CPU minutes a day" in refusal) == (0, True)

    finish(opened[1], cpu_s=8)
    assert reserve_more(opened[0])[0] == 12
    limit(student_cpu_minutes=5)
    assert reserve_more(opened[0]) == (RESERVATION_CPU_S, "")


def test_a_lab_error_and_the_baseline_never_count(launch_for, spend, student, monkeypatch):
    monkeypatch.setenv("LAB_STUDENT_CPU_MINUTES", "0.25")
    monkeypatch.setenv("LAB_STUDENT_SANDBOXES", "1")
    spend(None, 600)
    assert len(claim_all(launch_for(None, postures=PRESETS))) == 3
    spend(student, 600, "lab_error")
    abandoned = launch_for(student)
    assert claim_all(abandoned)[0].charged_cpu_s == 15
    end_runs(abandoned.runs.all(), "lab_error", "Its runner stopped answering.")
    assert spend(student, 15, "cancelled").charged_cpu_s == 15
    with pytest.raises(InputError, match="is spent"):
        launch_for(student)


def test_someone_in_no_course_has_the_defaults(client, launch_for, spend):
    loner, other = User.objects.create_user("loner"), User.objects.create_user("other")
    spend(loner, 120 * 60)
    client.force_login(loner)
    page = client.post("/", {"task": "hello", "provider": "docker", "posture": "open"})
    assert (page.status_code, "Your quota of 120 CPU minutes a day is spent" in page.text) == (400, True)
    assert "Spent for today" in client.get("/usage/").text
    assert claim_all(launch_for(other))


@pytest.mark.parametrize(
    ("zone", "noon", "hours", "reset"),
    [
        ("UTC", (2027, 1, 5), 24, "00:00 on 6 January, UTC"),
        ("Europe/Berlin", (2027, 3, 28), 23, "00:00 on 29 March, Europe/Berlin (UTC+02:00)"),
        ("America/Santiago", (2023, 9, 2), 24, "01:00 on 3 September, America/Santiago (UTC-03:00)"),
    ],
)
def test_a_day_follows_the_clocks(zone, noon, hours, reset):
    day = Day.around(datetime(*noon, 12, tzinfo=UTC), ZoneInfo(zone))
    assert (day.end.timestamp() - day.start.timestamp(), day.reset) == (hours * 3600, reset)


@pytest.mark.parametrize("value", ["many", "-1", "nan", "1e9"])
def test_a_bad_default_names_its_setting(monkeypatch, value):
    monkeypatch.setenv("LAB_COURSE_CPU_MINUTES", value)
    with pytest.raises(InputError, match="LAB_COURSE_CPU_MINUTES"):
        default_limits()


def test_the_queries_do_not_grow_with_the_days_runs(client, launch_for, spend, student, classmate):
    def queries():
        with CaptureQueriesContext(connection) as made:
            spend(student, 1)
            client.get("/usage/")
        return len(made)

    client.force_login(student)
    at_first = queries()
    for owner in [student, classmate] * 5:
        spend(owner, 1)
        claim_all(launch_for(owner))
    assert queries() == at_first


def test_a_student_sees_what_is_used_and_left(client, launch_for, spend, student, classmate):
    spend(student, 90)
    spend(classmate, 600)
    claim_all(launch_for(student))
    client.force_login(student)
    page = client.get("/usage/").text
    for words in ("<b>118.2</b> left of 120", "1.5 used, and 0.33 reserved", "11.5 used", "<b>1</b> of 16"):
        assert words in page
    assert "Change quotas" not in page


def test_only_its_instructor_changes_a_courses_quotas(client, course, student, instructor, stranger):
    address, asked = f"/usage/courses/{course.pk}/", {"student_cpu_minutes": "2.5", "time_zone": "Europe/Berlin"}
    for user in (student, stranger):
        client.force_login(user)
        assert (client.get(address).status_code, client.post(address, asked).status_code) == (404, 404)
    client.force_login(instructor)
    assert address in client.get("/usage/").text
    for bad in ({"student_sandboxes": 0}, {"course_cpu_minutes": "inf"}, {"time_zone": "../../etc/passwd"}):
        assert list(client.post(address, asked | bad).context["form"].errors) == list(bad)
    assert Course.objects.get(pk=course.pk).limits == default_limits()

    assert "Europe/Berlin (UTC+0" in client.post(address, asked, follow=True).text
    assert Course.objects.get(pk=course.pk).limits == default_limits().model_copy(update={"student_cpu_minutes": 2.5})


def test_the_run_page_labels_its_estimates_and_shows_no_zero_for_the_unmetered(client, make_run, student):
    client.force_login(student)
    steps = [StepRecord(number=1, title="", outcome=outcome) for outcome in ("completed", "denied")]
    page = client.get(make_run(student, usage=usage(0.004), steps=steps).get_absolute_url()).text
    assert ("0.004 s" in page, "Cheapest" in page) == (True, False)
    page = client.get(make_run(student, task="runaway-loop", usage=usage(0.004), steps=steps).get_absolute_url()).text
    for words in ("0.004 s", "50 MB·s", "(1 call)", "Estimates at example rates", "Cheapest"):
        assert words in page
    page = client.get(make_run(student, usage=Usage(wall_s=2, unmetered="No cgroup.")).get_absolute_url()).text
    assert page.count("Not metered<small>No cgroup.") == 2
    assert "Cheapest" not in page


@pytest.mark.django_db(transaction=True)
def test_a_database_from_before_quotas_opens_whole(client, student, launch_for):
    launch = launch_for(student)
    Run.objects.all().delete()
    released = [("runs", "0002_start_kind"), ("courses", "0001_initial")]
    MigrationExecutor(connection).migrate(released)
    old_runs = MigrationExecutor(connection).loader.project_state(released).apps.get_model("runs", "Run").objects
    cell = {"launch_id": launch.pk, "owner_id": student.pk, "task_name": "hello", "provider": "docker"}
    cell |= {"posture_name": "open", "posture_values": OPEN.model_dump(mode="json")}
    ended = {"state": "finished", "outcome": "completed", "started_at": timezone.now()}
    finished, waiting = old_runs.create(**cell, **ended, results='{"cold_start_ms": 321}'), old_runs.create(**cell)
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())

    client.force_login(student)
    assert "No use was metered" in client.get(f"/runs/{finished.pk}/").text
    assert "<b>120</b> left of 120" in client.get("/usage/").text
    assert claim("tests", waiting.pk)
