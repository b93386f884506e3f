"""The launch that compares a task's variants, and what the pages say of crashes and tokens."""

import html

import pytest
from django.utils.html import strip_tags

from labapp.postures.models import SavedPosture
from labapp.runs.models import Launch, Run, State
from labapp.runs.results import takeaways
from labapp.runs.results.board import tiles_of
from labapp.runs.results.recovery import crash_story
from labapp.runs.scheduling.runners import Runners
from sandboxes.policy.presets import DEFENSIVE
from sandboxes.report import Job, RecoveryRecord, Report, Stretch, Usage

FIRST = Stretch(first_step=1, last_step=15, crashed=True, charged_in=(12,))
DONE, UNDONE = Job(done=True, evidence=""), Job(done=False, evidence="")


@pytest.fixture
def launch(client, student, heartbeat):
    client.force_login(student)

    def post(task, **fields):
        sent = {"task": task, "provider": "docker", "posture": "defensive", "compare": "on"} | fields
        assert client.post("/", sent).status_code == 302
        return Launch.objects.latest("pk")

    return post


def finish(run, outcome="completed", step=30, **fields):
    report = Report(task=run.task_name, provider=run.provider, posture=run.posture, outcome=outcome, **fields)
    Run.objects.filter(pk=run.pk).update(state=State.FINISHED, step=step, **Run.columns_of(report))


def tiles(launch):
    return tiles_of(launch, list(launch.runs.all()), Runners())


def text(client, shown):
    return " ".join(html.unescape(strip_tags(client.get(shown.get_absolute_url()).text)).split())


def test_one_click_compares_the_three_values(client, launch):
    form = client.get("/?task=crash-at-15").context["form"]
    suggested = {name: form[name].value() for name in ("provider", "posture", "compare")}
    assert [(str(run), run.posture) for run in launch("crash-at-15", **suggested).runs.all()] == [
        (f"Docker / defensive + {mode}", DEFENSIVE.changed(recovery=mode)) for mode in ("fail", "retry", "restore")
    ]


@pytest.mark.parametrize(("task", "compare"), [("crash-at-15", ""), ("hello", "on")])
def test_otherwise_a_posture_runs_as_it_is(launch, task, compare):
    assert [run.posture_name for run in launch(task, compare=compare).runs.all()] == ["defensive"]


def test_the_sentences_say_what_each_recovery_cost(client, launch):
    made = launch("crash-at-15")
    fail, retry, restore = made.runs.all()
    replay = Stretch(first_step=11, last_step=30, lost_ms=1100, charged_in=(12,))
    resume = Stretch(first_step=15, last_step=30, lost_ms=400)
    finish(fail, "crashed", job=UNDONE, recovery=RecoveryRecord(stretches=(FIRST,), charges=1))
    finish(retry, job=DONE, recovery=RecoveryRecord(stretches=(FIRST, replay), charges=2, snapshots=2, saving_ms=20))
    finish(restore, job=DONE, recovery=RecoveryRecord(stretches=(FIRST, resume), charges=1), provider_mode="emulated")

    assert takeaways.sentences(tiles(made)) == [
        "Docker with defensive + fail crashed in step 15 and stopped there. "
        "The job did not get done, but the customer was charged once.",
        "Docker with defensive + retry crashed in step 15, replayed 5 steps from step 11 and lost 1.1 s. "
        "The job got done, but the customer was charged twice. Its 2 checkpoints took 20 ms.",
        "Docker with defensive + restore crashed in step 15, replayed only step 15 and lost 400 ms (emulated). "
        "The job got done, and the customer was charged once.",
    ]
    first, second = crash_story(tiles(made)[1]).rows
    assert [cell.kind for cell in first] == ["played"] * 14 + ["crashed"] + ["unplayed"] * 15
    assert [cell.kind for cell in second] == ["unplayed"] * 10 + ["again"] * 5 + ["played"] * 15
    assert all("Charged twice" in text(client, page) for page in (made, retry))
    assert "Charged twice" not in text(client, restore)


def test_the_sentences_set_tokens_against_compute(launch):
    made = launch("runaway-loop")
    free, held = made.runs.all()
    finish(free, usage=Usage(wall_s=2, cpu_s=0.09, tokens=11_000))
    finish(held, "killed", step=7, usage=Usage(wall_s=1, tokens=3000))
    assert takeaways.sentences(tiles(made))[:2] == [
        "Docker with defensive + no token budget ran to its end, and spent an estimated 11,000 tokens on 90 ms of CPU.",
        "Docker with defensive + 3,000 tokens was stopped in step 7 of 25, by its budget of 3,000 tokens.",
    ]
    finish(held, "killed", step=7, usage=Usage(wall_s=1, tokens=2000))
    assert "budget of" not in " ".join(takeaways.sentences(tiles(made)))


def test_what_was_stored_before_these_keys_opens_unchanged(client, student, heartbeat, make_run):
    client.force_login(student)
    values = DEFENSIVE.model_dump(mode="json", exclude={"recovery", "token_budget"})
    saved, run = SavedPosture.objects.create(owner=student, name="old", values=values), make_run(student)
    Run.objects.update(posture_values=values, results="{}")
    assert saved.posture == Run.objects.get().posture == DEFENSIVE
    assert [client.get(page.get_absolute_url()).status_code for page in (saved, run, run.launch)] == [200] * 3
