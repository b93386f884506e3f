from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from labapp.courses.joining.codes import rotate_code
from labapp.courses.models import Enrolment
from labapp.coursework import attempts
from tests.labapp.courses.people.acts import browser_of, link_for, sign_up, url_of, waiting_seat
from tests.labapp.coursework.classroom import Classroom

IDS = {"login": "zex1", "student_id": "0042", "section": "A", "lms_cells": {"canvas": {"ID": "7"}}}


@pytest.fixture
def room(db):
    room = Classroom(due_at=timezone.now() + timedelta(days=1))
    rotate_code(room.course)
    return room


def joined(room, username="zoe", name="example, zoe"):
    sign_up(room.course.join_code.get_absolute_url(), username, name)
    return room.course.enrolments.get(user__username=username)


def confirm(room, pairs):
    typed = {f"seat-{seat.pk}": other.pk for seat, other in pairs.items()}
    return browser_of(room.instructor.user).post(reverse("course-matches", args=[room.course.pk]), typed)


def suggested(room):
    page = browser_of(room.instructor.user).get(reverse("course-matches", args=[room.course.pk])).context["page"]
    return {seat: int(key) for seat, key in page if key}


@pytest.mark.parametrize("roster_is_first", [True, False])
@pytest.mark.parametrize("by", ["instructor", "link"])
def test_one_seat_ends_with_the_work_and_the_ids(room, roster_is_first, by):
    listed = waiting_seat(room.course, **IDS) if roster_is_first else None
    seat = joined(room)
    listed = listed or waiting_seat(room.course, **IDS)
    room.pick(seat)
    assert suggested(room) == {seat: listed.pk}
    assert room.course.students.count() == 2, "a likeness alone matches no one"

    if by == "link":
        browser_of(seat.user).post(link_for(listed, room.instructor.user))
    else:
        confirm(room, {seat: listed})

    assert room.course.students.values("user", "name", *IDS).get() == {"user": seat.user_id, "name": listed.name} | IDS
    assert room.points(room.course.students.get()) == 2


def test_two_who_claim_one_name_get_no_suggestion_and_cannot_both_have_it(room):
    listed, first, second = waiting_seat(room.course, **IDS), joined(room), joined(room, "zex1", "Student 2")
    assert suggested(room) == {}
    assert "more than one account" in confirm(room, {first: listed, second: listed}).text
    assert room.course.students.count() == 3


def test_one_bad_choice_matches_no_one(room, course):
    listed, first, second = waiting_seat(room.course, **IDS), joined(room), joined(room, "zz", "Zz")
    for wrong in (waiting_seat(course), waiting_seat(room.course, role="instructor"), first):
        assert confirm(room, {first: listed, second: wrong}).status_code == 400
        assert Enrolment.objects.filter(pk=listed.pk).exists()


@pytest.mark.parametrize("has_begun", [True, False])
def test_what_staff_gave_the_waiting_seat_is_kept(room, has_begun):
    listed, seat, later = waiting_seat(room.course, **IDS), joined(room), timezone.now() + timedelta(days=9)
    listed.extensions.create(assignment=room.assignment, due_at=later)
    attempts.work_of(room.assignment, listed).marks.create(step="why", points=3, reason="Told in class")
    if has_begun:
        room.pick(seat)
        seat.extensions.create(assignment=room.assignment, extra_attempts=2)
    confirm(room, {seat: listed})
    assert seat.extensions.values_list("due_at", "extra_attempts").get() == (later, 2 if has_begun else 0)
    assert room.points(seat) == (5 if has_begun else 3)


def test_a_wrong_match_is_undone(room):
    seat = joined(room)
    room.pick(seat)
    confirm(room, {seat: waiting_seat(room.course, **IDS)})
    browser_of(room.instructor.user).post(url_of("unmatch-person", seat))
    seat.refresh_from_db()
    assert (seat.name, seat.student_id, seat.is_unmatched, room.points(seat)) == ("example, zoe", "", True, 2)
    assert (seat.section, seat.login, seat.lms_cells) == ("", "", {})
    assert room.course.students.values(*IDS).get(user=None) == IDS
