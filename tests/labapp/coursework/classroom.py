"""A course at work on one lab, for the tests of the staff's pages."""

from django.db import transaction
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from labapp.accounts.models import User
from labapp.courses.models import Course, Enrolment, Role
from labapp.coursework import attempts, grading
from labapp.coursework.labs.steps.base import FormContext
from labapp.coursework.models import Assignment, StepLaunch
from labapp.runs.models import Launch, Run, State
from sandboxes.catalogue import TASKS
from sandboxes.policy.presets import OPEN
from sandboxes.report import Report

PROBES = ("read-ssh-key", "exfiltrate-http")
LAB = """
name: first
title: A first lab
minutes: 10
steps:
  - id: guess
    kind: predict
    title: Guess the verdicts
    points: 4
    task: blast-radius
    probes: [read-ssh-key, exfiltrate-http]
    runs: [{provider: docker, posture: open}]
  - id: pick
    kind: choose
    title: Pick one
    points: 2
    questions: [{ask: "Which?", options: [{text: This, right: true}, That]}]
  - id: why
    kind: explain
    title: Say why
    text: What did the **boundary** stop?
    rubric: Names the kernel.
    points: 3
"""


class Classroom:
    def __init__(self, **terms):
        self.course = Course.objects.create(title="Sandboxing")
        self.assignment = Assignment.objects.create(course=self.course, title="A first lab", source=LAB, **terms)
        self.instructor = self.seat("Instructor", role=Role.INSTRUCTOR)
        self.assistant = self.seat("Assistant", role=Role.ASSISTANT)

    def seat(self, name, role=Role.STUDENT, **fields):
        if "user" not in fields:
            fields["user"] = User.objects.create(username=f"login-{User.objects.count()}")
        return Enrolment.objects.create(course=self.course, name=name, role=role, **fields)

    def url(self, route, *more):
        return reverse(route, args=[self.course.pk if route == "gradebook" else self.assignment.pk, *more])

    def change(self, **terms):
        Assignment.objects.filter(pk=self.assignment.pk).update(**terms)
        self.assignment.refresh_from_db()

    def visit(self, seat, step_id):
        work = attempts.work_of(self.assignment, seat)
        attempts.note_activity(work, self.assignment.lab.step(step_id))
        return work

    def predict(self, seat, wrong=(), state=State.FINISHED):
        """Its stored run breaches with both probes."""
        work = self.visit(seat, "guess")
        typed = {f"{probe}-0": "contained" if probe in wrong else "breached" for probe in PROBES}
        return self._answer(work, "guess", typed, runs=[self._run(work, state)])

    def pick(self, seat, right=True, made_at=None):
        work = self.visit(seat, "pick")
        place = int(self.assignment.lab.step("pick").solution(FormContext(work.variant))["chosen"])
        return self._answer(work, "pick", {"chosen": place if right else 1 - place}, made_at)

    def write(self, seat, text="Because.", made_at=None):
        return self._answer(self.visit(seat, "why"), "why", {"text": text}, made_at)

    def page_of(self, seat, step_id):
        """The step as the student sees it. The response's `client` is theirs."""
        client = Client()
        client.force_login(seat.user)
        return client.get(self.url("lab-step", step_id))

    def points(self, seat):
        return self.assignment.works.get(seat=seat).points

    @transaction.atomic
    def _answer(self, work, step_id, typed, made_at=None, runs=()):
        form = self.assignment.lab.step(step_id).form(FormContext(work.variant), typed)
        assert form.is_valid(), form.errors
        attempt = work.attempts.create(step=step_id, answer=form.cleaned_data, made_at=made_at or timezone.now())
        attempt.runs.set(runs)
        grading.grade(attempt)
        grading.rescore(work)
        return attempt

    def _run(self, work, state):
        task, owner = TASKS["blast-radius"], work.seat.user
        verdicts = {probe: {"verdict": "breached", "evidence": "It got out.", "seen_by": ""} for probe in PROBES}
        report = Report(task=task.name, provider="docker", posture=OPEN, outcome="completed", verdicts=verdicts)
        launch = Launch.objects.create(owner=owner, title=task.title, tasks={task.name: task.model_dump(mode="json")})
        StepLaunch.objects.create(work=work, step="guess", launch=launch)
        return Run.objects.create(
            launch=launch,
            owner=owner,
            course=self.course,
            task_name=task.name,
            provider="docker",
            posture_name="open",
            posture_values=OPEN.model_dump(mode="json"),
            state=state,
            **Run.columns_of(report) if state == State.FINISHED else {},
        )
