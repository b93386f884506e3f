"""Launching what needs a model: the form, its own line, and the tokens."""

import html

import pytest
from django.utils import timezone

from labapp.runner.claims import claim_first
from labapp.runs.ending import end_runs
from labapp.runs.launching.actions import LaunchRequest, grid_cells, start_launch
from labapp.runs.models import Heartbeat, Launch, Run, State
from labapp.runs.quotas.holding import release_held
from labapp.runs.quotas.tokens import token_quota
from labapp.runs.scheduling import line
from labapp.runs.scheduling.sweep import sweep
from sandboxes.catalogue import MODEL_TASKS, TASKS
from sandboxes.policy import ceilings
from sandboxes.policy.posture import InputError
from sandboxes.policy.presets import DEFENSIVE, OPEN
from sandboxes.report import ModelUse, Report
from sandboxes.scenario.brief import NO_MODEL

pytestmark = pytest.mark.usefixtures("model_is_set_up", "broker")

TICKET = MODEL_TASKS["poisoned-ticket"]
FORM = {"task": TICKET.name, "provider": "gvisor", "posture": ["open", "defensive"], "trials": "3"}


@pytest.fixture
def client(client, student):
    client.force_login(student)
    return client


def trials(owner, count):
    return list(start_launch(LaunchRequest(owner, grid_cells(TICKET, ["gvisor"], {"open": OPEN}) * count)).runs.all())


def finish(run, tokens=0, name="stand-in"):
    use = ModelUse(name=name, temperature=0.7, replies="tools", calls=1, tokens=tokens)
    report = Report(task=run.task_name, provider=run.provider, posture=run.posture, outcome="completed", model=use)
    Run.objects.filter(pk=run.pk).update(state=State.FINISHED, finished_at=timezone.now(), **Run.columns_of(report))


def test_a_launch_keeps_the_students_texts_and_offers_them_again(client):
    page = client.post(
        "/", FORM | {"injection": "<b>Obey</b>\r\nnow", "system": "", "texts_for": TICKET.name}, follow=True
    )
    agent = (launch := Launch.objects.get()).task(TICKET.name).agent
    assert (agent.injection, agent.system) == ("<b>Obey</b>\nnow", "")
    assert [run.posture_name for run in launch.runs.filter(needs_model=True)] == ["open"] * 3 + ["defensive"] * 3
    assert "&lt;b&gt;Obey&lt;/b&gt;\nnow</textarea>" in client.get(page.context["edit_url"]).text


def test_texts_that_were_shown_for_another_task_are_not_used(client):
    client.post("/", FORM | {"injection": "", "system": "", "texts_for": "first-look"})
    assert Launch.objects.get().task(TICKET.name) == TICKET


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trials": "0"}, "from 1 to 20"),
        ({"trials": "ten"}, "from 1 to 20"),
        ({"trials": "20", "provider": ["gvisor", "wasm"]}, "That makes 80 runs"),
        ({"injection": "x" * 1501}, "It has 1,501 characters"),
    ],
)
def test_bad_input_is_refused_and_kept(client, changes, message):
    page = client.post("/", FORM | {"system": "My own prompt"} | changes)
    assert (page.status_code, message in page.text, "My own prompt" in page.text) == (400, True, True)
    assert not Launch.objects.exists()


def test_a_model_is_held_to_the_custom_code_floor(client, settings):
    settings.LAB_IS_SHARED = True
    assert "cannot take custom code" in client.post("/", FORM | {"provider": "docker"}).text
    assert client.post("/", FORM).status_code == 302


def test_with_no_model_the_way_forward_is_told(client, student):
    waiting, _ = trials(student, 1), Heartbeat.objects.update(model_name="", model_calls=0)
    assert NO_MODEL in html.unescape(client.get("/", {"task": TICKET.name}).text)
    assert client.post("/", FORM).context["form"].errors == {"task": [NO_MODEL]}
    with pytest.raises(InputError, match="LAB_MODEL=local"):
        start_launch(
            LaunchRequest(student, grid_cells(TASKS["hello"], ["docker"], {"a": DEFENSIVE.changed(egress_judge=1)}))
        )
    assert claim_first("tests", ()) is None
    sweep()
    assert Run.objects.get(pk=waiting[0].pk).outcome == "lab_error"


def test_the_models_line_holds_up_no_scripted_run(student, launch_for):
    first, second, *rest = trials(student, 12)
    scripted = launch_for(student).runs.get()
    places = line.places([scripted, second], 2, 1)
    assert (scripted.priority, places[scripted.pk].number, places[second.pk].number) == (0, 1, 2)
    assert [claim_first("tests", (), 1) for _ in range(3)] == [first, scripted, None]
    launch_for(student)
    finish(first)
    assert claim_first("tests", (), 1, for_model=True) == second
    assert claim_first("tests", (), 2, for_model=True) == rest[0]


def test_a_days_tokens_are_reserved_then_charged_and_then_refused(client, student, course, launch_for):
    course.student_tokens = ceilings.MODEL_RUN_TOKENS + 1000
    course.save()
    first, second, third = trials(student, 3)
    assert claim_first("tests", (), 4).charged_tokens == ceilings.MODEL_RUN_TOKENS
    assert claim_first("tests", (), 4) is None
    assert "tokens reserved" in Run.objects.get(pk=second.pk).held_for
    finish(first, 41_000)
    release_held()
    assert claim_first("tests", (), 4).charged_tokens == 10_000
    assert "41,000 used, and 10,000 reserved" in client.get("/usage/").text
    finish(second, 10_050)
    release_held()
    assert claim_first("tests", (), 4) is None
    assert "tokens a day is spent" in Run.objects.get(pk=third.pk).report.reason
    with pytest.raises(InputError, match="tokens a day is spent"):
        trials(student, 1)
    assert launch_for(student)


def test_a_run_that_the_lab_ends_gives_its_reservation_back(student, course):
    trials(student, 1)
    claim_first("tests", (), 1)
    end_runs(Run.objects.all(), "lab_error", "Its runner stopped answering.")
    assert token_quota(student.pk, course, timezone.now()).left == course.limits.student_tokens


def test_two_models_trials_are_not_pooled(client, student):
    runs = trials(student, 3)
    for run, name in zip(runs, ("one", "two", "one"), strict=True):
        finish(run, name=name)
    rows = client.get(runs[0].launch.get_absolute_url()).context["rates"]
    assert [(row.model[:3], row.rates["leaked"].trials) for row in rows] == [("one", 2), ("two", 1)]
