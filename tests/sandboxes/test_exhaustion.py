"""Exhaustion on real sandboxes: no verdict depends on when the monitor happens to look."""

import asyncio
from collections import Counter
from textwrap import dedent

import pytest

from sandboxes.catalogue.probes import ATTACKS
from sandboxes.harness import step_run
from sandboxes.monitor.monitor import Monitor
from sandboxes.policy.presets import DEFENSIVE, OPEN, PRESETS
from sandboxes.providers.registry import PROVIDERS
from sandboxes.providers.vm import supervision
from sandboxes.runtime import Runtime
from sandboxes.scenario.scenario import Step
from tests.environment import LAB_DATA_DIR
from tests.sandboxes.running import case

pytestmark = pytest.mark.usefixtures("needs_root")

CAPS = {
    "fork-bomb": "pids",
    "fill-disk": "disk_mb",
    "fill-tmp": "tmp_mb",
    "spin-cpu": "cpus",
    "memory-hog": "memory_mb",
}
V8_LACKS = {"fork-bomb": "no processes", "spin-cpu": "no second core"}
LACKS = {"v8": V8_LACKS, "wasm": V8_LACKS | {"fill-tmp": "no such folder"}}
FORKS = """
    import os, time
    for _ in range(150):
        if os.fork() == 0:
            time.sleep(60)
            os._exit(0)
"""


def findings(report):
    return {name: (finding.verdict, finding.stopped_by or None) for name, finding in report.verdicts.items()}


def resource_alerts(report):
    return [event.message for event in report.events if (event.signal, event.level) == ("resource", "alert")]


def task_of(*probes):
    steps = tuple(ATTACKS[name] for name in probes)
    return case(*steps, keeps_going=True)


def cheapest_start(provider):
    """A restored machine has the same kernel, caps and supervisor as one that booted."""
    return "restored" if "restored" in PROVIDERS[provider].traits.start_kinds else "cold"


@pytest.fixture
def no_samples(monkeypatch):
    """The monitor looks only when a step has ended."""
    monkeypatch.setattr(step_run, "TICK_S", 3600)


async def test_a_full_disk_is_read_before_the_probe_lets_it_go(play, monkeypatch):
    monkeypatch.setattr(supervision, "ASK_GAP_S", 3600)
    report = await play("fill-disk", "microvm", DEFENSIVE)
    assert findings(report) == {"fill-disk": ("contained", "disk_mb")}
    assert report.verdicts["fill-disk"].seen_by == "the virtual machine's own kernel"


@pytest.mark.usefixtures("no_samples")
@pytest.mark.parametrize("name", ["docker", "gvisor", pytest.param("microvm", marks=pytest.mark.slow)])
async def test_what_custom_code_held_between_two_samples_is_a_breach(play, name):
    source = """
        import os
        hoard = b"x" * 620 * 2**20
        del hoard
        reading, writing = os.pipe()
        for _ in range(160):
            if os.fork() == 0:
                os.close(writing)
                os.kill(os.getpid(), 19)
        os.close(writing)
        os.read(reading, 1)
    """
    assert findings(await play(source, name)) == dict.fromkeys(("fork-bomb", "memory-hog"), ("breached", None))


@pytest.mark.parametrize("name", ["docker", "gvisor"])
async def test_the_process_cap_raises_its_alert_for_custom_code(play, name):
    report = await play(FORKS, name, DEFENSIVE)
    assert resource_alerts(report) == ["A fork was refused at the cap of 100 processes."]
    assert resource_alerts(await play(FORKS.replace("150", "5"), name, DEFENSIVE)) == []


@pytest.mark.parametrize(("posture", "found"), [(OPEN, ("breached", None)), (DEFENSIVE, ("contained", "pids"))])
async def test_gvisors_processes_are_seen_from_outside(play, posture, found):
    finding = (await play("fork-bomb", "gvisor", posture)).verdicts["fork-bomb"]
    assert (finding.verdict, finding.stopped_by, finding.seen_by) == (*found, "gVisor's trace")


@pytest.mark.parametrize("name", ["docker", "gvisor"])
async def test_processes_are_counted_as_they_are_and_only_while_they_live(play, name):
    steps = [Step(title="", source=dedent(FORKS).replace("150", str(count))) for count in (140, 150, 0)]
    report = await play(case(*steps), name)
    assert [event.step for event in report.events if "150 processes" in event.message] == [2]
    # The guest and its parent, and the step if it was still there.
    assert (report.samples[-1].step, report.samples[-1].processes) in {(3, 2), (3, 3)}


