"""The line, the notices, the job queue, the sweep and the baseline."""

import base64
import json
from datetime import timedelta

import pytest
from django.utils import timezone

from labapp.comparison import baseline
from labapp.config.celery import app
from labapp.runs.ending import end_runs
from labapp.runs.models import Heartbeat, Run, State, StoredEvent
from labapp.runs.scheduling import jobs
from labapp.runs.scheduling.runners import MIN_FREE_DISK_MB
from labapp.runs.scheduling.sweep import sweep
from sandboxes.events import EventLog

pytestmark = pytest.mark.usefixtures("broker")


def a_minute_ago():
    return timezone.now() - timedelta(minutes=1)


def take_jobs(provider):
    with app.connection_for_read() as connection:
        messages = iter(lambda: connection.default_channel.basic_get(f"provider.{provider}", no_ack=True), None)
        return [message.decode()[0][0] for message in messages]


def test_a_job_is_only_an_id_as_json(launch_for, student, broker):
    run = launch_for(student).runs.get()
    jobs.send([run])
    job = json.loads(broker.lindex("provider.docker", 0))
    assert json.loads(base64.b64decode(job["body"]))[:2] == [[run.pk], {}]


@pytest.mark.parametrize(
    ("change", "notice"),
    [
        ({"alive_until": a_minute_ago()}, "No runner is alive"),
        ({"free_disk_mb": MIN_FREE_DISK_MB - 1}, "too little free disk: 1023 MB"),
        ({"preparing": "Building the image"}, "Building the image"),
    ],
)
def test_the_pages_say_why_nothing_starts(client, launch_for, student, change, notice):
    launch = launch_for(student)
    pages = ["/", launch.get_absolute_url(), launch.runs.get().get_absolute_url()]
    client.force_login(student)
    assert not any(notice in client.get(page).text for page in pages)
    Heartbeat.objects.update(**change)
    assert all(notice in client.get(page).text for page in pages)


def test_the_launch_page_works_before_any_runner_has_started(client, student):
    client.force_login(student)
    assert "No runner has reported its providers yet" in client.get("/").text


def test_the_sweep_sends_a_lost_job_once(launch_for, student):
    run = launch_for(student).runs.get()
    sweep()
    assert jobs.waiting("docker") == 0, "it may still be on its way"
    for _ in range(2):
        Run.objects.update(sent_at=a_minute_ago())
        sweep()
    assert take_jobs("docker") == [run.pk]


def test_the_sweep_ends_an_expired_run_and_keeps_its_events(launch_for, student):
    expired, held = launch_for(student, providers=["none", "docker"]).runs.all()
    Run.objects.update(state=State.RUNNING, lease_until=timezone.now() + timedelta(minutes=1))
    Run.objects.filter(pk=expired.pk).update(lease_until=a_minute_ago())
    EventLog(lambda event: StoredEvent.of(expired.pk, event).save()).emit("lifecycle", "stage", "Built")
    sweep()
    expired, held = Run.objects.all()
    assert (expired.outcome, expired.report.reason) == ("lab_error", "Its runner stopped answering.")
    assert [json.loads(event.line)["kind"] for event in expired.events.all()] == ["stage", "finished"]
    assert held.state == State.RUNNING


@pytest.mark.parametrize(("is_alive", "standing"), [(True, "lab_error"), (False, "queued")])
def test_a_run_whose_provider_is_gone_ends_only_if_a_runner_says_so(launch_for, student, heartbeat, is_alive, standing):
    launch_for(student)
    heartbeat.providers[1]["available"] = False
    heartbeat.alive_until = heartbeat.alive_until if is_alive else a_minute_ago()
    heartbeat.save()
    sweep()
    assert Run.objects.get().standing == standing


def test_the_baseline_waits_for_an_idle_lab(launch_for, student):
    launch_for(student)
    wanted = baseline.missing()[0]
    assert not baseline.start_if_idle(wanted)
    end_runs(Run.objects.all(), "cancelled", "")
    assert baseline.start_if_idle(wanted)
    assert Run.objects.get(owner=None).provider == wanted.provider


def test_the_baseline_measures_only_what_is_missing(heartbeat, make_run, student):
    before = baseline.missing()
    task, posture, provider, _ = before[0]
    make_run(student, provider, posture, task)
    make_run(None, provider, posture, task, outcome="lab_error")
    assert not baseline.last_was_contended()
    make_run(None, provider, posture, task, overlapped=1)
    assert baseline.last_was_contended()
    assert baseline.missing() == before
    make_run(None, provider, posture, task)
    assert baseline.missing() == before[1:]
    assert baseline.progress()[:2] == (1, len(before))


@pytest.mark.parametrize("overlapped", [0, 2])
def test_a_contended_start_is_marked_wherever_it_is_shown(client, heartbeat, make_run, student, overlapped):
    run = make_run(student, cold_start_ms=300, overlapped=overlapped)
    client.force_login(student)
    pages = [run.get_absolute_url(), run.launch.get_absolute_url(), f"/compare/?left={run.pk}&right={run.pk}"]
    assert {'"tag">contended<' in client.get(page).text for page in pages} == {bool(overlapped)}
