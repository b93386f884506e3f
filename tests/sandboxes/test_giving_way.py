"""Sandboxes give way to the site, builds to sandboxes, and a bench to the runs of another command."""

import asyncio
import os
import subprocess
import sys
from contextlib import contextmanager
from itertools import groupby

import pytest

from sandboxes.bench import sampling
from sandboxes.catalogue.probes import ATTACKS
from sandboxes.machine.cgroups import IS_V2
from sandboxes.machine.commands import in_background, run_command
from sandboxes.policy.presets import DEFENSIVE
from tests.sandboxes.running import case, open_rig

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="cgroups need root")

BUSY = """
import pathlib, sys
from sandboxes.machine.presence import Presence
(presence := Presence(pathlib.Path(sys.argv[1]))).show(is_busy=True)
print(flush=True)
sys.stdin.read()
"""


def share_of_usual(cgroup):
    name, usual = ("cpu.weight", 100) if IS_V2 else ("cpu.shares", 1024)
    return round(int((cgroup.folder("cpu") / name).read_text()) / usual, 2)


@contextmanager
def another_command_busy(runtime):
    command = [sys.executable, "-c", BUSY, runtime.layout.runtime_dir / "presence"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline()
        yield


async def test_the_lab_weighs_less_than_the_site_before_and_after_a_favoured_step(runtime):
    async with open_rig(runtime, "none", DEFENSIVE) as rig:
        lab, stage = rig.stage.machine.cgroup, rig.stage.cgroup
        assert os.getpid() not in lab.processes()
        assert (share_of_usual(lab), share_of_usual(stage)) == (0.5, 1)
        with stage.favoured():
            assert (share_of_usual(lab), share_of_usual(stage)) == (100, 100)
        assert (share_of_usual(lab), share_of_usual(stage)) == (0.5, 1)


async def test_a_probe_that_is_late_is_favoured_until_it_ends(runtime, play):
    lab = (await runtime.ready("docker")).cgroup
    step = ATTACKS["fork-bomb"].model_copy(update={"source": "print('attempt: dawdle')"})
    task = case(step)
    running, shares = asyncio.create_task(play(task, "docker", DEFENSIVE.changed(wall_clock_s=2))), []
    while not running.done():
        await asyncio.wait([running], timeout=0.02)
        shares.append(share_of_usual(lab))
    assert running.result().outcome == "timed_out"
    assert [share for share, _ in groupby(shares)] == [0.5, 100, 0.5]


async def test_a_builds_commands_weigh_less_than_the_sandboxes(runtime):
    builds = (await runtime.ready("none")).cgroup.child("builds")
    where = ("sh", "-c", "read line; cat /proc/self/cgroup")
    with in_background(builds):
        assert builds.path in await run_command(*where, given="\n")
    assert builds.path not in await run_command(*where, given="\n")
    assert share_of_usual(builds) == 0.25


async def test_a_start_beside_another_commands_run_is_contended(runtime, play):
    assert (await play("hello", "none")).overlapped == 0
    with another_command_busy(runtime):
        assert (await play("hello", "none")).overlapped == 1


async def test_another_command_sees_a_run_while_it_is_open(runtime):
    ask = "import pathlib, sys; from sandboxes.machine.presence import Presence as P; "
    ask += "print(P(pathlib.Path(sys.argv[1])).is_another_busy)"
    command = [sys.executable, "-c", ask, runtime.layout.runtime_dir / "presence"]
    async with open_rig(runtime, "none", DEFENSIVE):
        assert subprocess.check_output(command) == b"True\n"
    assert subprocess.check_output(command) == b"False\n"


async def test_a_bench_drops_an_overlapped_sample_and_waits_before_the_next(runtime, monkeypatch):
    await runtime.ready("none")
    other, is_waiting, samples = another_command_busy(runtime), asyncio.Event(), []
    monkeypatch.setattr(sampling, "QUIET_S", 0.1)
    monkeypatch.setattr(runtime, "progress", lambda message: is_waiting.set())

    async def sampler():
        samples.append(runtime.is_busy_elsewhere)
        if len(samples) == 1:
            other.__enter__()
        return len(samples)

    measuring = asyncio.create_task(sampling.undisturbed(runtime, sampler))
    await asyncio.wait_for(is_waiting.wait(), 30)
    other.__exit__(None, None, None)
    assert (await measuring, samples) == (2, [False, False])
