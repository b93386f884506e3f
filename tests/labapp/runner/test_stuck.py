"""A run that is stuck, or that the lab itself cuts off, is a lab error. These play real runs."""

import subprocess
import sys

import pytest

from labapp.runner import allowance, watchdog
from labapp.runs.models import Run
from sandboxes.catalogue.custom import custom_task
from tests.live import CHECKOUT

# The run takes no notice of its cancel. The runner goes on feeding the watchdog.
NEVER_ENDS = """
import asyncio, django
django.setup()
from labapp.runner import watchdog
watchdog.STUCK_S = 1

async def beat(dog, name):
    print(name, flush=True)
    for _ in range(30):
        dog.feed()
        await asyncio.sleep(0.05)

async def main(dog, cancel):
    with dog.watching(cancel, is_terminal=False):
        await beat(dog, "open")
        cancel.set()
        await beat(dog, "cancelled")
    print("survived")

asyncio.run(main(watchdog.Watchdog(), asyncio.Event()))
"""


@pytest.fixture
def run(transactional_db, broker, launch_for, student):
    return launch_for(student, custom_task("import time; time.sleep(100)"), providers=["none"]).runs.get()


async def test_an_overdue_run_is_ended_although_its_lease_is_renewed(executor, run, monkeypatch):
    monkeypatch.setattr(watchdog, "LONGEST_RUN_S", 0.1)
    await executor.play()
    run = await Run.objects.aget()
    assert (run.outcome, run.report.reason) == ("lab_error", "It was stuck, so the runner ended it.")


async def test_a_run_that_is_cut_off_for_want_of_a_database_is_not_charged(executor, run, monkeypatch):
    monkeypatch.setattr(allowance, "MARGIN_CPU_S", 10**6)
    await executor.play()
    run = await Run.objects.aget()
    assert (run.outcome, run.report.reason, run.charged_cpu_s) == ("lab_error", allowance.NO_ANSWER, 0)


@pytest.mark.slow
def test_a_run_that_will_not_end_ends_its_runner():
    runner = subprocess.run([sys.executable, "-c", NEVER_ENDS], cwd=CHECKOUT, capture_output=True, text=True)
    assert (runner.returncode, runner.stdout.split()) == (1, ["open", "cancelled"])
    assert "most recent call first" in runner.stderr
