"""A launch needs a seat on a shared site, and is for the course that its owner chose."""

import pytest
from django.urls import reverse
from django.utils import timezone

from labapp.accounts.models import User
from labapp.courses.models import Course, Role
from labapp.runs.models import Launch, Run, State
from labapp.runs.quotas.holding import release_held
from labapp.runs.scheduling.sweep import sweep
from tests.labapp.courses.people.acts import browser_of
from tests.labapp.runs.test_quotas import claim_all, finish, open_terminals

pytestmark = pytest.mark.usefixtures("broker", "heartbeat")
ASKED = {"task": "hello", "provider": "docker", "posture": "open"}
FORMS = ("/", "/terminal/")


def join_another(user, title="Networks"):
    course = Course.objects.create(title=title)
    course.enrolments.create(user=user, role=Role.STUDENT, claimed_at=timezone.now())
    return course


def unseat(user, how):
    if how == "dropped":
        user.enrolments.update(dropped_at=timezone.now())
    else:
        Course.objects.update(archived_at=timezone.now())


@pytest.mark.parametrize("how", ["dropped", "archived"])
@pytest.mark.parametrize("shared_by", ["setting", "proxy"])
def test_without_a_seat_nothing_launches_on_a_shared_site(settings, student, make_run, how, shared_by):
    settings.LAB_IS_SHARED = shared_by == "setting"
    headers = {"X-Forwarded-For": "127.0.0.1"} if shared_by == "proxy" else {}
    client, earlier = browser_of(student), make_run(student)
    ways = [*FORMS, reverse("repeat-run", args=[earlier.pk]), reverse("repeat-launch", args=[earlier.launch_id])]

    def refusals():
        return ["You need a seat" in client.post(way, ASKED, headers=headers, follow=True).text for way in ways]

    assert (refusals(), Run.objects.count()) == ([False] * 4, 5)
    unseat(student, how)
    assert (refusals(), Run.objects.count()) == ([True] * 4, 5)
    for page in (*FORMS, "/usage/"):
        assert "You need a seat" in client.get(page, headers=headers).text
    assert "left of 120" not in client.get("/usage/", headers=headers).text

    User.objects.update(is_staff=True)
    assert (refusals(), Run.objects.filter(course=None).count()) == ([False] * 4, 5)


@pytest.mark.parametrize("how", ["dropped", "archived"])
def test_losing_the_seat_closes_a_terminal_and_lets_a_run_finish(launch_for, student, how):
    (terminal,), run = claim_all(open_terminals(student)), launch_for(student).runs.get()
    Run.objects.update(sent_at=timezone.now())
    sweep()
    assert not Run.objects.filter(cancel_requested=True)
    unseat(student, how)
    sweep()
    assert (Run.objects.get(cancel_requested=True), Run.objects.get(state=State.QUEUED)) == (terminal, run)


@pytest.mark.parametrize("form", FORMS)
def test_a_student_of_two_courses_chooses_one_of_their_own(course, student, stranger, form):
    client = browser_of(student)
    assert 'name="course"' not in client.get(form).text
    second = join_another(student)
    for chosen in (course, second):
        client.post(form, ASKED | {"course": chosen.pk})
        assert Run.objects.last().course == chosen
        assert f'<option value="{chosen.pk}" selected>' in client.get(form).text
        Run.objects.update(state=State.FINISHED, outcome="completed", finished_at=timezone.now())

    for wrong in (stranger.enrolments.get().course_id, "x", "9" * 30):
        assert "no seat in the course that was chosen" in client.post(form, ASKED | {"course": wrong}).text
    second.enrolments.update(dropped_at=timezone.now())
    assert "no longer have a seat in “Networks”" in client.post(form, ASKED | {"course": second.pk}).text
    assert Launch.objects.count() == 2


def test_joining_a_second_course_lifts_no_quota_and_moves_no_run(launch_for, course, student):
    (first,) = claim_all(launch_for(student))
    finish(first, cpu_s=120 * 60)
    second, client = join_another(student), browser_of(student)
    again = reverse("repeat-run", args=[first.pk])
    assert "a day is spent in “Sandboxing”" in client.post("/", ASKED).text

    client.post("/", ASKED | {"course": second.pk})
    assert "a day is spent in “Sandboxing”" in client.post(again, follow=True).text
    assert [run.course for run in Run.objects.all()] == [course, second]
    page = client.get("/usage/")
    own = {quotas[0].course: quotas[0].left_cpu_s for quotas, _ in page.context["by_course"]}
    assert own == {course: 0, second: 120 * 60}
    assert all(f"<h2>{title}</h2>" in page.text for title in ("Sandboxing", "Networks"))


def test_a_sandbox_counts_only_in_its_own_course(course, student):
    second, client = join_another(student, "N" * 200), browser_of(student)
    Course.objects.update(student_sandboxes=1)
    for chosen in (course, second, second):
        client.post("/", ASKED | {"course": chosen.pk})
    opened = [claim_all(launch) for launch in Launch.objects.order_by("pk")]
    assert list(map(len, opened)) == [1, 1, 0]
    assert len(Run.objects.last().held_for) <= Run._meta.get_field("held_for").max_length
    finish(opened[1][0])
    release_held()
    assert Run.objects.last().held_for == ""
