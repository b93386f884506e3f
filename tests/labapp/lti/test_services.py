from datetime import datetime, timedelta

import pytest
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from werkzeug import Response

from labapp.courses.matching import match
from labapp.coursework import grading
from labapp.coursework.gradebook import marks
from labapp.lti import keys
from labapp.lti.models import Delivery, Link
from labapp.lti.scores import sending
from tests.lti_platform import INSTRUCTOR, SPEC, Platform


@pytest.fixture
def send(monkeypatch):
    """Moves the lab's clock on, and gives the worker one turn."""
    real, ahead = timezone.now, []
    monkeypatch.setattr(timezone, "now", lambda: real() + sum(ahead, timedelta()))

    def send(after_s=2):
        ahead.append(timedelta(seconds=after_s))
        sending.send_due()

    return send


def override(room, seat, points):
    marks.override(room.assignment.works.get(seat=seat), "pick", room.instructor.user, points, "Why not")


def told(room, route="course-lti"):
    return room.teacher.get(reverse(route, args=[room.course.pk])).text


def sync(room, **ticks):
    preview = room.teacher.post(reverse("sync-roster", args=[room.course.pk]), follow=True)
    data = {"fingerprint": preview.context["changes"].fingerprint, **ticks}
    return preview.context["changes"], lambda: room.teacher.post(reverse("course-roster", args=[room.course.pk]), data)


def test_each_change_of_a_score_goes_back_with_its_maximum_and_unmarked_work_is_pending(platform, room, enter, send):
    seat = enter("s1").seat
    room.pick(room.instructor)
    send()
    assert platform.scores == []
    room.pick(seat, right=False)
    send()
    assert platform.grade_of("s1") == (0, 9)
    written = room.write(seat)
    send()
    assert platform.grade_of("s1") == "PendingManual"
    marks.mark(written, room.instructor.user, 2.5, "")
    send(3600)
    assert platform.grade_of("s1") == (2.5, 9)
    assert abs(datetime.fromisoformat(platform.scores[-1]["submission"]["submittedAt"]) - written.made_at).seconds in (
        0,
        86399,
    )
    grading.regrade(room.assignment, room.assignment.source.replace("points: 3", "points: 6"))
    send()
    assert platform.grade_of("s1") == (5, 12)
    grading.rescore_all(room.assignment.works.all())
    send()
    assert len(platform.scores) == 4
    assert "Sent: 1" in told(room, "gradebook")


def test_an_override_that_is_taken_back_clears_the_grade_and_a_preview_sends_nothing(platform, room, enter, send):
    seat = enter("s1").seat
    with transaction.atomic():
        override(room, seat, 2)
        transaction.set_rollback(True)
    assert not Delivery.objects.exists()
    for points, grade in ((1, (1, 9)), (None, "NotReady")):
        override(room, seat, points)
        send()
        assert platform.grade_of("s1") == grade


def test_a_score_that_changes_on_its_way_is_followed_by_the_new_one(platform, room, enter, send, monkeypatch):
    seat, post = enter("s1").seat, sending._post

    def post_while_it_changes(*arguments):
        override(room, seat, 2)
        sending.send_due()  # A second worker.
        assert platform.scores == []
        post(*arguments)

    override(room, seat, 1)
    with monkeypatch.context() as patch:
        patch.setattr(sending, "_post", post_while_it_changes)
        send()
    send()
    assert [score["scoreGiven"] for score in platform.scores] == [1, 2]


def test_while_the_platform_is_down_its_scores_wait_together_and_only_the_newest_goes(platform, room, enter, send):
    seats = [enter(subject).seat for subject in ("s1", "s2", "s3")]
    platform.before_score = lambda score: Response(status=503)
    for seat in seats:
        override(room, seat, 1)
    send()
    assert sum(path.endswith("scores") for path in platform.asked) == 1
    platform.__exit__()
    for _ in range(2 * sending.MOST_REFUSALS):
        send(sending.LONGEST_PAUSE_S)
    assert "being tried again: 3" in told(room, "gradebook")
    assert "did not answer" in told(room)
    override(room, seats[0], 2)
    platform.before_score = lambda score: None
    platform.__enter__()
    send(sending.LONGEST_PAUSE_S)
    assert sorted((score["userId"], score["scoreGiven"]) for score in platform.scores) == [
        ("s1", 2),
        ("s2", 1),
        ("s3", 1),
    ]


