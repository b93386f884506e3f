import re
from datetime import timedelta

import pytest
from django.utils import timezone

from labapp.coursework.terms import terms_for
from tests.labapp.coursework.classroom import LAB

HOUR = timedelta(hours=1)
WITH_DEBRIEF = LAB.replace('"Which?"', '"Which?", why: It is this.')


@pytest.fixture
def extend(client, room):
    return lambda *seats, **given: client.post(
        room.url("extensions"), {"seats": [s.pk for s in seats]} | given, follow=True
    )


def agreement(page):
    return re.search(r'name="reopen" value="([^"]+)"', page.text)[1]


def test_extra_attempts_add_up(room, extend):
    seat = room.seat("Student 1")
    extend(seat, extra_attempts=1)
    extend(seat, extra_attempts=1)
    assert terms_for(room.assignment, seat).attempts == 3


def test_a_grant_that_gives_nothing_says_so(room, extend):
    room.change(closes_at=timezone.now() - HOUR)
    seat = room.seat("Student 1")
    assert "still closed for 1 of them" in extend(seat, extra_attempts=1).text
    extend(seat, closes_at="2099-02-01T10:00")
    page = extend(seat, closes_at="2099-01-01T10:00").text
    assert ("Extended for" in page, "Nothing changed for 1 student" in page) == (False, True)


@pytest.mark.parametrize(("choice", "points"), [("keep", 2), ("set-aside", 0)])
@pytest.mark.parametrize("needed", ["an attempt", "time"])
def test_withdrawing_asks_about_the_attempts_that_needed_the_extension(client, room, extend, needed, choice, points):
    seat, url = room.seat("Student 1"), lambda: room.url("withdraw-extension", seat.pk)
    room.pick(seat, right=False, made_at=timezone.now() - 2 * HOUR)
    if needed == "time":
        room.change(attempts=None, closes_at=timezone.now() - HOUR)
    grant = {"closes_at": "2099-01-01T10:00"} if needed == "time" else {"extra_attempts": 1}
    extend(seat, **grant)
    second = room.pick(seat)

    asked = client.post(url()).context
    assert ([attempt for _, attempt in asked["needing"]], asked["if_kept"], asked["if_set_aside"]) == ([second], 2, 0)
    assert (room.assignment.extensions.count(), room.points(seat)) == (1, 2)
    client.post(url(), {"attempts": choice})
    assert (room.assignment.extensions.count(), room.points(seat)) == (0, points)
    assert ("and still counted" in client.get(room.url("work", seat.pk)).text) == bool(points)
    assert ("has been withdrawn" in room.page_of(seat, "pick").text) != bool(points)
    extend(seat, **grant)
    assert room.points(seat) == 2


def test_reopening_a_step_whose_answer_was_shown_needs_agreeing_to_for_each_student(room, extend):
    room.change(source=WITH_DEBRIEF)
    spent, also_spent, solved, fresh = (room.seat(f"Student {n}") for n in range(4))
    for seat in (spent, also_spent, solved):
        room.pick(seat, right=seat is solved)
    warned = extend(spent, solved, fresh, extra_attempts=1)
    assert [(each.seat, each.steps) for each in warned.context["reopenings"]] == [(spent, ["Pick one"])]
    extend(spent, also_spent, extra_attempts=1, reopen=agreement(warned))
    assert not room.assignment.extensions.exists()
    extend(spent, solved, fresh, extra_attempts=1, reopen=agreement(warned))
    assert room.assignment.extensions.count() == 3


def test_a_later_close_for_all_warns_of_those_who_looked_after_the_first(client, room):
    room.visit(room.seat("Student 1"), "pick")
    room.change(source=WITH_DEBRIEF, closes_at=timezone.now())
    room.visit(looked := room.seat("Student 2"), "pick")
    form = {"title": "A first lab", "attempts": 1}
    warned = client.post(room.url("assignment-settings"), form)
    assert [each.seat for each in warned.context["reopenings"]] == [looked]
    assert room.course.assignments.get().closes_at
    client.post(room.url("assignment-settings"), form | {"reopen": agreement(warned)})
    assert not room.course.assignments.get().closes_at
