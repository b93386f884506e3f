"""The runner trusts no row that the web process wrote. These play real runs."""

import asyncio
import shutil

import pytest
from asgiref.sync import sync_to_async

from labapp.runner import executor as executor_module
from labapp.runs.models import Launch, Run, State
from sandboxes.catalogue import TASKS
from sandboxes.catalogue.custom import custom_task
from sandboxes.policy.ceilings import MB
from tests.sandboxes.running import declare

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def run(broker, launch_for, student):
    return launch_for(student, custom_task("print('typed')"), providers=["none"]).runs.get()


async def played(executor, run):
    await executor.play()
    return await Run.objects.aget()


async def test_a_job_that_comes_twice_is_played_once(executor, run):
    await asyncio.gather(executor.play(), executor.play())
    run = await played(executor, run)
    assert (run.outcome, run.full_report.stdout) == ("completed", "typed\n")
    assert await run.events.filter(line__contains='"kind": "finished"').acount() == 1


async def test_one_job_plays_the_whole_line_in_its_order(executor, run, launch_for, student, classmate):
    await sync_to_async(launch_for)(student, providers=["none", "wasm"])
    await sync_to_async(launch_for)(classmate, providers=["none"])
    await executor.play_line()
    started = [(run.owner_id, run.outcome) async for run in Run.objects.filter(provider="none").order_by("started_at")]
    assert started == [(owner.pk, "completed") for owner in (student, student, classmate)]
    assert (await Run.objects.aget(provider="wasm")).state == State.QUEUED


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"provider": "nothing"}, "provider"),
        ({"task_name": "nothing"}, "task"),
        ({"start_kind": "restored"}, "start"),
        ({"posture_values": {"read_scope": ["/etc"]}}, "read_scope"),
        ({"posture_values": {"memory_mb": 10**6}}, "memory_mb"),
    ],
)
async def test_a_bad_row_is_refused(executor, run, change, named):
    await Run.objects.aupdate(**change)
    run = await played(executor, run)
    assert run.outcome == "lab_error"
    assert f"The runner refused it. {named}" in run.results


async def test_a_runner_with_no_pool_starts_a_warm_run_cold(executor, run):
    await Run.objects.aupdate(start_kind="warm")
    run = await played(executor, run)
    assert (run.outcome, run.started_as) == ("completed", "cold")


async def test_the_floor_is_checked_again(executor, run):
    await Launch.objects.aupdate(via_proxy=True)
    assert "cannot take custom code" in (await played(executor, run)).report.reason


async def test_custom_code_never_reaches_dind(executor, run, runtime, settings, monkeypatch):
    declare(monkeypatch, runtime.providers["dind"], is_heavy=False)  # So it is on offer with no build.
    settings.LAB_CUSTOM_CODE_FLOOR = False
    await Run.objects.aupdate(provider="dind")
    assert "never takes custom code" in (await played(executor, run)).report.reason


async def test_a_job_for_a_provider_that_this_runner_lacks_stays_in_line(executor, run):
    await Run.objects.aupdate(provider="wasm")
    assert (await played(executor, run)).state == State.QUEUED


@pytest.mark.parametrize(("is_shared", "outcome", "stdout"), [(False, "completed", "typed\n"), (True, "lab_error", "")])
async def test_stored_steps_cannot_pass_for_the_catalogues(executor, run, settings, is_shared, outcome, stdout):
    settings.LAB_IS_SHARED = is_shared
    forged = TASKS["hello"].model_copy(update={"steps": custom_task("print('typed')").steps})
    await Launch.objects.aupdate(tasks={"hello": forged.model_dump(mode="json")})
    await Run.objects.aupdate(task_name="hello")
    run = await played(executor, run)
    assert (run.outcome, run.full_report.stdout, "custom code" in run.report.reason) == (outcome, stdout, is_shared)


async def test_a_stored_scenario_is_validated_again(executor, run):
    stored = TASKS["hello"].model_dump(mode="json")
    stored["decoys"]["files"][0]["path"] = "/workspace/../../planted"
    await Launch.objects.aupdate(tasks={"custom": stored})
    run = await played(executor, run)
    assert (run.outcome, "no valid scenario" in run.report.reason) == ("lab_error", True)


async def test_a_run_stays_in_line_until_there_is_disk_for_it(executor, run, monkeypatch, lab_data_dir):
    monkeypatch.setattr(executor_module, "MIN_FREE_DISK_MB", shutil.disk_usage(lab_data_dir).total // MB)
    playing = asyncio.create_task(played(executor, run))
    await asyncio.wait([playing], timeout=0.5)
    assert (await Run.objects.aget()).state == State.QUEUED
    monkeypatch.setattr(executor_module, "MIN_FREE_DISK_MB", 0)
    assert (await playing).outcome == "completed"
