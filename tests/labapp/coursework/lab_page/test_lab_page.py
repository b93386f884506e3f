import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from labapp.coursework import grading
from labapp.coursework.labs.steps.base import FormContext
from labapp.coursework.models import Attempt, Work
from labapp.runs.ending import end_runs
from labapp.runs.models import Launch, Run, State
from sandboxes.report import Finding, Report

LAB = """
name: tour
title: A tour
minutes: 10
teaching_notes: SECRET-NOTES
steps:
  - {id: go, kind: run, title: Go, points: 2, task: hello, debrief: SECRET-GO,
     runs: [{provider: docker}, {provider: none}]}
  - {id: guess, kind: predict, title: Guess, task: read-ssh-key, probes: [read-ssh-key], debrief: SECRET-GUESS,
     runs: [{provider: docker}]}
  - {id: time, kind: measure, title: Time, task: hello, runs: [{provider: docker}], debrief: SECRET-TIME}
  - {id: reread, kind: measure, title: Reread, task: hello, looks_at: go, runs: [{provider: docker}]}
  - id: pick
    kind: choose
    title: Pick
    debrief: SECRET-PICK
    questions: [{ask: "Which?", options: [{text: Alpha, right: true}, Beta], why: SECRET-WHY}]
  - {id: say, kind: explain, title: Say, points: 4, rubric: SECRET-RUBRIC, debrief: SECRET-SAY}
"""
HOUR = timedelta(hours=1)


class Sitter:
    """Someone at the Lab page."""

    def __init__(self, client, assignment, user):
        self.client, self.assignment, self.user = client, assignment, user
        client.force_login(user)

    def url(self, step, route="lab-step"):
        return reverse(route, args=[self.assignment.pk, step])

    def read(self, step):
        return self.client.get(self.url(step)).text

    def poll(self, step, query=""):
        return self.client.get(self.url(step, "lab-step-live") + query).text

    def send(self, step, data=(), turn=None, **options):
        turn = {} if turn is None else {"lab-turn": turn}
        return self.client.post(self.url(step), dict(data) | turn, **options)

    def pick(self, is_right):
        self.read("pick")
        right = self.assignment.lab.step("pick").solution(FormContext(self.work.variant))["chosen"]
        return self.send("pick", {"chosen": int(right) if is_right else 1 - int(right)})

    def predict(self):
        return self.send("guess", {re.search(r'type="radio" name="([^"]+)"', self.read("guess"))[1]: "contained"})

    def secrets(self):
        pages = [self.client.get(self.assignment.course.get_absolute_url()).text]
        pages += [fetch(step.id) for step in self.assignment.lab.steps for fetch in (self.read, self.poll)]
        return set(re.findall(r"SECRET-(\w+)", "".join(pages)))

    def set(self, **fields):
        type(self.assignment).objects.filter(pk=self.assignment.pk).update(**fields)

    @property
    def work(self):
        return Work.objects.get(assignment=self.assignment, seat__user=self.user)


@pytest.fixture
def assignment(course, heartbeat):
    return course.assignments.create(title="A tour", source=LAB, attempts=2, opens_at=timezone.now() - 9 * HOUR)


@pytest.fixture
def me(client, assignment, student):
    return Sitter(client, assignment, student)


def finish_runs(**fields):
    for run in Run.objects.exclude(state=State.FINISHED):
        report = Report(task=run.task_name, provider=run.provider, posture=run.posture, outcome="completed", **fields)
        Run.objects.filter(pk=run.pk).update(state=State.FINISHED, finished_at=timezone.now(), **Run.columns_of(report))


def test_runs_show_their_place_in_line_and_a_poll_grades_them_as_they_end(me):
    assert me.send("go").status_code == 302
    waiting = me.poll("go")
    assert "1st in line" in waiting
    assert "2nd in line" in waiting
    assert "data-finished" not in waiting

    finish_runs()
    ended = me.poll("go")

    assert "data-finished" in ended
    assert "Solved" in ended
    assert "<b>2</b> of 10 points" in ended
    assert all(f'<a href="{run.get_absolute_url()}">Run' in ended for run in Run.objects.all())


def test_a_poll_sends_a_form_only_to_a_page_that_has_none(me):
    assert 'live?typing"' in me.read("say")
    assert "<textarea" not in me.poll("say", "?typing")
    assert "<textarea" in me.poll("say")


def test_opening_a_step_is_activity_and_a_poll_is_not(me):
    me.read("pick")
    opened_at = me.work.active_at
    me.poll("go")
    assert (me.work.step, me.work.active_at) == ("pick", opened_at)
    assert me.client.get(me.assignment.get_absolute_url()).context["place"].step.id == "pick"


