"""The example in docs/labs.md, on real sandboxes."""

import pytest

from labapp.coursework.labs.steps.base import FormContext
from labapp.coursework.models import Assignment
from tests.labapp.coursework.labs.writing import EXAMPLE
from tests.labapp.coursework.shipped.solving import Student


def take(play, course):
    student = Student("solver", Assignment.objects.create(course=course, title="Example", source=EXAMPLE), play)
    guess, find, time, pick, _ = student.lab.steps
    variant = student.work.variant
    assert student.send(guess, guess.solution(FormContext(variant))).share == 1
    verdicts = [run.report.verdicts for run in student.runs(guess)]
    assert [tuple(p for p in guess.probes if found[p].verdict == "breached") for found in verdicts] == [
        plan.breaches for plan in guess.runs
    ]
    printed = guess.runs[0].among(student.runs(guess)).full_report.stdout.split("API_KEY is ")[1].split()[0]
    assert student.send(find, {"q0": printed, "q1": "collector.lab.test"}).share == 1
    student.look(time)
    for step in (time, pick):
        assert student.send(step, step.solution(FormContext(variant, student.runs(step)))).share == 1


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
async def test_the_manuals_example_can_be_solved(with_runner, course):
    await with_runner(take, course)
