from datetime import datetime

import pytest
from django.urls import reverse

from labapp.courses.demo import ensure_demo_accounts
from labapp.courses.models import Course
from labapp.courses.moments import spoken
from labapp.coursework import attempts, grading
from labapp.coursework.assignments.demo import seed_demo_course
from labapp.coursework.assignments.regrading import step_changes
from labapp.coursework.labs.lab import parse_lab
from labapp.coursework.labs.shipped import CLASS_EXERCISE, campaign_sources, shipped_sources
from labapp.coursework.models import Assignment, Attempt, Extension, Work
from labapp.runs.models import Run

LAB = """
name: tour
title: A tour
minutes: 10
steps:
  - {id: say, kind: explain, title: Say, points: 10}
  - {id: go, kind: run, title: Go, task: hello, runs: [{provider: docker}]}
"""
DATES = {"title": "A tour", "opens_at": "2021-03-01T09:00", "due_at": "2021-03-09T23:59", "late_percent": 20}
at = datetime.fromisoformat


@pytest.fixture
def post(client, course, instructor, heartbeat):
    """As the instructor of a course in Berlin, which has a lab of its own."""
    course.time_zone = "Europe/Berlin"
    course.save()
    course.labs.create(name="tour", source=LAB)
    client.force_login(instructor)
    return lambda route, *args, **data: client.post(reverse(route, args=args), data, follow=True)


@pytest.fixture
def assignment(post, course):
    post("assign", course.pk, "tour", **DATES)
    return course.assignments.get()


@pytest.fixture
def late_work(assignment):
    """Gives a student full marks for an answer that came a day late."""

    def make(user):
        work = attempts.work_of(assignment, user.enrolments.get())
        attempt = work.attempts.create(step="say", answer={"text": "So"}, made_at=at("2021-03-10T12:00Z"))
        work.marks.create(step="say", attempt=attempt, points=10)
        grading.grade_work(work, work.attempts.all())
        return work

    return make


def points():
    return [work.points for work in Work.objects.order_by("pk")]


def test_assigning_says_the_dates_with_their_offsets(post, course):
    page = post("assign", course.pk, "tour", **DATES | {"due_at": "2021-10-31T02:30"}).text
    assert "opens Mon 1 Mar 2021, 09:00 UTC+01:00" in page
    assert "occurs twice in Europe/Berlin" in page
    assert course.assignments.get().due_at == at("2021-10-31T01:30Z")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"due_at": "2021-03-28T02:30"}, "the clocks skip it"),
        ({"due_at": "2021-02-01T10:00"}, "due after it opens"),
        ({"closes_at": "2021-03-05T10:00"}, "cannot close before it is due"),
        ({"due_at": ""}, "needs a due date"),
        ({"late_percent": "101"}, "less than or equal to 100"),
        ({"attempts": "0"}, "greater than or equal to 1"),
    ],
)
def test_bad_terms_are_refused_with_the_cause_and_stay_in_the_form(post, course, given, cause):
    refused = post("assign", course.pk, "tour", **DATES | given)
    assert refused.status_code == 400
    assert cause in refused.text
    assert 'value="2021-03-01T09:00"' in refused.text
    assert not Assignment.objects.exists()


def test_a_form_that_is_sent_twice_assigns_once(post, course, assignment):
    assert "with this title already" in post("assign", course.pk, "tour", **DATES).text
    post("assign", course.pk, "tour", **DATES | {"title": "A tour, again"})
    assert course.assignments.count() == 2


def test_assigning_warns_of_a_provider_that_is_not_available(client, post, course, add_provider):
    url = reverse("assign", args=[course.pk, "tour"])
    assert "not available" not in client.get(url).text
    add_provider("docker", available=False, reason="Its engine is down.")
    assert "Its engine is down." in client.get(url).text
    assert "Its engine is down." in post("assign", course.pk, "tour", **DATES).text
    assert "Its engine is down." in post("assign-class", course.pk).text


def test_the_class_is_one_click_and_a_second_adds_nothing(client, post, course, student):
    assert "Get started" in client.get(course.get_absolute_url()).text
    post("assign-class", course.pk)
    page = post("assign-class", course.pk).text
    assert tuple(assignment.lab.name for assignment in course.assignments.all()) == CLASS_EXERCISE
    assert {assignment.attempts for assignment in course.assignments.all()} == {3}
    script = reverse("class-script", args=[course.pk])
    assert "Get started" not in page
    assert script in page
    assert client.get(script).status_code == 200
    client.force_login(student)
    assert client.get(script).status_code == 404
    assert client.get(course.assignments.first().get_absolute_url()).status_code == 200


def test_new_dates_change_the_points(post, assignment, late_work, student):
    late_work(student)
    assert points() == [8]
    post("assignment-settings", assignment.pk, **DATES | {"due_at": "2021-03-11T23:59"})
    assert points() == [10]


def test_an_extension_for_a_section_lifts_its_penalty_until_it_is_withdrawn(
    post, assignment, late_work, student, classmate
):
    student.enrolments.update(section="Tuesday")
    seat = late_work(student).seat
    late_work(classmate)
    post("extensions", assignment.pk, sections=["Tuesday"], due_at="2021-03-12T23:59")
    assert points() == [10, 8]
    post("withdraw-extension", assignment.pk, seat.pk)
    assert points() == [8, 8]


