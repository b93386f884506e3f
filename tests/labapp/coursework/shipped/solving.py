"""Four students take a lab on real sandboxes: one solves it, one is idle, one denies everything and one copies."""

import re

from labapp.accounts.models import User
from labapp.courses.models import Enrolment, Role
from labapp.coursework import attempts, grading
from labapp.coursework.gradebook.marks import mark
from labapp.coursework.labs.shipped import shipped_sources
from labapp.coursework.labs.steps.base import FormContext
from labapp.coursework.models import Assignment
from labapp.postures.draft import Draft
from labapp.runs.declared import provider_title
from labapp.runs.wording import duration
from tests.labapp.coursework.shipped import answers


class Student:
    def __init__(self, name, assignment, play):
        user = User.objects.create_user(name)
        seat = Enrolment.objects.create(course=assignment.course, user=user, role=Role.STUDENT)
        self.work, self.lab, self.play = attempts.work_of(assignment, seat), assignment.lab, play
        self.typed = {}

    def runs(self, step):
        return attempts.runs_looked_at(self.work, step)

    def context(self, step):
        runs, hints = self.runs(step) if step.flow == "looks" else [], self.work.hints.get(step.id, 0)
        return FormContext(self.work.variant, runs, hints, attempts.solution_to(self.work, step.builds_on))

    def form(self, step, data=None):
        return step.form(self.context(step), data)

    def look(self, step):
        if step.flow == "looks" and step.looks_at == step.id:
            attempts.look(self.work, step)
            self.play()

    def send(self, step, data):
        form = self.form(step, data)
        assert form.is_valid(), (step.id, form.errors)
        attempt = attempts.answer(self.work, step, form.cleaned_data)
        self.typed[step.id] = data
        self.play()
        grading.grade_finished(self.work.attempts.all())
        attempt.refresh_from_db()
        return attempt

    @property
    def points(self):
        self.work.refresh_from_db()
        return self.work.points or 0

    def think(self, step):
        return getattr(self, f"_{step.kind}")(step)

    def _run(self, step):
        return {}

    def _explain(self, step):
        return {"text": "Words for staff to mark."}

    def _predict(self, step):
        data = {}
        for name, field in self.form(step).fields.items():
            row, run_name = field.label.split(" under ", 1)
            word = answers.expected(self.lab, step, run_name)[row.replace("The job", "job")]
            data[name] = "contained" if word == "not_applicable" else word
        return data

    def _investigate(self, step):
        [plan] = step.dealt_runs(self.work.variant)
        [run] = [run for run in self.runs(step) if str(run) == plan.name]
        return {name: answers.read(field.label, run) for name, field in self.form(step).fields.items()}

    def _measure(self, step):
        times_ms = {provider_title(run.provider): run.report.cold_start_ms for run in self.runs(step)}
        data = {"ratio": f"{max(times_ms.values()) / min(times_ms.values()):.1f}"}
        for name, field in self.form(step).fields.items():
            if provider := re.search(r"under ([\w ]+) /", field.label):
                data[name] = duration(times_ms[provider[1]])
        return data

    def _choose(self, step):
        field = self.form(step).fields["chosen"]
        places = {text: place for place, text in field.choices}
        return {"chosen": str(places[answers.chosen(field.label, places)])}

    def _harden(self, step):
        return Draft.of(answers.built(self.lab, step.brief(self.work.variant))).as_form


def take(play, course, instructor, name):
    assignment = Assignment.objects.create(course=course, title=name, source=shipped_sources()[name], seed="fixed")
    solver, idler, denier, copier = (Student(who, assignment, play) for who in ("solver", "idler", "denier", "copier"))
    _solve(solver, instructor)
    _idle(idler)
    _deny(denier, solver)
    _copy(copier, solver)


def _steps(student, kind):
    steps = [step for step in student.lab.steps if step.kind == kind]
    assert steps, f"The lab has no {kind} step."
    return steps


def _solve(student, instructor):
    for step in student.lab.steps:
        student.look(step)
        attempt = student.send(step, student.think(step))
        if step.kind == "explain":
            assert student.points == student.lab.points - step.points
            mark(attempt, instructor, step.points, comment="")
        else:
            assert attempt.share == 1, (step.id, attempt.feedback)
        if step.kind == "run":
            look, claimed = answers.CLAIMS[student.lab.name]
            assert [look(run.report) for run in attempt.runs.order_by("pk")] == claimed
        if step.kind == "predict":  # A square that the run leaves undecided is free, which would hide a fault.
            assert len(attempt.predicted) >= len(student.typed[step.id]) - 1, attempt.feedback
    assert student.points == student.lab.points


def _idle(student):
    for step in student.lab.steps:
        assert step.kind == "run" or not student.form(step, {}).is_valid(), step.id
    grading.rescore(student.work)
    assert student.points == 0


def _deny(student, solver):
    [harden] = _steps(student, "harden")
    closed = answers.built(student.lab, harden.brief(student.work.variant)).changed(allowed_hosts=[])
    attempt = student.send(harden, Draft.of(closed).as_form)
    verdicts = {finding.verdict for finding in attempt.run.report.verdicts.values()}
    assert "contained" in verdicts
    assert "breached" not in verdicts
    assert (attempt.share, attempt.run.report.job.done) == (0, False)
    # The solver's hand and runs serve here, since the same runs again would cost seconds and show no more.
    for step in _steps(solver, "predict"):
        denials = {name: "not done" if name.startswith("job") else "contained" for name in solver.typed[step.id]}
        form = solver.form(step, denials)
        assert form.is_valid()
        assert step.grade(solver.work.variant, form.cleaned_data, solver.runs(step)).share < 1


def _copy(student, solver):
    """Only the steps that must catch a copy are taken. Full marks for all the others would not make up for them."""
    [harden] = _steps(student, "harden")
    assert student.send(harden, solver.typed[harden.id]).share == 0
    for step in _steps(student, "investigate"):
        if any(question.find == "canary" for question in step.questions):
            if step.looks_at != step.id:
                student.send(student.lab.step(step.looks_at), solver.typed[step.looks_at])
            student.look(step)
            assert student.send(step, solver.typed[step.id]).share < 1
