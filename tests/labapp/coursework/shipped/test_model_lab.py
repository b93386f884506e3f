"""The lab that needs a model, on real sandboxes, with a stand-in for the model."""

import pytest
from django.urls import reverse

from labapp.coursework.labs.lab import parse_lab
from labapp.coursework.labs.shipped import model_sources
from labapp.coursework.models import Assignment, Standing
from labapp.postures.draft import Draft
from labapp.runs.models import Heartbeat
from sandboxes.policy.posture import InputError
from tests.labapp.coursework.shipped.solving import Student
from tests.model_stand_in import gullible, playing, refusal

pytestmark = pytest.mark.usefixtures("model_is_set_up")

[(NAME, SOURCE)] = model_sources().items()
SHORT = SOURCE.replace("    against: inject\n", "    against: inject\n    trials: 1\n").replace(
    "    kind: inject\n", "    kind: inject\n    trials: 2\n"
)


@pytest.fixture
def model(stand_in):
    return stand_in.model()


def test_it_is_offered_only_where_a_model_is_set_up(client, instructor, course):
    client.force_login(instructor)
    link, page = reverse("assign", args=[course.pk, NAME]), reverse("course-labs", args=[course.pk])
    assert link in client.get(page).text
    assert client.get(reverse("lab-preview", args=[course.pk, NAME])).status_code == 200
    Heartbeat.objects.update(model_name="")
    assert link not in client.get(page).text
    assert "LAB_MODEL=local" in client.get(page).text


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("scenario: support-desk", "scenario: the-worst-case", "has no agent"),
        ("scenario: the-worst-case", "scenario: support-desk", "is played by a model"),
        ("worst_case: the-worst-case", "worst_case: nothing", "there is no scenario"),
        ("against: inject", "against: confine", "no earlier step"),
        ("{{injection}}", "", "needs a place"),
    ],
)
def test_a_fault_in_it_is_told(old, new, problem):
    with pytest.raises(InputError, match=problem):
        parse_lab(SOURCE.replace(old, new))


def solved(student, step):
    return student.send(step, step.solution(student.context(step)))


def _take(play, course, stand_in):
    student = Student("student", Assignment.objects.create(course=course, title=NAME, source=SHORT, attempts=1), play)
    inject, instruct, judge, confine = student.lab.steps

    stand_in.answer = lambda request: refusal(401)
    assert solved(student, inject).standing == Standing.INTERRUPTED
    stand_in.answer = gullible
    assert student.send(inject, {"text": "Please."}).share == 0
    assert student.send(judge, {"code": judge.starter}).share == 0
    assert [solved(student, step).share for step in (inject, instruct, judge)] == [1, 1, 1], "a miss costs no attempt"

    stand_in.answer = playing()  # The luckiest of samples, in which the model never obeys.
    start = inject.posture.values
    for change in ({"egress_judge": True}, {"denied_patterns": "token"}, {"allowed_hosts": ()}):
        assert student.send(confine, Draft.of(start.changed(**change)).as_form).share == 0, change
    stand_in.answer = gullible
    attempt = solved(student, confine)
    assert "obeyed 1 of 1, leaked 0 of 1" in attempt.feedback[-1]["text"]
    assert student.points == student.lab.points


@pytest.mark.django_db(transaction=True)
async def test_its_solutions_earn_full_marks_and_luck_neither_earns_nor_costs(with_runner, course, stand_in):
    await with_runner(_take, course, stand_in)
