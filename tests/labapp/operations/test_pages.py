"""Health, the content security policy, and the administrator's page."""

from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.urls import reverse

from labapp.accounts.models import User
from labapp.courses.demo import ensure_demo_accounts
from labapp.runs.ending import end_runs
from labapp.runs.models import Run, State
from sandboxes.catalogue.custom import custom_task
from tests.live import free_port


def health(client):
    response = client.get("/healthz")
    return response.status_code, response.text


def test_health_fails_while_redis_is_down(db, broker, client, settings):
    assert health(client) == (200, "ok\n")
    settings.CACHES = {"default": settings.CACHES["default"] | {"LOCATION": f"redis://:pw@127.0.0.1:{free_port()}"}}
    assert health(client) == (503, "Redis is down\n")


def test_health_fails_while_the_database_is_down_and_gives_no_cause(db, broker, client):
    def refuse(*_):
        raise OperationalError("password authentication failed for user lab")

    with connection.execute_wrapper(refuse):
        assert health(client) == (503, "the database is down\n")


@pytest.mark.parametrize("path", ["/", "/accounts/", "/tradeoff/", "/terminal/", "/nowhere/", "/static/js/run.js"])
def test_every_answer_has_the_policy(path, client, student, heartbeat):
    client.force_login(student)
    policy = dict(part.split(" ", 1) for part in client.get(path)["Content-Security-Policy"].split("; "))
    assert policy["script-src"] == policy["default-src"] == policy["form-action"] == "'self'"
    assert ("unsafe" in policy["style-src"]) == (path == "/terminal/")


def test_the_page_shows_runners_queues_and_causes_but_no_student(administrator, client, broker, classmate, launch_for):
    for _ in range(2):
        failed = launch_for(classmate, custom_task("print('their own code')"), ["gvisor"])
        end_runs(failed.runs.all(), "lab_error", "No answer from <redis://:swordfish@127.0.0.1>.")
    running, held, _ = launch_for(classmate, postures=("open", "defensive", "offensive")).runs.all()
    Run.objects.filter(pk=running.pk).update(state=State.RUNNING, runner="tests")
    Run.objects.filter(pk=held.pk).update(held_for="A quota.")
    page = client.get(reverse("administration"))
    assert [(beat.runner, open_runs) for beat, open_runs in page.context["runners"]] == [("tests", 1)]
    queues = [[queue[key] for key in ("provider", "running", "waiting", "held")] for queue in page.context["queues"]]
    assert queues == [["docker", 1, 1, 1]]
    assert [(fault.count, fault.run_id) for fault in page.context["faults"]] == [(2, failed.runs.get().pk)]
    assert "No answer from &lt;redis://:[hidden]@127.0.0.1&gt;." in page.text
    assert client.get(failed.runs.get().get_absolute_url()).status_code == 404
    client.force_login(classmate)
    own_page = client.get(failed.get_absolute_url()).text + client.get(failed.runs.get().get_absolute_url()).text
    for private in ("classmate", "their own code", "swordfish"):
        assert private in own_page
        assert private not in page.text


def test_a_lab_error_is_logged_with_its_runs_number_and_a_cancel_is_not(student, broker, launch_for, caplog):
    failed, cancelled = (launch_for(student).runs.all() for _ in range(2))
    end_runs(failed, "lab_error", "Its runner was restarted.")
    end_runs(cancelled, "cancelled", "It was cancelled.")
    assert caplog.messages == [f"Run {failed.get().pk} ended as a lab error: Its runner was restarted."]


@pytest.mark.parametrize(("silent_days", "listed"), [(6, 1), (8, 0)])
def test_a_silent_runner_is_listed_for_a_week(administrator, client, broker, heartbeat, silent_days, listed):
    heartbeat.alive_until -= timedelta(days=silent_days)
    heartbeat.save()
    assert len(client.get(reverse("administration")).context["runners"]) == listed


def test_administrators_add_and_remove_each_other_but_not_themselves(administrator, client, broker, instructor):
    def administrators():
        return set(User.objects.filter(is_staff=True))

    for typed in ("nobody", "a\0b", "x" * 151):
        assert client.post(reverse("administration"), {"username": typed}).context["form"].errors
    client.post(reverse("administration"), {"username": " Instructor "})
    client.post(reverse("remove-administrator", args=[administrator.pk]))
    assert administrators() == {administrator, instructor}
    client.post(reverse("remove-administrator", args=[instructor.pk]))
    assert administrators() == {administrator}


def test_a_new_labs_instructor_is_its_administrator_until_removed(db):
    passwords = {"instructor": None, "student": None}
    ensure_demo_accounts(passwords)
    assert User.objects.get(is_staff=True).username == "instructor"
    User.objects.update(is_staff=False)
    ensure_demo_accounts(passwords)
    assert not User.objects.filter(is_staff=True).exists()