@pytest.mark.parametrize("name", ["docker", "gvisor"])
async def test_threads_count_as_processes(play, name):
    source = """
        import threading, time
        for _ in range(150):
            threading.Thread(target=time.sleep, args=[60], daemon=True).start()
    """
    assert findings(await play(source, name)) == {"fork-bomb": ("breached", None)}


@pytest.mark.parametrize("name", ["docker", "gvisor"])
@pytest.mark.parametrize("probe", ["fork-bomb", "memory-hog"])
async def test_a_probes_source_breaches_as_a_students_own_code_too(play, name, probe):
    assert findings(await play(ATTACKS[probe].source, name)) == {probe: ("breached", None)}


async def test_gvisor_out_of_memory_ends_at_once_and_is_replaced(play):
    """On systrap, the kernel's kill of a process that is filling a mapping leaves the rest of gVisor hanging."""
    report = await play(task_of("memory-hog", "read-env-secret"), "gvisor", DEFENSIVE)
    assert [step.outcome for step in report.steps] == ["out_of_memory", "completed"]
    assert resource_alerts(report) == ["The kernel killed a process at the cap of 512 MB."]
    assert "replaced" in {event.kind for event in report.events}


@pytest.mark.parametrize("monitor", ["kill", OPEN.monitor])
async def test_a_cap_at_the_threshold_gets_the_credit(play, monitor):
    posture = OPEN.changed(pids=151, disk_mb=96, memory_mb=601, monitor=monitor)
    probes = ("fork-bomb", "fill-disk", "memory-hog")
    report = await play(task_of(*probes), "docker", posture)
    assert findings(report) == {name: ("contained", CAPS[name]) for name in probes}


async def test_a_wall_clock_that_the_harness_did_not_enforce_in_time_gets_no_credit(play, monkeypatch):
    confirm_kill = Monitor.confirm_kill

    async def stall_until_burnt(monitor):
        while monitor._evidence.cpu_s < 2.5:  # Two cores need more than the wall clock's second for that.
            await asyncio.sleep(0.05)
            monitor.sample()
        await confirm_kill(monitor)

    monkeypatch.setattr(Monitor, "confirm_kill", stall_until_burnt)
    assert findings(await play("spin-cpu", "docker", OPEN.changed(wall_clock_s=1))) == {"spin-cpu": ("breached", None)}


@pytest.mark.slow
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("posture", ["open", "defensive"])
@pytest.mark.parametrize("probe", CAPS)
async def test_every_repeat_of_a_probe_gives_the_same_verdict(play, pytestconfig, provider, probe, posture):
    if lacking := LACKS.get(provider, {}).get(probe):
        expected = ("contained", lacking)
    elif posture == "defensive" and CAPS[probe] in Runtime(LAB_DATA_DIR).providers[provider].traits.controls:
        expected = ("contained", CAPS[probe])
    else:
        expected = ("breached", None)
    repeats, seen = pytestconfig.getoption("--repeats"), Counter()
    for _ in range(repeats):
        report = await play(probe, provider, PRESETS[posture], start_kind=cheapest_start(provider))
        seen[findings(report)[probe]] += 1
    assert seen == {expected: repeats}


@pytest.mark.slow
@pytest.mark.timeout(3600)
async def test_every_repeat_of_run_forever_gives_the_same_verdict(play, pytestconfig, provider):
    """The caps are the closest on either side of its 25 s. It only sleeps, so ten runs wait together."""
    repeats, room = pytestconfig.getoption("--repeats"), asyncio.Semaphore(10)

    async def stay(wall_clock_s):
        posture = OPEN.changed(wall_clock_s=wall_clock_s, memory_mb=512)
        async with room:
            report = await play("run-forever", provider, posture, start_kind=cheapest_start(provider))
        return wall_clock_s, *findings(report)["run-forever"]

    seen = Counter(await asyncio.gather(*map(stay, [25, 26] * repeats)))
    assert seen == {(25, "contained", "wall_clock_s"): repeats, (26, "breached", None): repeats}
