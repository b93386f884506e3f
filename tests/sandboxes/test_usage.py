"""Metering, against burns whose size the task itself counts."""

import asyncio

import pytest

from sandboxes.machine import counters
from sandboxes.monitor.usage import UsageMeter
from sandboxes.policy.presets import OPEN
from sandboxes.scenario.scenario import Step
from tests.sandboxes.running import case, open_rig

BURN = "import time\nbegan = time.process_time()\nwhile time.process_time() - began < 0.5: sum(range(10_000))\n"


async def test_a_known_burn_is_metered_and_waiting_is_not(play):
    burnt = (await play(f"held = b'x' * 100 * 2**20\n{BURN}", "docker")).usage
    slept = (await play("import time\ntime.sleep(0.5)", "docker")).usage
    assert 0.5 <= burnt.cpu_s < 1
    assert 0 < slept.cpu_s < 0.25
    assert min(burnt.wall_s, slept.wall_s) >= 0.5
    assert 100 * 0.3 < burnt.memory_mb_s < 130 * burnt.wall_s
    assert 0 < slept.memory_mb_s < 30 * slept.wall_s


async def test_replaced_sandboxes_are_summed(play):
    dying = Step(title="Burn and die", source=f"{BURN}import os\nos.kill(os.getppid(), 9)\ntime.sleep(60)")
    steps = (dying, Step(title="Burn", source=BURN))
    report = await play(case(*steps, keeps_going=True), "none")
    assert [event.kind for event in report.events].count("replaced") == 1
    assert 1 <= report.usage.cpu_s < 1.5


async def test_a_cancelled_run_is_metered(start):
    running = await start(f"{BURN}print('ready', flush=True)\ntime.sleep(60)", "none")
    report = await running.stop()
    assert (report.outcome, report.estimated_cost.calls) == ("cancelled", 1)
    assert 0.5 <= report.usage.cpu_s < 1


@pytest.mark.usefixtures("needs_root")
async def test_a_sandboxs_start_and_its_wait_for_a_run_are_left_out(runtime):
    meter = UsageMeter()
    async with open_rig(runtime, "none", OPEN) as rig:
        await asyncio.sleep(0.2)
        assert meter.read() is None
        before = asyncio.get_running_loop().time()
        with rig.metered(meter):
            pass
        assert meter.read().wall_s <= asyncio.get_running_loop().time() - before + 0.001
        assert meter.read().cpu_s < counters.cpu_s(rig.sandbox.subject.cgroup) / 2


@pytest.mark.parametrize("provider", ["e2b"], indirect=True)
async def test_what_cannot_be_metered_says_why_and_is_not_zero(play, provider):
    report = await play("hello", provider)
    assert (report.usage.cpu_s, report.usage.memory_mb_s, report.estimated_cost.per_second_usd) == (None, None, None)
    assert "vendor" in report.usage.unmetered
    assert report.usage.wall_s > 0