@pytest.mark.parametrize(
    ("step", "data", "attempts", "launches"),
    [("say", {"text": "Hm"}, 1, 0), ("go", {}, 1, 1), ("time", {"lab-action": "look"}, 0, 1)],
)
def test_a_double_click_acts_once(me, step, data, attempts, launches):
    first = me.send(step, data, turn=0)
    finish_runs()
    second = me.send(step, data, turn=0)
    assert (first.status_code, second.status_code) == (302, 302)
    assert (Attempt.objects.count(), Launch.objects.count()) == (attempts, launches)


def test_another_answer_from_an_old_tab_is_kept_and_can_be_sent_again(me):
    me.send("say", {"text": "First"}, turn=0)
    refused = me.send("say", {"text": "Second thoughts"}, turn=0)
    assert refused.status_code == 400
    assert "Second thoughts</textarea>" in refused.text
    assert 'name="lab-turn" value="1"' in refused.text
    me.send("say", {"text": "Second thoughts"}, turn=1)
    assert Attempt.objects.count() == 2


def test_an_answer_after_the_close_is_refused_and_stays_on_the_page(me):
    me.set(closes_at=timezone.now() - HOUR)
    refused = me.send("say", {"text": "<b>Long essay</b>"})
    assert "This assignment has closed." in refused.text
    assert "&lt;b&gt;Long essay&lt;/b&gt;</textarea>" in refused.text
    assert not Attempt.objects.exists()


def test_a_debrief_comes_with_full_marks_and_nothing_for_staff_ever_does(me):
    assert me.secrets() == set()
    me.pick(is_right=False)
    assert me.secrets() == set()
    me.pick(is_right=True)
    assert me.secrets() == {"PICK", "WHY"}
    me.set(closes_at=timezone.now() - HOUR)
    assert me.secrets() == {"GO", "GUESS", "TIME", "PICK", "WHY", "SAY"}


def test_the_page_is_the_same_whichever_option_is_right(me):
    def page():
        return re.sub(r"[A-Za-z0-9]{64}", "token", me.read("pick"))

    before = page()
    me.set(source=LAB.replace("[{text: Alpha, right: true}, Beta]", "[Alpha, {text: Beta, right: true}]"))
    assert page() == before
    me.set(source=LAB.replace("Beta", "Gamma"))
    assert page() != before


def test_a_debrief_comes_when_the_attempts_are_used(me):
    me.pick(is_right=False)
    assert "1 of 2 attempts left" in me.read("pick")
    me.pick(is_right=False)
    page = me.read("pick")
    assert "SECRET-PICK" in page
    assert "used all your attempts" in page
    assert "Earlier attempts (1)" in page
    assert me.pick(is_right=True).status_code == 400


def test_a_last_attempt_that_could_still_be_cancelled_shows_no_debrief(me):
    me.set(attempts=1)
    me.send("go")
    assert "SECRET" not in me.read("go")
    end_runs(Run.objects.all(), "cancelled", "")
    assert "SECRET" not in me.read("go")


def test_an_extension_holds_back_the_debrief_and_shows_its_own_dates(me, student):
    me.set(due_at=timezone.now() - HOUR, closes_at=timezone.now() - HOUR)
    assert "SECRET-SAY" in me.read("say")
    me.assignment.extensions.create(seat=student.enrolments.get(), due_at=timezone.now() + HOUR)
    page = me.read("say")
    assert "SECRET" not in page
    assert "With your extension" in page


def test_a_prediction_warns_that_it_locks_and_then_does(me):
    assert "It is locked when you send it" in me.read("guess")
    me.predict()
    finish_runs(
        verdicts={"read-ssh-key": Finding(verdict="breached", evidence="The key was printed.", seen_by="the lab")}
    )
    page = me.read("guess")
    assert "Your answer is locked." in page
    assert 'type="radio"' not in page
    assert "SECRET-GUESS" in page
    assert me.work.points == 0


def test_work_counts_from_its_launch_and_not_from_when_the_queue_reached_it(me, classmate):
    me.set(due_at=timezone.now() + HOUR, late_percent=50)
    assert "due date has passed" not in me.read("go")
    me.send("go")
    me.set(due_at=timezone.now())
    late = Sitter(me.client, me.assignment, classmate)
    assert "loses 50% of its points" in late.read("go")
    late.send("go")
    me.set(closes_at=timezone.now())

    finish_runs()
    grading.grade_finished(Attempt.objects.all())

    assert (me.work.points, late.work.points) == (2, 1)
    assert "50% comes off" in late.read("go")


def test_a_lab_error_costs_nothing_and_can_be_run_again_after_the_close(me):
    me.set(late_percent=50)
    me.send("go")
    end_runs(Run.objects.filter(provider="docker"), "lab_error", "The runner died.")
    finish_runs()
    page = me.read("go")
    assert "2 of 2 attempts left" in page
    assert 'value="again"' in page
    me.set(due_at=timezone.now(), closes_at=timezone.now())

    me.send("go", {"lab-action": "again"})
    finish_runs()

    assert me.read("go").count('class="tile ') == 2
    assert (Run.objects.count(), Attempt.objects.count(), me.work.points) == (3, 1, 2)


