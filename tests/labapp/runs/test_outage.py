"""The pages and the sweep while something that they need is away."""

from datetime import timedelta
from html.parser import HTMLParser

import pytest
from django.db import OperationalError
from django.test import Client
from django.utils import timezone
from kombu.exceptions import OperationalError as NoBroker

from labapp.config.celery import app
from labapp.runs import launch_views, outage
from labapp.runs.models import Heartbeat, Launch, Run
from labapp.runs.scheduling.sweep import RUNNER_RETURNS_IN, sweep
from labapp.worker import tasks
from tests.live import free_port

CODE = '\nprint("</textarea><b>Zoë</b> typed this, and wants it back")\n'
FORM = {"task": ["custom"], "provider": ["none", "wasm"], "posture": ["open"], "code": [CODE]}


class HiddenFields(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.fields = {}
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        if (field := dict(attrs)).get("type") == "hidden":
            self.fields.setdefault(field["name"], []).append(field["value"])


def refuse(*_, **__):
    raise OperationalError


@pytest.fixture
def client(student, heartbeat):
    client = Client(raise_request_exception=False)
    client.force_login(student)
    return client


@pytest.mark.parametrize(("is_full", "cause"), [(True, "disk is full"), (False, "database is not answering")])
def test_a_form_that_meets_an_outage_can_be_sent_again(client, monkeypatch, is_full, cause):
    with monkeypatch.context() as away:
        away.setattr(launch_views, "start_launch", refuse)
        away.setattr(outage, "disk_is_full", lambda: is_full)
        response = client.post("/", FORM)
    assert (response.status_code, cause in response.text, "<b>Zoë" in response.text) == (503, True, False)
    assert HiddenFields(response.text).fields == FORM
    assert client.post("/", HiddenFields(response.text).fields).status_code == 302
    assert "typed this" in Launch.objects.get().code


def test_a_password_is_never_sent_back(client, monkeypatch):
    monkeypatch.setattr(launch_views, "start_launch", refuse)
    response = client.post("/", FORM | {"password1": "a secret of Zoë's"})
    assert (response.status_code, "a secret" in response.text) == (503, False)


def test_a_sender_does_not_wait_for_a_dead_redis(monkeypatch):
    monkeypatch.setattr("kombu.utils.functional.sleep", lambda _: pytest.fail("it waited"))
    with pytest.raises(NoBroker), app.connection_for_write(f"redis://127.0.0.1:{free_port()}/0") as connection:
        app.send_task("nothing", connection=connection, retry=False)


@pytest.mark.parametrize(("away", "standing"), [(timedelta(minutes=1), "queued"), (RUNNER_RETURNS_IN, "lab_error")])
def test_runs_wait_for_a_dead_runner_while_another_lives(broker, launch_for, student, heartbeat, away, standing):
    launch_for(student)
    Heartbeat.objects.update(alive_until=timezone.now() - away)
    heartbeat.pk, heartbeat.runner, heartbeat.providers = None, "other", heartbeat.providers[:1]
    heartbeat.save()
    sweep()
    assert Run.objects.get().standing == standing


def test_a_chore_is_tried_again_while_the_database_is_away(monkeypatch):
    tries = []

    def grade(_):
        tries.append("tried")
        return refuse() if len(tries) < 3 else None

    monkeypatch.setattr(tasks, "close_old_connections", lambda: None)
    monkeypatch.setattr(tasks, "grade_finished", grade)
    assert (tasks.grade_attempts.apply().state, len(tries)) == ("SUCCESS", 3)
