import re
from datetime import timedelta

import pytest
from django.utils import timezone

from labapp.coursework.class_view.positions import Status
from labapp.coursework.gradebook import marks
from labapp.coursework.models import Work
from labapp.runs.models import State
from tests.labapp.coursework.classroom import PROBES

HTMX = {"HX-Request": "true"}
SSH, HTTP = PROBES


def since(seat, **minutes):
    times = {name: timezone.now() - timedelta(minutes=ago) for name, ago in minutes.items()}
    Work.objects.filter(seat=seat).update(**times)


@pytest.fixture
def seat(room):
    return room.seat("Zoë Example")


@pytest.fixture
def place(client, room, seat):
    def place():
        [found] = client.get(room.url("class-view")).context["places"]
        return found.status, found.step and found.step.id, found.why_stuck

    return place


def test_a_student_goes_from_not_started_to_done(room, seat, place):
    marks.add_comment(Work.objects.create(assignment=room.assignment, seat=seat, number=0), "", seat.user, "Hello")
    assert place() == (Status.NOT_STARTED, None, "")
    room.pick(seat)
    assert place() == (Status.WORKING, "pick", "")
    room.write(seat)
    room.predict(seat, wrong=PROBES)
    assert place() == (Status.DONE, None, "")


@pytest.mark.parametrize(("state", "status"), [(State.QUEUED, Status.IN_LINE), (State.RUNNING, Status.RUNNING)])
def test_waiting_for_a_run_is_never_stuck(client, room, seat, place, state, status):
    room.predict(seat)
    run = room.predict(seat, state=state).runs.get()
    since(seat, step_since=30)
    assert place() == (status, "guess", "")
    assert re.findall(r'href="(/runs/\d+/)"', client.get(room.url("class-view")).text) == [run.get_absolute_url()]


def test_three_failed_attempts_are_stuck_until_one_is_right(room, seat, place):
    for _ in range(2):
        room.pick(seat, right=False)
    assert place()[0] == Status.WORKING
    room.pick(seat, right=False)
    assert place() == (Status.STUCK, "pick", "3 attempts without full marks")
    room.pick(seat)
    assert place()[0] == Status.WORKING


def test_no_attempts_left_is_stuck_until_an_extension(room, seat, place):
    room.change(attempts=1)
    room.pick(seat, right=False)
    assert place() == (Status.STUCK, "pick", "No attempts left")
    room.assignment.extensions.create(seat=seat, extra_attempts=1)
    assert place()[0] == Status.WORKING


def test_long_on_a_step_is_stuck_but_a_break_is_not(room, seat, place):
    room.visit(seat, "pick")
    since(seat, step_since=9)
    assert place()[0] == Status.WORKING
    since(seat, step_since=10)
    room.visit(seat, "pick")
    assert place() == (Status.STUCK, "pick", "10 minutes on this step")
    since(seat, step_since=70, active_at=60)
    assert place()[0] == Status.AWAY
    room.visit(seat, "pick")
    assert place()[0] == Status.WORKING


def test_the_figures_count_the_sections_students_and_no_staff_or_dropped_ones(client, room):
    for n, wrong in enumerate([[HTTP], [SSH, HTTP], []]):
        room.predict(room.seat(f"Student {n}", section="AB"[n % 2]), wrong)
    room.pick(room.seat("Student 3", section="A"))
    room.predict(room.instructor, [SSH])
    room.predict(room.seat("Student 4", section="A", dropped_at=timezone.now()), [SSH])

    def figures(**query):
        context = client.get(room.url("class-view"), query).context
        [prediction] = context["predictions"]
        misses = [(miss.probe.split()[0], miss.wrong, miss.asked) for miss in prediction.misses]
        return [(step.here, step.finished) for step in context["steps"]], misses

    assert figures() == ([(3, 3), (1, 1), (0, 0)], [(HTTP, 2, 3), (SSH, 1, 3)])
    assert figures(section="A") == ([(2, 2), (1, 1), (0, 0)], [(HTTP, 1, 2)])


@pytest.mark.parametrize("headers", [None, HTMX])
def test_the_projector_holds_no_name_login_or_link_to_a_student(client, room, seat, headers):
    run = room.predict(seat, [SSH]).runs.get()
    naming = [seat.name, room.url("work", seat.pk), run.get_absolute_url()]
    assert all(part in client.get(room.url("class-view"), headers=headers).text for part in naming)
    text = client.get(room.url("projector"), {"reveal": "guess"}, headers=headers).text
    assert "1 of 1 has answered" in text
    assert not any(part in text for part in [*naming, seat.user.username])


def test_the_projector_names_no_mispredicted_probe_until_its_step_is_revealed(client, room, seat):
    room.predict(seat, [SSH])
    shown = [SSH in client.get(room.url("projector"), {"reveal": step}).text for step in ("", "pick", "guess")]
    assert shown == [False, False, True]


@pytest.mark.parametrize("route", ["class-view", "projector"])
def test_a_poll_keeps_the_section_and_gets_nothing_until_something_changes(client, room, route):
    inside, outside = room.seat("Student 1", section="A & B"), room.seat("Student 2")
    page = client.get(room.url(route), {"section": "A & B"})
    poll = re.search(r'hx-get="([^"]+)"', page.text)[1].replace("&amp;", "&")
    room.pick(outside)
    assert client.get(poll, headers=HTMX).status_code == 204
    room.pick(inside)
    assert client.get(poll, headers=HTMX).text.startswith('<div id="class-board"')