def test_one_score_that_the_platform_always_fails_on_holds_up_no_other(platform, room, enter, send):
    platform.before_score = lambda score: Response(status=500) if score["userId"] == "s1" else None
    for subject in ("s1", "s2"):
        override(room, enter(subject).seat, 1)
    send()
    send(sending.FIRST_PAUSE_S + 1)
    assert (platform.grade_of("s1"), platform.grade_of("s2")) == (None, (1, 9))


def test_a_refused_score_is_shown_with_its_cause_and_can_be_sent_again(platform, room, enter, send):
    for subject in ("s1", "s2"):
        override(room, enter(subject).seat, 1)
    platform.enrol("s1", INSTRUCTOR)  # Moodle cannot grade them.
    for _ in range(sending.MOST_REFUSALS):
        send(100)
    assert all(words in told(room) for words in ("Failed: 1", "Sent: 1", "400: BAD REQUEST Incorrect score received"))
    platform.enrol("s1")
    room.teacher.post(reverse("send-scores", args=[room.course.pk, Link.objects.get().pk]))
    send()
    assert [score["userId"] for score in platform.scores] == ["s2", "s1"]


def test_no_call_goes_to_an_address_that_is_not_registered_even_by_a_redirect(platform, room, enter, send):
    browser = enter("s1")
    override(room, browser.seat, 1)
    with Platform() as other:
        platform.before_score = lambda score: Response(status=307, headers={"Location": f"{other.url}/keys"})
        send()
        assert "not registered for this learning system" in told(room)
        browser.click({f"{SPEC}/lti-ags/claim/endpoint": {"lineitem": f"{other.url}/keys"}}, **room.link)
        send()
        assert other.asked == []
        platform.row.other_urls = other.url
        platform.row.save()
        send(100)
        assert other.asked == ["/keys/scores"]


def test_an_exams_score_waits_for_its_close(platform, room, enter, send):
    browser = enter("s1")
    room.change(exam_minutes=10, closes_at=timezone.now() + timedelta(hours=1))
    browser.post(room.url("start-exam"))
    room.pick(browser.seat)
    send(3000)
    assert (platform.scores, "Held until the close: 1" in told(room)) == ([], True)
    send(610)
    assert platform.grade_of("s1") == (2, 9)


def test_earlier_work_goes_to_a_new_link_and_a_rotated_key_signs_it(platform, room, enter, send):
    room.pick(enter("s1").seat)
    keys.rotate_key()
    platform.known_keys = {"keys": keys.published_keys()[:1]}
    room.teacher.click(link="link-2", **room.link)
    send()
    assert platform.grade_of("s1", "link-1") == platform.grade_of("s1", "link-2") == (2, 9)


def test_the_roster_comes_in_pages_and_is_previewed_like_a_file(platform, room, enter, send):
    here, gone = enter("s1", name="Old Name", email="old@example.edu").seat, enter("s2", name="Gone").seat
    with_password = room.seat("Pat", email="pat@example.edu")
    room.pick(with_password)
    platform.enrol("s1", name="New Name", email="new@example.edu")
    platform.enrol("s2", name="Gone", status="Inactive")
    platform.enrol("s3", name="Pat", email="pat@example.edu")
    platform.enrol("s4", ["Learner"], given_name="Zoë", family_name="Example", email=None)
    platform.enrol(5)
    send()
    assert "Not known there: 1" in told(room)
    changes, confirm = sync(room, drop="")
    assert [str(student) for student in changes.added] == ["Zoë Example", "5"]
    assert ([change.seat for change in changes.changed], changes.absent) == ([here, with_password], [gone])
    assert room.course.students.count() == 3
    confirm()
    assert sorted(map(str, room.course.students)) == ["5", "New Name", "Pat", "Zoë Example"]
    assert sync(room)[0].unchanged == 4
    assert enter("s4").seat.name == "Zoë Example"
    send()
    assert platform.grade_of("s3") == (2, 9)


def test_a_list_that_breaks_off_changes_nothing(platform, room, enter, monkeypatch):
    for subject in ("s1", "s2", "s3"):
        enter(subject)
    members = platform._members
    monkeypatch.setattr(platform, "_members", lambda request: Response("<html>") if request.args else members(request))
    page = room.teacher.post(reverse("sync-roster", args=[room.course.pk]), follow=True)
    assert "Nothing was changed. The learning system&#x27;s answer is not" in page.text


def test_a_student_whose_details_are_withheld_can_be_matched_with_a_files_seat(platform, room, enter, send):
    listed = room.seat("Listed", user=None, student_id="1")
    seat = match(enter("s1").seat, listed)
    room.pick(seat)
    send()
    assert (seat.student_id, platform.grade_of("s1")) == ("1", (2, 9))
