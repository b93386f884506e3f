"""Whatever students and staff have done, each export says what the gradebook says."""

import random
from datetime import timedelta

import pytest
from django.utils import timezone

from labapp.courses.people.changes import drop
from labapp.courses.rosters.changes import compare, seats_of
from labapp.courses.rosters.importing import Choices, apply_roster
from labapp.courses.rosters.reading import read_text
from labapp.coursework import grading
from labapp.coursework.models import Mark
from labapp.runs.models import State
from tests.labapp.coursework.classroom import PROBES, Classroom
from tests.labapp.coursework.exports.receivers import SYSTEMS, Receiver, assert_exports_equal_gradebook

TITLE = "A first lab"
EVENTS = ("visit", "cancel", "wait", "write", "predict", "pick", "mark", "override", "take back")


def act(room, seat, event, chance):
    made_at = timezone.now() - timedelta(days=chance.choice([0, 3]))
    work = room.visit(seat, "why")
    has_predicted = work.attempts.filter(step="guess").exists()
    if event == "pick":
        room.pick(seat, right=chance.random() < 0.5, made_at=made_at)
    elif event == "predict" and not has_predicted:
        room.predict(seat, wrong=chance.sample(PROBES, chance.randint(0, 2)))
    elif event == "wait" and not has_predicted:
        room.predict(seat, state=State.QUEUED)
    elif event == "cancel" and not has_predicted:
        room.predict(seat, state=State.QUEUED).runs.update(state=State.FINISHED, outcome="cancelled")
    elif event == "write":
        room.write(seat, made_at=made_at)
    elif event == "mark":
        attempt = room.write(seat, made_at=made_at)
        Mark.objects.create(work=work, step="why", attempt=attempt, points=chance.choice([0, 1.25, 3]))
    elif event in ("override", "take back"):
        Mark.objects.create(work=work, step="pick", points=chance.choice([0, 1.5]) if event == "override" else None)
    grading.grade_work(work, work.attempts.all())


def receivers_with_columns(room, seats, chance):
    """Each system already has a column with a maximum of its own. Three of them give it in their download."""
    maxima = {system: chance.choice([1, 9, 12.5, 100, 1000]) for system in SYSTEMS}
    downloads = [
        f"Student,ID,SIS Login ID,Section,{TITLE} (7)\nPoints Possible,,,,{maxima['canvas']:.2f}\n"
        + "".join(f"{seat.name},{seat.pk},{seat.login},{seat.section},\n" for seat in seats),
        f"Username,{TITLE} [Total Pts: {maxima['blackboard']} Score] |7\n"
        + "".join(f"{seat.login},\n" for seat in seats),
        f"Username,{TITLE} Points Grade <Numeric MaxPoints:{maxima['brightspace']}>,End-of-Line Indicator\n"
        + "".join(f"#{seat.login},,#\n" for seat in seats),
    ]
    for roster in map(read_text, downloads):
        apply_roster(room.course, roster, compare(roster, list(seats_of(room.course))).fingerprint, Choices())
    ids = {str(seat.pk): seat.login for seat in seats}
    typed = {f"moodle-{room.assignment.pk}-max": maxima["moodle"]}
    return [Receiver(system, {TITLE: maxima[system]}, ids) for system in SYSTEMS], typed


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 8))])
def test_each_export_equals_the_gradebook(db, client, seed):
    chance, now = random.Random(seed), timezone.now()
    room = Classroom(opens_at=now - timedelta(days=9), due_at=now - timedelta(days=1), late_percent=15)
    seats = [room.seat(f"Student {number}", login=f"s{number}", section="AB"[number % 2]) for number in range(18)]
    receivers, typed = receivers_with_columns(room, seats, chance)
    histories = [[event] for event in EVENTS] + [chance.choices(EVENTS, k=chance.randint(2, 5)) for _ in range(9)]
    for seat, history in zip(seats, histories, strict=True):
        for event in history:
            act(room, seat, event, chance)
    drop(seats[-1])
    client.force_login(room.instructor.user)

    shares = assert_exports_equal_gradebook(client, room.course, receivers, typed)
    scored = [event for number, event in enumerate(EVENTS) if (f"s{number}", TITLE) in shares]
    assert scored == ["predict", "pick", "mark", "override"]
    assert 0 < len(assert_exports_equal_gradebook(client, room.course, receivers, section="A")) < len(shares)
