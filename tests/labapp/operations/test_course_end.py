"""Archiving a course, and deleting it."""

import pytest
from django.test import Client
from django.urls import reverse

from labapp.courses.joining.codes import rotate_code
from labapp.courses.models import Course
from labapp.coursework import attempts
from labapp.coursework.models import Assignment, Attempt
from labapp.runs.models import Launch, Run, State
from sandboxes.policy.posture import InputError
from tests.labapp.courses.people.acts import browser_of, link_for, waiting_seat
from tests.labapp.coursework.classroom import Classroom

pytestmark = pytest.mark.usefixtures("broker")


@pytest.fixture
def room(db):
    return Classroom()


def post(room, route, **typed):
    return browser_of(room.instructor.user).post(reverse(route, args=[room.course.pk]), typed, follow=True)


def test_an_archived_course_takes_nothing_new_and_keeps_its_grades(room):
    seat = room.seat("Zoë Example")
    room.pick(seat)
    ways_in = [rotate_code(room.course).get_absolute_url(), link_for(waiting_seat(room.course), room.instructor.user)]
    own, staff = browser_of(seat.user), browser_of(room.assistant.user)

    def answer():
        work = attempts.work_of(Assignment.objects.get(), seat)
        return attempts.answer(work, work.assignment.lab.step("why"), {"text": "Because."})

    post(room, "archive-course")
    assert [Client().get(way).status_code for way in ways_in] == [404, 404]
    with pytest.raises(InputError, match="archived"):
        answer()
    assert "A first lab" not in own.get("/").text
    assert "Archived (1)" in own.get(reverse("courses")).text
    assert "This course is archived" in own.get(room.url("lab-step", "why")).text
    assert ("Zoë Example" in staff.get(room.url("gradebook")).text, room.points(seat)) == (True, 2)

    post(room, "archive-course", reopen="")
    assert [Client().get(way).status_code for way in ways_in] == [200, 200]
    assert "A first lab" in own.get("/").text
    assert answer()


def test_deleting_takes_the_courses_own_and_nothing_else(room, make_run):
    seat, other = room.seat("Zoë Example"), Classroom()
    room.predict(seat)
    kept_attempt, kept_run = other.predict(other.seat("Zoë Example", user=seat.user)), make_run(seat.user)

    assert "Archive the course before" in post(room, "delete-course", typed="Sandboxing").text
    post(room, "archive-course")
    refused = post(room, "delete-course", typed="Sandbox")
    assert refused.context["counts"] == {"Seats": 3, "Assignments": 1, "Labs of its own": 0, "Answers": 1, "Runs": 1}
    assert "is deleted" in post(room, "delete-course", typed="sandboxing").text

    assert (Course.objects.get(), Attempt.objects.get()) == (other.course, kept_attempt)
    assert (list(Run.objects.all()), Launch.objects.count()) == ([kept_attempt.runs.get(), kept_run], 2)
    assert seat.user.enrolments.get().course == other.course


def test_deleting_waits_for_a_run_that_is_open(room):
    room.predict(room.seat("Zoë Example"), state=State.RUNNING)
    post(room, "archive-course")
    assert "Nothing was deleted yet" in post(room, "delete-course", typed="Sandboxing").text
    assert Run.objects.get().cancel_requested
