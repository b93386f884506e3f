"""Whose runs a course's staff see, and which course pays for them."""

from django.utils import timezone

from labapp.courses.models import Role, open_courses_of
from labapp.runs.access import visible_runs
from tests.labapp.courses.people.acts import browser_of, link_for, waiting_seat


def sees(user, run):
    client = browser_of(user)
    answers = {
        visible_runs(user).filter(pk=run.pk).exists(),
        client.get(run.launch.get_absolute_url()).status_code == 200,
        run.get_absolute_url() in client.get("/history/").text,
    }
    (answer,) = answers
    return answer


def drop(user):
    user.enrolments.update(dropped_at=timezone.now())


def test_staff_see_what_was_launched_under_their_course_or_under_none(
    launch_for, make_run, student, assistant, stranger
):
    here, courseless = launch_for(student).runs.get(), make_run(student)
    elsewhere = stranger.enrolments.get().course
    elsewhere.enrolments.create(user=student, role=Role.STUDENT)
    browser_of(student).post("/", {"task": "hello", "provider": "docker", "posture": "open", "course": elsewhere.pk})
    there = elsewhere.runs.get()
    assert [sees(assistant, run) for run in (here, there, courseless)] == [True, False, True]
    assert [sees(stranger, run) for run in (here, there, courseless)] == [False, True, True]


def test_a_dropped_students_work_stays_visible_and_their_later_runs_are_their_own(launch_for, student, instructor):
    before = launch_for(student).runs.get()
    drop(student)
    after = launch_for(student).runs.get()
    assert (bool(before.course), after.course) == (True, None)
    assert [sees(instructor, before), sees(instructor, after), sees(student, before)] == [True, False, True]


def test_dropped_staff_see_nothing(launch_for, course, student, instructor):
    run, quotas = launch_for(student).runs.get(), f"/usage/courses/{course.pk}/"
    assert (sees(instructor, run), browser_of(instructor).get(quotas).status_code) == (True, 200)
    drop(instructor)
    assert (sees(instructor, run), browser_of(instructor).get(quotas).status_code) == (False, 404)


def test_the_seat_claimed_last_comes_first_though_it_was_made_first(course, instructor, stranger):
    seat = waiting_seat(course)
    other = stranger.enrolments.get().course
    stranger.enrolments.all().delete()
    other.enrolments.create(user=stranger, role=Role.STUDENT)
    assert open_courses_of(stranger) == [other]
    browser_of(stranger).post(link_for(seat, instructor))
    assert open_courses_of(stranger) == [course, other]
