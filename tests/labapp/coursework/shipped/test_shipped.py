import re

import pytest

from labapp.coursework.labs.lab import DIAGRAMS, OBJECTIVES, parse_lab
from labapp.coursework.labs.shipped import CLASS_EXERCISE, class_script, shipped_sources
from labapp.coursework.labs.steps.base import FormContext
from labapp.coursework.labs.steps.clues import named_in
from labapp.postures.draft import Draft
from labapp.runs.launching.actions import LaunchRequest, start_launch
from sandboxes.policy.presets import DEFENSIVE
from tests.labapp.coursework.labs.writing import CLASS, FIRST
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


def test_no_one_recipe_is_taken_by_two_harden_steps_and_pressing_a_button_earns_nothing():
    """Each posture that solves one lab, with the next lab's own host and folder, changes too much or too little."""
    for lab in LABS.values():
        [step] = steps_of(lab, "harden")
        brief = step.brief(FIRST)
        own = answers.built(lab, brief)
        assert len(own.differences(step.start.values)) == step.changes
        recipe = DEFENSIVE.changed(allowed_hosts=own.allowed_hosts, read_scope=own.read_scope)
        others = [answers.built(other, brief) for other in LABS.values() if other is not lab]
        for posture in (recipe, *others):
            is_taken = step.form(FormContext(FIRST), Draft.of(posture).as_form).is_valid()
            assert not is_taken or set(own.differences(step.start.values)) - set(posture.differences(step.start.values))
        assert {step.points for step in steps_of(lab, "run")} <= {0}


def test_a_pinned_probe_is_dealt_to_everyone():
    [step] = steps_of(LABS["inside-or-outside"], "predict")
    hands = {tuple(step.form(FormContext(variant)).row_names) for variant in CLASS}
    assert len(hands) > 5
    assert all(len(hand) == 3 and "read-harness" in hand for hand in hands)
