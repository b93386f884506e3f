from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from labapp.coursework import grading
from labapp.coursework.gradebook import marks
from labapp.coursework.models import Comment, Mark
from tests.labapp.coursework.classroom import Classroom


@pytest.fixture
def answers(room):
    return [room.write(room.seat(f"Student {n}", section="AB"[n % 2]), f"Answer {n}") for n in range(4)]


def save(page, points, comment=""):
    """Sends the page's own form, and follows it."""
    form = {"answer": page.context["attempt"].pk, "form-version": page.context["guard"].version}
    url = page.wsgi_request.get_full_path()
    return page.client.post(url, form | {"points": points, "comment": comment}, follow=True)


def test_saving_goes_on_and_a_skipped_answer_comes_round_again(client, room, answers):
    page = client.get(room.url("marking"))
    assert "<strong>boundary</strong>" in page.text
    assert "Names the kernel." in page.text
    page, seen = client.get(page.context["skip_url"]), []
    for points in ("1", "2,5", "3", "0"):
        seen.append(page.context["attempt"])
        page = save(page, points, f"Worth {points}")
    assert seen == [*answers[1:], answers[0]]
    assert "Everything is marked" in page.text
    assert list(room.assignment.works.order_by("pk").values_list("points", "unmarked")) == [
        (points, 0) for points in (0, 1, 2.5, 3)
    ]
    assert answers[2].work.comments.get(step="why").text == "Worth 2,5"


def test_back_returns_to_the_last_answer_to_change_its_mark(client, room, answers):
    page = client.get(save(client.get(room.url("marking")), "1").context["back_url"])
    assert page.context["form"]["points"].value() == "1"
    save(page, "2")
    assert room.points(answers[0].work.seat) == 2
    assert [mark.points for mark in answers[0].marks.all()] == [1, 2]


def test_bad_points_keep_the_answer_and_the_comment(client, room, answers):
    page = save(client.get(room.url("marking")), "4", "Kept words")
    assert (page.status_code, page.context["attempt"]) == (400, answers[0])
    assert "from 0 to 3" in page.text
    assert "Kept words" in page.text
    assert not Mark.objects.exists()


def test_a_second_marker_is_told_keeps_their_words_and_may_replace_the_mark(client, room, answers):
    other = Client()
    other.force_login(room.instructor.user)
    mine, theirs = client.get(room.url("marking")), other.get(room.url("marking"))
    their_next = save(theirs, "1", "Their words").context["attempt"]
    clash = save(mine, "3", "My words")
    assert (clash.status_code, room.points(answers[0].work.seat)) == (409, 1)
    assert (clash.context["form"]["points"].value(), clash.context["form"]["comment"].value()) == ("3", "My words")
    assert client.get(clash.context["skip_url"]).context["attempt"] not in (answers[0], their_next)
    save(clash, "3", "My words")
    assert room.points(answers[0].work.seat) == 3
    assert [comment.text for comment in Comment.objects.all()] == ["Their words", "My words"]


def test_a_form_sent_twice_marks_once(client, room, answers):
    page = client.get(room.url("marking"))
    assert [save(page, "2", "Good").status_code for _ in range(2)] == [200, 200]
    assert (Mark.objects.count(), Comment.objects.count()) == (1, 1)


def test_a_mark_stays_with_the_text_that_was_read_when_the_student_answers_again(client, room):
    read = room.write(seat := room.seat("Student 1"), "What the marker read")
    page = client.get(room.url("marking"))
    newer = room.write(seat, "What came meanwhile")
    page = save(page, "2")
    assert Mark.objects.get().attempt == read
    assert page.context["attempt"] == newer
    assert "newer answer is still to mark" in page.text
    assert room.assignment.works.get().unmarked == 1


def test_a_postscript_is_marked_beside_the_answer_and_the_best_counts(client, room):
    seat = room.seat("Student 1")
    both = [room.write(seat, "The whole answer").pk, room.write(seat, "PS: thanks").pk]
    page = client.get(room.url("marking"))
    assert page.context["queue"].waiting == both
    page = save(page, "3")
    assert "The whole answer" in page.text
    save(page, "0")
    assert room.points(seat) == 3


@pytest.mark.parametrize("due_in_hours", [-9, -1, 9])
def test_an_unmarked_answer_waits_everywhere_whatever_is_marked_after_it_and_whenever_it_is_due(
    client, room, due_in_hours
):
    room.change(due_at=(due_at := timezone.now() - timedelta(hours=1)), late_percent=50)
    on_time = room.write(seat := room.seat("Student 1"), "On time", due_at)
    marks.mark(room.write(seat, "Late"), room.instructor.user, 3, "")
    assert room.points(seat) == 1.5
    room.change(due_at=timezone.now() + timedelta(hours=due_in_hours))
    grading.rescore_all(room.assignment.works.all())
    assert client.get(room.url("marking")).context["queue"].waiting == [on_time.pk]
    assert room.assignment.works.get().unmarked == 1
    for route in ("gradebook", "assignment-grades"):
        sheet = client.get(room.url(route)).context["sheet"]
        assert (sheet.unmarked, sheet.rows[0].cells[-1].flags[0]) == (1, "to mark")


def test_names_stay_hidden_and_the_section_stays_chosen(client, room, answers):
    assert "Student 0" in client.get(room.url("marking")).text
    page = client.get(room.url("marking"), {"names": "hidden", "section": "B"})
    for answer in answers[1::2]:
        seat = answer.work.seat
        assert page.context["attempt"] == answer
        assert not any(part in page.text for part in (seat.name, seat.user.username, room.url("work", seat.pk)))
        page = save(page, "1")
    assert "Everything is marked" in page.text


def test_staff_dropped_students_and_overridden_steps_are_not_in_the_queue(client, room):
    room.write(room.instructor)
    room.write(room.seat("Student 1", dropped_at=timezone.now()))
    marks.override(room.write(room.seat("Student 2")).work, "why", room.instructor.user, 1, "On paper.")
    waiting = room.write(room.seat("Student 3"))
    assert client.get(room.url("marking")).context["queue"].waiting == [waiting.pk]


def test_only_this_assignments_free_text_can_be_marked(client, room, answers):
    elsewhere = Classroom()
    strays = [elsewhere.write(elsewhere.seat("Student 9")).pk, room.pick(answers[0].work.seat).pk, "", "x", "9" * 30]
    posts = [{"answer": answer, "points": 1} for answer in (*strays, answers[0].pk)]
    assert [client.post(room.url("marking"), post).status_code for post in posts] == [404] * 5 + [302]