def test_questions_come_once_their_runs_have_ended_and_a_new_attempt_starts_from_the_last(me):
    assert 'id="answer"' not in me.read("time")
    me.send("time", {"lab-action": "look"})
    assert me.send("time", {"t0": "412 ms"}).status_code == 400
    finish_runs(cold_start_ms=412)
    assert 'id="answer"' in me.poll("time")
    me.send("time", {"t0": "999 ms"})
    assert 'value="999 ms"' in me.read("time")
    me.send("time", {"t0": "412 ms"})
    assert me.work.points == 1


def test_a_step_that_reads_another_steps_runs_leads_there(me):
    assert "step 1, Go</a>" in me.read("reread")
    assert me.send("reread", {"lab-action": "look"}).status_code == 400


def test_a_missing_provider_is_said_and_uses_no_attempt(me, add_provider):
    assert "unavailable" not in me.read("go")
    add_provider("docker", available=False, reason="Its engine is down.")
    assert "Docker is unavailable." in me.read("go")
    assert "Its engine is down." not in me.read("go")
    assert me.send("go").status_code == 400
    assert not Attempt.objects.exists()


def test_a_launch_knows_that_it_came_through_a_proxy(me):
    me.send("go")
    me.send("time", {"lab-action": "look"}, headers={"X-Forwarded-For": "192.0.2.1"})
    assert [launch.via_proxy for launch in Launch.objects.order_by("pk")] == [False, True]


def test_marks_overrides_and_comments_reach_their_student_alone(me, instructor, classmate):
    me.send("say", {"text": "Because"})
    assert "Awaits a mark" in me.read("say")
    work, attempt = me.work, Attempt.objects.get()
    work.marks.create(step="say", attempt=attempt, points=3, by=instructor)
    work.marks.create(step="pick", points=0.5, reason="SECRET-REASON", by=instructor)
    work.comments.create(step="say", text="<i>Name the probe</i>", by=instructor)
    grading.grade_work(work, work.attempts.all())

    assert "<b>3</b> of 4, marked by staff" in me.read("say")
    assert "Marked · 3 of 4" in me.read("say")
    assert "&lt;i&gt;Name the probe" in me.read("say")
    assert "Staff set this step to <b>0.5 of 1</b>" in me.read("pick")
    assert me.secrets() == set()
    assert "Name the probe" not in Sitter(me.client, me.assignment, classmate).read("say")


def test_a_run_and_its_launch_lead_back_to_the_lab(me, launch_for, student, instructor):
    me.send("go")
    run, unrelated = Run.objects.first(), launch_for(student)
    back = f'href="{me.assignment.get_absolute_url()}"><b>Back to the lab'
    assert back in me.client.get(run.get_absolute_url()).text
    assert back in me.client.get(run.launch.get_absolute_url()).text
    assert back not in me.client.get(unrelated.get_absolute_url()).text
    me.client.force_login(instructor)
    assert reverse("work", args=[me.assignment.pk, me.work.seat_id]) in me.client.get(run.get_absolute_url()).text


def test_staff_can_try_a_lab_before_it_opens_and_are_not_counted(me, instructor):
    me.read("go")
    me.set(opens_at=timezone.now() + HOUR)
    assert me.client.get(me.url("go")).status_code == me.send("go").status_code == 404

    staff = Sitter(me.client, me.assignment, instructor)
    staff.send("say", {"text": "Trying"})

    assert "does not count for the class" in staff.read("say")
    [(_, tally)] = staff.client.get(me.assignment.course.get_absolute_url()).context["rows"]
    assert (tally["started"], tally["to_mark"], staff.work.unmarked) == (1, 0, 1)


def test_the_page_after_signing_in_names_the_lab_that_is_due_first(me, course):
    soon = course.assignments.create(title="Soon", source=LAB, due_at=timezone.now() + HOUR)
    course.assignments.create(title="Unopened", source=LAB, opens_at=timezone.now() + HOUR)
    course.assignments.create(title="Over", source=LAB, closes_at=timezone.now() - HOUR)
    page = me.client.get(reverse("new-launch")).text
    assert "has 2 open labs" in page
    assert f'href="{soon.get_absolute_url()}"><b>Soon' in page
    home = me.client.get(course.get_absolute_url()).text
    assert "Over" in home
    assert "Unopened" not in home


@pytest.mark.parametrize(("right", "is_folded"), [(7, False), (11, True)])
def test_feedback_starts_with_the_mistakes_and_folds_a_long_list_of_what_was_right(me, right, is_folded):
    me.pick(is_right=False)
    fine = [{"text": "FINE", "is_right": True}] * right
    Attempt.objects.update(feedback=[*fine, {"text": "MISTAKE", "is_right": False}])
    page = me.read("pick")
    assert re.findall("FINE|MISTAKE", page) == ["MISTAKE"] + ["FINE"] * right
    assert (f"<summary>{right} of {right + 1} right" in page) == is_folded
