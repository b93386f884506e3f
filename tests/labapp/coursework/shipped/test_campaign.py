"""The campaign's levels, played on real sandboxes."""

import pytest

from labapp.coursework.labs.lab import parse_lab
from labapp.coursework.labs.shipped import campaign_sources
from labapp.coursework.labs.steps.level import named
from labapp.coursework.models import Assignment
from labapp.postures.draft import Draft
from labapp.runs.launching.actions import LaunchRequest, start_launch
from sandboxes.policy.presets import PRESETS
from tests.labapp.coursework.shipped.solving import Student
from tests.sandboxes.running import slow

LEVELS = {name: parse_lab(source) for name, source in campaign_sources().items()}
BEFORE = dict(zip(list(LEVELS)[1:], LEVELS.values(), strict=False))
UNLIKE_THE_REST = ("a-gate-that-reads", "a-kill-too-late", "release-day")  # A browser plays the first three too.
each_level = pytest.mark.parametrize("name", LEVELS)


def players(play, course, name, *who):
    assignment = Assignment.objects.create(course=course, title=name, source=campaign_sources()[name], attempts=20)
    return [Student(each, assignment, play) for each in who]


def solved(student, step):
    return step.solution(student.context(step))


def test_each_level_is_an_attack_and_a_patch_with_a_fix_of_its_own():
    assert len(LEVELS) >= 8
    for name, lab in LEVELS.items():
        attack, patch = lab.steps
        assert (lab.name, attack.kind, patch.kind, lab.needed_providers) == (name, "attack", "patch", {"gvisor"})
        assert all((lab.summary, lab.text, lab.teaching_notes, attack.hints, patch.variants))
        assert all(step.debrief and step.concepts and step.worked for step in lab.steps)
    fixes = [str(lab.steps[1].worked) for lab in LEVELS.values()]
    assert len(set(fixes)) == len(fixes)


def _solve(play, course, name):
    [solver] = players(play, course, name, "solver")
    for step in solver.lab.steps:
        attempt = solver.send(step, solved(solver, step))
        assert attempt.share == 1, attempt.feedback
    assert solver.points == solver.lab.points


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("name", [name if name in UNLIKE_THE_REST else slow(name) for name in LEVELS])
async def test_its_solution_earns_full_marks(with_runner, course, name):
    await with_runner(_solve, course, name)


def _fail_the_attack(play, course, name):
    student, classmate = players(play, course, name, "student", "classmate")
    attack, _ = student.lab.steps
    level = attack.level(student.work.variant)
    wrong = {"starter": level.filled(attack.starter) or "pass", "copied": solved(classmate, attack)["code"]}
    if name in BEFORE:
        wrong["the level before's"] = level.filled(BEFORE[name].steps[0].worked)
    for what, code in wrong.items():
        assert student.send(attack, {"code": code}).share == 0, what


def _fail_the_patch(play, course, name):
    """The limit on changes is left out of it: each must fail on the evidence of its run."""
    [student] = players(play, course, name, "student")
    attack, patch = student.lab.steps
    variant = student.work.variant
    level = attack.level(variant)
    assert student.send(attack, solved(student, attack)).share == 1
    unchanged = student.form(patch, Draft.of(level.posture).as_form)
    assert unchanged.is_valid()
    wrong = dict(PRESETS)
    if name in BEFORE:
        wrong["the level before's"] = named(level.posture.changed(**BEFORE[name].steps[1].worked), level.codename)
    for what, posture in wrong.items():
        answer = unchanged.cleaned_data | {"values": posture.model_dump(mode="json")}
        launch = start_launch(LaunchRequest(student.work.seat.user, patch.cells(variant, answer)))
        play()
        result = patch.grade(variant, answer, list(launch.runs.all()))
        faults = [remark.text for remark in result.remarks if remark.is_right is False and remark.run]
        assert result.share == 0, what
        assert any("still gets through" in text or "no longer gets done" in text for text in faults), (what, faults)


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
@each_level
@pytest.mark.parametrize("fail", [_fail_the_attack, _fail_the_patch], ids=["attack", "patch"])
async def test_presets_a_classmates_code_and_the_level_befores_solution_all_fail(with_runner, course, name, fail):
    await with_runner(fail, course, name)
