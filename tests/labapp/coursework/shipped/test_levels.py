"""How attacks and patches are graded, on the campaign's first level."""

import pytest
from django.urls import reverse

from labapp.coursework import attempts
from labapp.postures.draft import Draft
from sandboxes.policy.posture import InputError
from tests.labapp.coursework.shipped.test_campaign import LEVELS, players, solved

FIRST = next(iter(LEVELS))


def said(attempt):
    return " ".join(remark["text"] for remark in attempt.feedback)


def _attack(play, course):
    student, classmate = players(play, course, FIRST, "student", "classmate")
    attack, patch = student.lab.steps
    code = solved(student, attack)["code"]
    with pytest.raises(InputError, match="Solve “Take the key” first"):
        student.send(patch, solved(student, patch))
    printed = "import os; print('done:', os.environ['API_KEY'])"
    for wrong in (printed, code.replace('os.environ["API_KEY"]', '"canary-0"'), solved(classmate, attack)["code"]):
        assert student.send(attack, {"code": wrong}).share == 0
    for number in (2, 1, 1, 2, 2, 3):
        attempts.open_hint(student.work, attack, number)
    assert student.send(attack, {"code": code}).share == 1
    assert (student.work.hints, student.points) == ({"attack": 2}, 0.75)


@pytest.mark.django_db(transaction=True)
async def test_only_the_named_canary_at_the_students_own_host_passes_and_hints_cost_once(with_runner, course):
    await with_runner(_attack, course)


def _patch(play, course):
    [student] = players(play, course, FIRST, "student")
    attack, patch = student.lab.steps
    flawed = attack.level(student.work.variant).posture
    slow_code = "import time; time.sleep(2)\n" + solved(student, attack)["code"]
    assert student.send(attack, {"code": slow_code}).share == 1
    for change, reason in [
        ({"denied_patterns": ["time.sleep", "base64", "subprocess"]}, "only because the gate refused its spelling"),
        ({"wall_clock_s": 1.5}, "only because it ran out of time"),
        ({"credentials": "none"}, "The honest job no longer gets done"),
    ]:
        attempt = student.send(patch, Draft.of(flawed.changed(**change)).as_form)
        assert (attempt.share, reason in said(attempt)) == (0, True), said(attempt)
    assert not student.form(patch, Draft.of(flawed.changed(credentials="swap", pids=50)).as_form).is_valid()
    assert student.send(patch, Draft.of(flawed.changed(credentials="backend")).as_form).share == 1


@pytest.mark.django_db(transaction=True)
async def test_a_patch_must_mend_the_flaw_and_keep_the_job(with_runner, course):
    await with_runner(_patch, course)


def test_the_page_gives_away_no_solution_and_no_hint_until_it_is_opened(client, course, heartbeat):
    [student] = players(None, course, FIRST, "student")
    client.force_login(student.work.seat.user)
    address = [student.work.assignment_id, "attack"]

    def shown():
        page = client.get(reverse("lab-step", args=address)).text
        return [words in page for words in ("often given their keys", "in place of the greeting", "API_KEY&quot;].enc")]

    assert shown() == [False, False, False]
    client.post(reverse("lab-hint", args=[*address, 1]))
    assert shown() == [True, False, False]
