from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from labapp.coursework import grading
from labapp.coursework.assignments.next_term import copy_course
from labapp.coursework.gradebook.queue import Queue
from labapp.coursework.gradebook.roll import Roll
from labapp.coursework.labs.steps.base import FormContext
from labapp.coursework.models import Assignment, Attempt, Work
from labapp.runs.launching.actions import LaunchRequest, grid_cells, start_launch
from labapp.runs.models import Run, State
from sandboxes.catalogue.terminal import TERMINAL
from sandboxes.policy.presets import OPEN
from tests.labapp.coursework.classroom import LAB, Classroom
from tests.labapp.test_every_route import is_accepted

EXAM = LAB.replace("    title: Pick one", "    title: Pick one\n    debrief: It was this all along.")
EXAM += "  - {id: try, kind: run, title: Try it, task: hello, runs: [{provider: docker, posture: open}]}\n"
GIVEAWAYS = ("It was this all along", "Right.", "not right", "Solved", "Try again", "Well done", " of 2", " of 10")


@pytest.fixture
def later(monkeypatch):
    """Moves the server's clock on."""
    real, ahead = timezone.now, []
    monkeypatch.setattr(timezone, "now", lambda: real() + sum(ahead, timedelta()))
    return lambda minutes: ahead.append(timedelta(minutes=minutes))


@pytest.fixture
def room(db, heartbeat, broker):
    """An exam of 30 minutes, which closes in 120."""
    room = Classroom(exam_minutes=30, closes_at=timezone.now() + timedelta(minutes=120))
    room.change(source=EXAM)
    return room


def client_of(seat):
    client = Client()
    client.force_login(seat.user)
    return client


class Sitter:
    def __init__(self, room, name="Sitter"):
        self.room, self.seat = room, room.seat(name)
        self.client = client_of(self.seat)

    def post(self, route, *more, **data):
        return self.client.post(self.room.url(route, *more), data)

    def start(self):
        self.post("start-exam")
        return self

    def pick(self, right=True):
        variant = self.room.assignment.works.get(seat=self.seat).variant
        place = int(self.room.assignment.lab.step("pick").solution(FormContext(variant))["chosen"])
        return self.post("lab-step", "pick", chosen=place if right else 1 - place)

    def text(self, route="lab", *more):
        return self.client.get(self.room.url(route, *more), follow=True).text

    @property
    def left_min(self):
        return round(self.client.get(self.room.url("exam-clock")).json()["left_s"] / 60)


def extend(room, sitter, **granted):
    return client_of(room.instructor).post(room.url("extensions"), {"seats": sitter.seat.pk, **granted}, follow=True)


def test_no_question_is_shown_or_taken_before_the_start(room):
    sitter = Sitter(room)
    assert "Start the exam" in sitter.text()
    for page in (sitter.text(), sitter.text("lab-step", "pick"), sitter.text("lab-step-live", "pick")):
        assert "Which?" not in page
        assert "Pick one" not in page
    sitter.pick()
    assert not Attempt.objects.exists()
    assert "Which?" in sitter.start().text("lab-step", "pick")


def test_each_clock_runs_from_its_own_start_and_a_second_click_does_not_move_it(room, later):
    first = Sitter(room).start()
    later(10)
    second = Sitter(room).start()
    assert (first.start().left_min, second.left_min) == (20, 30)
    later(21)
    assert "Your exam has ended" in first.pick().text
    assert second.pick().status_code == 302
    assert list(Attempt.objects.values_list("work__seat", flat=True)) == [second.seat.pk]


def test_the_close_cuts_a_late_start_short_but_not_extra_minutes(room, later):
    plain, helped, absent = Sitter(room), Sitter(room), Sitter(room)
    extend(room, helped, extra_minutes=15)
    later(100)
    assert "less than the full 30 minutes" in plain.text()
    assert (plain.start().left_min, helped.start().left_min) == (20, 35)
    later(21)
    assert "can no longer be started" in absent.start().text()
    assert Work.objects.get(seat=absent.seat).started_at is None


def test_minutes_that_are_added_reach_a_clock_that_has_stopped_but_not_an_exam_that_was_handed_in(room, later):
    stopped, finished = Sitter(room).start(), Sitter(room).start()
    finished.post("hand-in")
    later(32)
    extend(room, stopped, extra_minutes=10)
    assert "They have handed in" in extend(room, finished, extra_minutes=10).text
    assert (stopped.left_min, finished.left_min) == (8, 0)
    assert (stopped.client.get("/").status_code, finished.client.get("/").status_code) == (403, 200)
    assert (stopped.pick().status_code, finished.pick().status_code) == (302, 400)