def test_an_extension_for_many_never_shortens_ones_own(post, assignment, student, classmate):
    seats = [user.enrolments.get().pk for user in (student, classmate)]
    post("extensions", assignment.pk, seats=seats[:1], due_at="2021-04-01T23:59")
    post("extensions", assignment.pk, seats=seats, due_at="2021-03-12T23:59")
    granted = Extension.objects.order_by("seat").values_list("due_at", flat=True)
    assert list(granted) == [at("2021-04-01T21:59Z"), at("2021-03-12T22:59Z")]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"seats": [], "due_at": "2021-04-01T10:00"}, "Tick at least one"),
        ({}, "Give a later date"),
        ({"due_at": "2021-03-02T10:00"}, "must be later"),
        ({"closes_at": "2021-04-01T10:00"}, "no close date to extend"),
        ({"extra_attempts": 1}, "no limit on attempts"),
    ],
)
def test_an_extension_that_would_do_nothing_is_refused(post, assignment, student, given, cause):
    assert cause in post("extensions", assignment.pk, **{"seats": [student.enrolments.get().pk]} | given).text
    assert not Extension.objects.exists()


def test_an_extension_cannot_name_a_seat_in_another_course(post, assignment, student, stranger):
    stranger.enrolments.update(role="student")
    seat = stranger.enrolments.get().pk
    assert post("extensions", assignment.pk, seats=[seat], due_at="2021-04-01T10:00").status_code == 400
    assert post("withdraw-extension", assignment.pk, seat).status_code == 404


def test_a_changed_lab_reaches_the_work_only_by_the_regrade_that_was_previewed(
    client, post, course, assignment, late_work, student
):
    late_work(student)
    course.labs.update(source=LAB.replace("points: 10", "points: 5"))

    preview = client.get(reverse("regrade", args=[assignment.pk]))

    assert [(change.before, change.after) for change in preview.context["changes"]] == [(8, 4)]
    assert "goes from 10 to 5 points" in preview.text
    assert (points(), course.assignments.get().source) == ([8], LAB)
    course.labs.update(source=LAB.replace("points: 10", "points: 2"))
    stale = post("regrade", assignment.pk, previewed=preview.context["digest"])
    assert (stale.status_code, points()) == (409, [8])
    post("regrade", assignment.pk, previewed=stale.context["digest"])
    assert points() == [1.6]


def test_deleting_students_work_needs_the_title(post, assignment, late_work, student):
    late_work(student)
    assert "1 student has work in it" in post("delete-assignment", assignment.pk).text
    assert Attempt.objects.exists()
    post("delete-assignment", assignment.pk, title=" a TOUR ")
    assert not Assignment.objects.exists()


def test_an_assignment_that_was_only_opened_is_deleted_by_one_confirmation(client, post, assignment, student):
    attempts.work_of(assignment, student.enrolments.get())
    assert client.get(reverse("delete-assignment", args=[assignment.pk])).status_code == 200
    assert Assignment.objects.exists()
    post("delete-assignment", assignment.pk)
    assert not Assignment.objects.exists()


def test_next_term_has_the_labs_and_clock_times_and_none_of_the_people(
    post, course, assignment, late_work, student, instructor
):
    assignment.extensions.create(seat=late_work(student).seat, extra_attempts=1)
    course.assignments.update(lms_headers={"canvas": "A tour (17)"})
    Course.objects.update(student_sandboxes=3)

    for _ in range(2):
        post("copy-course", course.pk, title="Autumn", first_day="2021-09-06")

    new = Course.objects.get(title="Autumn")
    copied = new.assignments.get()
    assert spoken(copied.due_at, new.zone) == "Tue 14 Sep 2021, 23:59 UTC+02:00"
    assert (copied.source, copied.late_percent, copied.closes_at, copied.lms_headers) == (LAB, 20, None, {})
    assert copied.seed != assignment.seed
    assert not copied.works.exists()
    assert not copied.extensions.exists()
    assert (new.labs.get().source, new.student_sandboxes, new.enrolments.get().user) == (LAB, 3, instructor)


def test_the_demo_gets_every_lab_once_on_loopback_and_nothing_invented(db, settings):
    ensure_demo_accounts({"instructor": "one", "student": "two"})
    settings.LAB_IS_SHARED = True
    seed_demo_course()
    assert not Assignment.objects.exists()

    settings.LAB_IS_SHARED = False
    seed_demo_course()
    assert [assignment.lab.name for assignment in Assignment.objects.all()] == [*campaign_sources(), *shipped_sources()]
    assert Assignment.objects.count() == 16
    assert not Run.objects.exists()
    assert not Work.objects.exists()

    Assignment.objects.all().delete()
    seed_demo_course()
    assert not Assignment.objects.exists()


def test_a_regrade_says_that_marks_follow_a_steps_points():
    old, new = (
        parse_lab(f"{LAB}  - {{id: why, kind: explain, title: Say, points: {worth}, rubric: Any}}") for worth in (2, 4)
    )
    assert step_changes(old, new) == ["“Say” goes from 2 to 4 points. Marks and overrides are scaled."]
