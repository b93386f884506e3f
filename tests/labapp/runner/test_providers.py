"""What a runner offers, and when. The heavy provider here is `none`, with a build that the test controls."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import pytest

from labapp.runner.background import Background
from labapp.runner.heartbeat import HeartbeatWriter
from labapp.runner.providers import WAITING, RunnerProviders, note_progress, offered_names, pool_budget_mb
from labapp.runs.models import Heartbeat
from sandboxes.catalogue import TASKS
from sandboxes.errors import LabError
from sandboxes.policy.posture import InputError
from sandboxes.policy.presets import OPEN
from sandboxes.providers.none import NoSandbox
from sandboxes.providers.registry import PROVIDERS
from sandboxes.runtime import Runtime
from tests.sandboxes import running

pytestmark = pytest.mark.django_db(transaction=True)


class Heavy(NoSandbox):
    def __init__(self, name):
        super().__init__()
        self.traits = replace(self.traits, name=name, is_heavy=True)
        self.began, self.ending = asyncio.Event(), asyncio.get_running_loop().create_future()

    async def prepare(self, machine):
        machine.progress("Making the disk")
        self.began.set()
        await self.ending


@pytest.fixture(scope="module")
async def runtime(lab_data_dir):
    async with Runtime(lab_data_dir, note_progress) as runtime:
        yield runtime


@pytest.fixture
async def providers(runtime, settings):
    """With its first heavy provider half built."""
    settings.LAB_BASELINE = False
    names = ("process", "docker")
    runtime.providers |= {name: Heavy(name) for name in names}
    providers = RunnerProviders(runtime, ["none", *names])
    await providers.prepare_light()
    providers.building = asyncio.create_task(Background(providers, HeartbeatWriter("one", providers)).catch_up())
    await runtime.providers["process"].began.wait()
    yield providers
    providers.building.cancel()


async def standing(providers, name):
    status = await providers.status(name)
    return status.available, status.preparing, status.reason


async def test_builds_go_one_at_a_time_beside_the_runs(providers, runtime):
    assert await standing(providers, "process") == (False, True, "Making the disk.")
    assert await standing(providers, "docker") == (False, True, WAITING)
    assert (await running.run(runtime, TASKS["hello"], "none", OPEN)).outcome == "completed"

    runtime.providers["process"].ending.set_result(None)
    await runtime.providers["docker"].began.wait()
    stored = {status.name: status for status in (await Heartbeat.objects.aget()).statuses}
    assert (stored["process"].available, stored["docker"].preparing) == (True, True)


@pytest.mark.parametrize("error", [LabError("The mirror is down."), KeyError("mirror")])
async def test_a_failed_build_gives_its_reason_and_costs_no_other_provider(providers, runtime, error):
    runtime.providers["process"].ending.set_exception(error)
    runtime.providers["docker"].ending.set_result(None)
    await providers.building
    available, preparing, reason = await standing(providers, "process")
    assert (available, preparing) == (False, False)
    assert "mirror" in reason
    assert "tries again in about 1 min" in reason
    assert await standing(providers, "docker") == (True, False, None)


async def test_a_failed_build_is_tried_again_after_ever_longer_pauses(providers, runtime, monkeypatch):
    clock = SimpleNamespace(now_s=0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr("labapp.runner.providers.time", clock)
    flaky, background = runtime.providers["process"], Background(providers, HeartbeatWriter("one", providers))
    flaky.ending.set_exception(LabError("The mirror is down."))
    runtime.providers["docker"].ending.set_result(None)
    await providers.building
    for pause_s in (30, 60, 120, 240, 480, 960, 1920, 3600, 3600):
        clock.now_s += pause_s - 1
        assert await providers.next_to_prepare() is None
        clock.now_s += 1
        assert await providers.next_to_prepare() == "process"
        await background.catch_up()

    clock.now_s += 3600
    flaky.began, flaky.ending = asyncio.Event(), asyncio.get_running_loop().create_future()
    building = asyncio.create_task(background.catch_up())
    await flaky.began.wait()
    assert await standing(providers, "process") == (False, True, "Making the disk.")
    flaky.ending.set_result(None)
    await building
    assert await standing(providers, "process") == (True, False, None)


async def test_what_is_not_offered_is_switched_off(providers):
    assert await standing(providers, "wasm") == (
        False,
        False,
        "It is switched off. An administrator can add wasm to LAB_PROVIDERS.",
    )


def test_the_setting_names_providers(monkeypatch):
    assert offered_names() == list(PROVIDERS)
    monkeypatch.setenv("LAB_PROVIDERS", " wasm, none,wasm")
    assert offered_names() == ["none", "wasm"]
    monkeypatch.setenv("LAB_PROVIDERS", "none,dokcer")
    with pytest.raises(InputError, match=r"LAB_PROVIDERS.*no provider 'dokcer'"):
        offered_names()


@pytest.mark.parametrize("text", ["-1", "1.5", "1G", "9" * 8])
def test_a_budget_that_is_no_number_of_megabytes_is_refused_by_name(monkeypatch, text):
    monkeypatch.setenv("LAB_POOL_MB", text)
    with pytest.raises(InputError, match="LAB_POOL_MB"):
        pool_budget_mb()
