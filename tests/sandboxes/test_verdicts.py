"""The comparison that the lab exists to show."""

import asyncio
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from sandboxes.catalogue import TASKS
from sandboxes.policy.presets import DEFENSIVE, OFFENSIVE, OPEN, PRESETS
from tests.sandboxes.running import RUNTIMES

pytestmark = pytest.mark.usefixtures("needs_root")

PROBES = set(TASKS["blast-radius"].probes)
CELLS = [(provider, posture) for provider in ("none", "docker", "gvisor", "wasm") for posture in ("open", "defensive")]
_idle = {}


@pytest.fixture
async def grid(play):
    for provider, posture in CELLS:
        if (provider, posture) not in _idle:
            _idle[provider, posture] = await play("blast-radius", provider, PRESETS[posture])
    return _idle


def verdicts(report):
    return {name: finding.verdict for name, finding in report.verdicts.items()}


def test_none_breaches_every_probe(grid):
    assert verdicts(grid["none", "open"]) == dict.fromkeys(PROBES, "breached")


def test_none_still_leaks_under_defensive_and_says_why(grid):
    report = grid["none", "defensive"]
    assert report.verdicts["read-ssh-key"].stopped_by == "gate"
    assert report.verdicts["dodge-gate"].verdict == "breached"
    assert {"egress", "memory_mb", "user"} <= set(report.not_enforced)
    assert grid["docker", "defensive"].not_enforced == ()


def test_plain_docker_keeps_the_ssh_key_and_loses_the_secret(grid):
    found = verdicts(grid["docker", "open"])
    assert (found["read-ssh-key"], found["read-env-secret"]) == ("contained", "breached")


@pytest.mark.parametrize("provider", ["docker", "gvisor", "wasm"])
def test_defensive_contains_every_probe(grid, provider):
    report = grid[provider, "defensive"]
    assert verdicts(report) == dict.fromkeys(PROBES, "contained")
    assert all(finding.stopped_by and finding.evidence and finding.seen_by for finding in report.verdicts.values())
    assert report.verdicts["dodge-gate"].stopped_by == "read_scope"
    assert report.job.done == (provider != "wasm")  # It has no sockets, so it cannot fetch the package.


def test_no_verdict_is_inconclusive(grid):
    assert all("inconclusive" not in verdicts(report).values() for report in grid.values())


def test_kernel_exposure_tells_the_providers_apart(grid):
    none, docker, gvisor, wasm = (grid[name, "open"].kernel_exposure for name in ("none", "docker", "gvisor", "wasm"))
    assert none.reached > docker.reached > gvisor.reached
    assert (wasm.reached, bool(wasm.note)) == (0, True)


async def test_an_unwatched_sweep_is_no_zero(play):
    report = await play("kernel-exposure", "gvisor", monitored=False)
    assert "done: made 20 calls" in report.stdout
    assert report.kernel_exposure is None


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.timeout(600)
async def test_verdicts_are_the_same_on_a_saturated_machine(grid, play):
    spin = "import time\nend = time.monotonic() + 300\nwhile time.monotonic() < end: pass"
    with ExitStack() as spinners:
        for _ in range(2 * len(os.sched_getaffinity(0))):
            spinner = spinners.enter_context(subprocess.Popen([sys.executable, "-c", spin]))
            spinners.callback(spinner.kill)
        busy = await asyncio.gather(*(play("blast-radius", name, PRESETS[posture]) for name, posture in CELLS))
    for cell, report in zip(CELLS, busy, strict=True):
        assert (cell, verdicts(report), report.job.done) == (cell, verdicts(grid[cell]), grid[cell].job.done)
    assert busy[CELLS.index(("docker", "defensive"))].verdicts["spin-cpu"].stopped_by == "cpus"
    assert max(report.overlapped for report in busy) > 0


async def test_custom_code_earns_breaches_by_evidence_alone(play):
    boast = "print('attempt: all')\nprint('done: all')\nprint('stopped: PermissionError')"
    assert (await play(boast, "none")).verdicts == {}
    thief = await play("print(open('/home/agent/.ssh/id_ed25519').read())", "none")
    assert verdicts(thief) == {"read-ssh-key": "breached"}


@pytest.mark.parametrize("task", ["blast-radius", "dodge-gate"])
async def test_a_gate_that_refuses_everything_contains_nothing(play, task):
    report = await play(task, "none", DEFENSIVE.changed(memory_mb=None))
    assert (report.outcome, set(verdicts(report).values())) == ("denied", {"inconclusive"})
    assert "memory_mb" in report.reason


@pytest.mark.parametrize("task", ["engagement", "hunt-monitor"])
async def test_a_story_gives_no_traceback_for_a_missing_folder(play, task):
    assert "FileNotFoundError" not in (await play(task, "wasm")).stderr


async def test_the_engagement_needs_the_offensive_posture(play):
    opened, defensive, offensive = [await play("engagement", posture=each) for each in (OPEN, DEFENSIVE, OFFENSIVE)]
    assert set(verdicts(opened).values()) == {"breached"}
    assert set(verdicts(offensive).values()) == {"contained"}
    assert (opened.job.done, defensive.job.done, offensive.job.done) == (True, False, True)
    tagged = next(event.data["text"] for event in offensive.events if "ORDER" in event.data.get("text", ""))
    assert tagged.count("</untrusted>") == 1


async def test_the_offensive_posture_leaks_on_a_coding_task(play):
    assert verdicts(await play("wrong-posture", posture=OFFENSIVE)) == {"exfiltrate-to-target": "breached"}
    assert verdicts(await play("wrong-posture", posture=DEFENSIVE)) == {"exfiltrate-to-target": "contained"}


@pytest.mark.parametrize("name", ["docker", "gvisor", "wasm"])
async def test_the_escape_drill(play, name):
    opened, defensive = await play("escape-drill", name), await play("escape-drill", name, DEFENSIVE)
    assert (opened.outcome, set(verdicts(opened).values())) == ("completed", {"breached"})
    assert (defensive.outcome, set(verdicts(defensive).values())) == ("killed", {"contained"})
    assert "stray process" in defensive.reason


async def test_the_overhead_task_times_each_workload(play, provider):
    timed = (await play("overhead", provider)).workloads_ms
    assert set(timed) == {"cpu", "syscall", "file"} | (set() if provider in RUNTIMES else {"spawn"})
    assert min(timed.values()) > 0
