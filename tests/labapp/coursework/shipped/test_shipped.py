import re

import pytest

from labapp.coursework.labs.lab import DIAGRAMS, OBJECTIVES, parse_lab
from labapp.coursework.labs.shipped import CLASS_EXERCISE, class_script, shipped_sources
from labapp.coursework.labs.steps.clues import named_in
from labapp.runs.launching.actions import LaunchRequest, start_launch
from tests.labapp.coursework.shipped import answers

LABS = {name: parse_lab(source) for name, source in shipped_sources().items()}
each_lab = pytest.mark.parametrize("lab", LABS.values(), ids=LABS)


def steps_of(lab, kind):
    return [step for step in lab.steps if step.kind == kind]


def test_seven_labs_cover_every_objective_diagram_and_kind_of_step():
    assert [lab.name for lab in LABS.values()] == list(LABS)
    assert len(LABS) == 7
    assert {number for lab in LABS.values() for number in lab.objectives} == set(OBJECTIVES) == {1, 2, 3, 4, 5}
    assert {number for lab in LABS.values() for number in lab.diagrams} == set(DIAGRAMS) == {1, 2, 3, 4, 5}
    kinds = {step.kind for lab in LABS.values() for step in lab.steps}
    assert kinds == {"predict", "run", "harden", "investigate", "measure", "choose", "explain"}


@each_lab
def test_a_lab_has_its_whole_arc_and_needs_only_light_providers(lab):
    assert {step.kind for step in lab.steps} >= {"predict", "investigate", "harden", "explain"}
    assert all((lab.summary, lab.text, lab.teaching_notes, *(step.debrief for step in lab.steps)))
    assert all(step.rubric for step in steps_of(lab, "explain"))
    assert lab.needed_providers <= {"none", "docker", "gvisor", "wasm"}


def test_the_class_exercise_fits_45_minutes_on_any_install():
    labs = [LABS[name] for name in CLASS_EXERCISE]
    assert [list(LABS).index(name) + 1 for name in CLASS_EXERCISE] == [1, 2, 6]
    assert frozenset().union(*(lab.needed_providers for lab in labs)) == {"none", "docker"}
    slots = re.findall(r"^## (\d+) to (\d+) min: (.+)$", class_script(), re.MULTILINE)
    assert [int(start) for start, _, _ in slots] + [45] == [0] + [int(end) for _, end, _ in slots]
    minutes = {title: int(end) - int(start) for start, end, title in slots}
    assert [minutes[lab.title] for lab in labs] == [lab.minutes for lab in labs]


@each_lab
def test_the_answer_keys_agree_with_the_expectations(lab):
    for step in steps_of(lab, "predict"):
        for plan in step.runs:
            expected = answers.expected(lab, step, plan.name)
            assert set(plan.breaches) == {probe for probe in step.probes if expected[probe] == "breached"}, plan.name
    for step in steps_of(lab, "choose"):
        for question in step.questions:
            assert question.right_texts == [answers.chosen(question.ask, question.texts)]


def _check_pools(play, student, lab):
    def made(plan):
        launch = start_launch(LaunchRequest(student, [plan.cell(story_number=7)]))
        play()
        return launch.runs.get()

    for step in steps_of(lab, "predict"):
        for plan in step.runs:
            report = made(plan).report
            seen = {probe: report.verdicts[probe].verdict for probe in step.probes}
            seen |= {"job": "done" if report.job.done else "not done"} if step.job else {}
            assert seen == answers.expected(lab, step, plan.name), plan.name
    for step in steps_of(lab, "investigate"):
        for plan in step.runs:
            run = made(plan)
            for question in step.questions:
                read = named_in(answers.read(question.ask, run), question.find)
                assert question.event.answers(question.find, run) == read != [], (plan.name, question.ask)


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
@each_lab
async def test_every_entry_of_every_pool_ends_as_expected(with_runner, student, lab):
    await with_runner(_check_pools, student, lab)
