"""Claims, leases and the event writer."""

import asyncio
from datetime import timedelta

import pytest
from channels.layers import get_channel_layer
from django.db import connection
from django.utils import timezone

from labapp.runner import claims, writer
from labapp.runner.database import in_database
from labapp.runs.announce import run_group
from labapp.runs.ending import cancel_runs, end_runs
from labapp.runs.models import Run, State
from sandboxes.events import EventLog
from sandboxes.policy.presets import OPEN
from sandboxes.report import Finding, Report

pytestmark = pytest.mark.django_db(transaction=True)

REPORT = Report(task="hello", provider="docker", posture=OPEN, outcome="completed", stdout="a\0b")


@pytest.fixture
def waiting(broker, launch_for, student):
    return launch_for(student).runs.get()


@pytest.fixture
def run(waiting):
    return claims.claim("one", waiting.pk)


@pytest.fixture
async def journal(run):
    events = writer.EventWriter("one")
    writing = asyncio.create_task(events.write_for_ever())
    yield events.open(run.pk)
    writing.cancel()


@pytest.fixture
async def hear(run):
    layer = get_channel_layer()
    channel = await layer.new_channel()
    await layer.group_add(run_group(run.pk), channel)
    yield lambda: layer.receive(channel)
    await layer.flush()


def test_a_job_that_comes_twice_is_claimed_once(run):
    assert run.state == State.RUNNING
    assert claims.claim("two", run.pk) is None


def test_a_cancelled_run_cannot_be_claimed(waiting):
    cancel_runs(Run.objects.all())
    assert claims.claim("one", waiting.pk) is None


def test_only_its_holder_renews_a_lease(run):
    Run.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    assert claims.renew("two", [run.pk]) == {run.pk}
    assert Run.objects.get().lease_until < timezone.now()
    assert claims.renew("one", [run.pk]) == set()
    assert Run.objects.get().lease_until > timezone.now()


def test_renewing_finds_a_cancel_whose_announcement_was_lost(run):
    cancel_runs(Run.objects.all())
    assert claims.renew("one", [run.pk]) == {run.pk}


async def test_a_burst_is_one_batch_and_is_stored_before_it_is_announced(run, journal, hear):
    log = EventLog(journal.add)
    for _ in range(500):
        log.emit("lifecycle", "stdout", "a\0b")
    assert len((await hear())["lines"]) == 500
    assert await run.events.acount() == 500


async def test_verdicts_are_readable_mid_run_and_the_last_event_comes_with_the_outcome(run, journal, hear):
    log = EventLog(journal.add)
    journal.progress.verdicts["fork-bomb"] = Finding(verdict="breached", evidence="Many.", seen_by="the kernel")
    log.emit("lifecycle", "verdict", "Fork bomb: breached.")
    log.emit("lifecycle", "finished", "", outcome="completed")
    message, stored = await hear(), await Run.objects.aget()
    assert (len(message["lines"]), message["last"]) == (1, False)
    assert (stored.state, stored.report.verdicts["fork-bomb"].verdict) == (State.RUNNING, "breached")
    await journal.close(REPORT)
    message, stored = await hear(), await Run.objects.aget()
    assert (message["first_seq"], message["last"]) == (2, True)
    assert (stored.outcome, stored.full_report.stdout) == ("completed", "a\0b")


async def test_a_run_that_the_sweep_ended_takes_nothing_more(run, journal):
    await in_database(end_runs, Run.objects.all(), "lab_error", "Its runner stopped answering.")
    EventLog(journal.add).emit("lifecycle", "stdout", "late")
    await journal.close(REPORT)
    assert (await Run.objects.aget()).outcome == "lab_error"
    assert await run.events.acount() == 1


async def test_nothing_is_lost_while_the_database_refuses(run, journal, caplog):
    def rename(old, new):
        connection.cursor().execute(f"ALTER TABLE {old} RENAME TO {new}")

    await in_database(rename, "runs_storedevent", "away")
    try:
        EventLog(journal.add).emit("lifecycle", "stdout", "kept")
        async with asyncio.timeout(20):
            while "will try again" not in caplog.text:
                await asyncio.sleep(0.01)
    finally:
        await in_database(rename, "away", "runs_storedevent")
    await journal.close(REPORT)
    assert await run.events.acount() == 1


async def test_no_run_waits_for_a_writer_that_has_died(run):
    events = writer.EventWriter("one")
    writing = asyncio.create_task(events.write_for_ever())
    await asyncio.wait_for(events.open(run.pk).close("not a report"), 20)
    assert isinstance(writing.exception(), AttributeError)


async def test_a_batch_whose_commit_was_not_confirmed_is_stored_once(run, journal):
    EventLog(journal.add).emit("lifecycle", "stdout", "once")
    await in_database(writer.EventWriter("one")._store, journal.next_batch())
    await asyncio.wait_for(journal.close(REPORT), 20)
    assert await run.events.acount() == 1
