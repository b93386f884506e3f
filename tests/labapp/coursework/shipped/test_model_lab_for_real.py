"""The lab that needs a model, solved with the real local one."""

import pytest

from labapp.coursework.models import Assignment
from sandboxes.model.client import open_model
from sandboxes.model.settings import read_model_settings
from tests.labapp.coursework.shipped.solving import Student
from tests.labapp.coursework.shipped.test_model_lab import NAME, SOURCE, solved

pytestmark = [pytest.mark.slow, pytest.mark.alone, pytest.mark.timeout(3600)]


@pytest.fixture
async def model(runtime, monkeypatch, model_is_set_up):
    monkeypatch.setenv("LAB_MODEL", "local")
    async with open_model(runtime, read_model_settings()) as real:
        await real.local.prepare()
        yield real


def _take(play, course):
    student = Student("student", Assignment.objects.create(course=course, title=NAME, source=SOURCE), play)
    judge = student.lab.step("judge")
    assert student.send(judge, {"code": judge.starter}).share == 0
    for step in student.lab.steps:
        attempts = (solved(student, step) for _ in range(3))  # As a student may, after bad luck.
        attempt = next(attempt for attempt in attempts if attempt.share == 1)
        print(step.id, [remark["text"] for remark in attempt.feedback])
    assert student.points == student.lab.points


@pytest.mark.django_db(transaction=True)
async def test_its_solutions_earn_full_marks(with_runner, course):
    await with_runner(_take, course)