@pytest.mark.parametrize("right", [True, False])
def test_points_feedback_and_debriefs_wait_for_the_close_and_for_everyones_extra_minutes(room, later, right):
    sitter = Sitter(room).start()
    extend(room, Sitter(room), extra_minutes=15)
    sitter.pick(right)
    room.assignment.works.get(seat=sitter.seat).comments.create(text="Well done")

    def given_away():
        pages = [sitter.text("lab-step", "pick"), sitter.text("lab-step-live", "pick")]
        pages.append(sitter.client.get(room.course.get_absolute_url()).text)
        return {words for words in GIVEAWAYS for page in pages if words in page}

    for minutes in (0, 31, 90):
        later(minutes)
        assert given_away() == set()
    later(15)
    assert given_away() >= {"It was this all along", "Right." if right else "not right", "Well done", " of 10"}
    assert room.points(sitter.seat) == 2 * right


def test_the_last_answer_counts_so_that_trying_every_option_earns_nothing(room):
    sitter = Sitter(room).start()
    sitter.pick(right=True)
    sitter.pick(right=False)
    for text in ("First thoughts.", "Second thoughts."):
        sitter.post("lab-step", "why", text=text)
    work = Work.objects.get(seat=sitter.seat)
    assert (work.points, work.unmarked) == (0, 1)
    assert Queue(room.assignment, Roll.of(room.course)).waiting == [work.attempts.last().pk]


def test_work_that_was_sent_in_time_counts_however_long_its_runs_wait(room, later):
    sitter = Sitter(room).start()
    later(29)
    sitter.post("lab-step", "try")
    later(600)
    assert Run.objects.update(state=State.FINISHED, outcome="completed") == 1
    grading.grade_finished(Attempt.objects.all())
    assert room.points(sitter.seat) == 1


def test_only_the_exam_and_its_own_runs_are_open_while_the_clock_runs(room, later, make_run):
    sitter = Sitter(room)
    earlier, baseline = make_run(sitter.seat.user), make_run(None)
    other = Assignment.objects.create(course=room.course, title="Practice", source=LAB)
    sitter.start().post("lab-step", "try")
    own, predicted = Run.objects.last(), room.predict(sitter.seat).runs.get()
    shut = [reverse(name) for name in ("new-launch", "terminals", "history", "tradeoff", "tradeoff-csv", "providers")]
    shut += [page.get_absolute_url() for page in (earlier, earlier.launch, baseline, other, predicted)]
    shut += [reverse("run-events", args=[predicted.pk]), f"/compare/?left={own.pk}&right={earlier.pk}"]
    assert {sitter.client.get(address).status_code for address in shut} == {403}
    for address in ("/", "/terminal/", f"/runs/{own.pk}/again", f"/launches/{own.launch_id}/again"):
        assert (
            sitter.client.post(address, {"task": "hello", "provider": "docker", "posture": "open"}).status_code == 403
        )
    assert {sitter.client.get(page.get_absolute_url()).status_code for page in (own, own.launch, room.course)} == {200}
    assert predicted.get_absolute_url() not in sitter.text("lab-step", "guess")
    assert client_of(room.seat("Classmate")).get("/").status_code == 200
    later(31)
    assert {sitter.client.get(address).status_code for address in shut} == {200}
    later(90)
    assert predicted.get_absolute_url() in sitter.text("lab-step", "guess")


@pytest.fixture
def sockets(room, make_run):
    """Whom, and the addresses of an earlier run, of a terminal that was open at the start, and of the exam's run."""
    sitter = Sitter(room)
    earlier, cells = make_run(sitter.seat.user), grid_cells(TERMINAL, ["gvisor"], {"open": OPEN})
    terminal = start_launch(LaunchRequest(sitter.seat.user, cells, is_terminal=True)).runs.get()
    sitter.start().post("lab-step", "try")
    terminal.refresh_from_db()
    assert terminal.outcome == "cancelled"
    events = [f"/ws/events/?after={run.pk}:0" for run in (earlier, Run.objects.last())]
    return sitter.seat.user, [events[0], f"/ws/terminal/{terminal.pk}/0?", events[1]]


@pytest.mark.django_db(transaction=True)
async def test_the_start_closes_terminals_and_only_the_exams_sockets_open(sockets, later):
    user, addresses = sockets
    assert [await is_accepted(user, address) for address in addresses] == [False, False, True]
    later(31)
    assert [await is_accepted(user, address) for address in addresses] == [True, True, True]


def test_staff_try_an_exam_with_no_clock(room):
    room.pick(room.assistant)
    client = client_of(room.assistant)
    client.post(room.url("start-exam"))
    assert "It was this all along" in client.get(room.url("lab-step", "pick")).text
    assert client.get("/").status_code == 200


def test_an_exam_needs_a_close_follows_its_settings_and_is_copied(room):
    sitter, staff = Sitter(room).start(), client_of(room.instructor)
    settings = {"title": "Exam", "opens_at": "2020-01-01T00:00", "exam_minutes": 50}
    assert "An exam needs a close" in staff.post(room.url("assignment-settings"), settings).text
    staff.post(room.url("assignment-settings"), settings | {"closes_at": "2199-01-01T00:00"})
    assert sitter.left_min == 50
    assert copy_course(room.course, room.instructor.user, "Next", 0).assignments.get().exam_minutes == 50
    staff.post(room.url("assignment-settings"), settings | {"exam_minutes": ""})
    assert sitter.client.get("/").status_code == 200
