"""What the line and the baseline do when there are two runners."""

import json
from datetime import timedelta

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from labapp.comparison import baseline
from labapp.config.celery import own_queue
from labapp.config.schema import Schema, compare_schema
from labapp.runner.claims import claim_first
from labapp.runs.launching.actions import LaunchRequest, grid_cells, start_launch
from labapp.runs.models import Heartbeat, Launch, Run, State
from labapp.runs.scheduling.runners import Runners
from labapp.runs.scheduling.sweep import sweep
from sandboxes.catalogue.terminal import TERMINAL
from sandboxes.policy.presets import OPEN


@pytest.fixture
def second(heartbeat):
    """It has `docker` alone, with a warm pool. Its name sorts after the first's."""
    [docker] = [status for status in heartbeat.providers if status["name"] == "docker"]
    shared = {"alive_until": heartbeat.alive_until, "slots": 2, "free_disk_mb": 50_000}
    return Heartbeat.objects.create(runner="two", providers=[docker | {"start_kinds": ["cold", "warm"]}], **shared)


def test_the_site_offers_what_either_runner_has(second):
    offered = {status.name: status.start_kinds for status in Runners().statuses if status.available}
    assert (offered["docker"], offered["wasm"]) == (("cold", "warm"), ("cold",))


def test_each_runner_measures_its_own_baseline(second, broker, django_capture_on_commit_callbacks):
    first_plan, second_plan = baseline.missing("tests"), baseline.missing("two")
    assert {wanted.provider for wanted in second_plan} == {"docker"}
    assert second_plan[0] in first_plan

    with django_capture_on_commit_callbacks(execute=True):
        assert baseline.start_if_idle(second_plan[0], "two")
    assert broker.llen(own_queue("two")) == 1
    assert not claim_first("tests", ())
    assert claim_first("two", ())
    Run.objects.update(state=State.FINISHED, outcome="completed", results=json.dumps({"overlapped": 0}))
    assert (baseline.missing("tests"), baseline.missing("two")) == (first_plan, second_plan[1:])


def test_a_dead_runners_measurement_holds_up_no_other(second, broker):
    baseline.start_if_idle(baseline.missing("two")[0], "two")
    sweep()
    assert not baseline.start_if_idle(baseline.missing("tests")[0], "tests")

    Heartbeat.objects.filter(runner="two").update(alive_until=timezone.now() - timedelta(seconds=1))
    sweep()
    assert baseline.start_if_idle(baseline.missing("tests")[0], "tests")


def test_a_runner_that_is_full_of_terminals_leaves_the_next_to_one_with_room(second, student, launch_for, monkeypatch):
    monkeypatch.setenv("LAB_TERMINALS", "1")
    for _ in range(2):
        start_launch(LaunchRequest(student, grid_cells(TERMINAL, ["docker"], {"open": OPEN}), is_terminal=True))
    behind = launch_for(student).runs.get()

    assert claim_first("tests", ()).launch.kind == Launch.Kind.TERMINAL
    assert claim_first("tests", ()) == behind
    assert claim_first("two", ()).launch.kind == Launch.Kind.TERMINAL


def test_a_schema_of_another_version_is_told_apart(db):
    recorder = MigrationRecorder(connection)
    assert compare_schema() is Schema.SAME
    recorder.record_unapplied("runs", "0003_lifecycle")
    assert compare_schema() is Schema.OLDER
    recorder.record_applied("runs", "9999_later")
    assert compare_schema() is Schema.NEWER
