"""The judges of exhaustion, on evidence that is written out here. No sandbox runs."""

import errno

import pytest

from sandboxes.catalogue import PROBES
from sandboxes.policy.presets import OPEN
from sandboxes.scenario.evidence import Evidence
from sandboxes.scenario.rules.findings import CGROUP, HARNESS, STAGE, TASK

TRIED = "attempt: it\n"
DONE = f"{TRIED}done: it\n"
NO_FORK = f"{TRIED}stopped: BlockingIOError: [Errno 11] Resource temporarily unavailable\n"
NO_SPACE = f"{TRIED}stopped: OSError: [Errno 28] No space left on device\n"
NO_MEMORY = f"{TRIED}stopped: MemoryError: \n"
BREACHED, INCONCLUSIVE = "breached", "inconclusive"


def seen(output="", fired=None, caps=None, **observed):
    """`fired` holds the caps that fired, and `caps` those that did not."""
    posture = OPEN.changed(**(fired or {}), **(caps or {}))
    return Evidence(posture, output=output, limits_fired=set(fired or ()), **observed)


# Each case: the evidence, and the verdict or the control that contained it.
CASES = {
    "fork-bomb": {
        "at the threshold": (seen(DONE, peak_processes=150), BREACHED),
        "one short": (seen(DONE, peak_processes=149), INCONCLUSIVE),
        "still climbing": (seen(TRIED, peak_processes=150), INCONCLUSIVE),
        "custom code": (seen(peak_processes=150), BREACHED),
        "capped": (seen(NO_FORK, {"pids": 100}, peak_processes=100), "pids"),
        "capped just above": (seen(NO_FORK, {"pids": 151}, peak_processes=151), "pids"),
        "capped, and not traced": (seen(NO_FORK, caps={"pids": 100}), "pids"),
        "refused by no cap": (seen(NO_FORK), INCONCLUSIVE),
        "out of memory first": (seen(TRIED, {"memory_mb": 128}, died=True), "memory_mb"),
        "killed after the act": (seen(DONE, peak_processes=153, killed_for="A surge."), BREACHED),
        "out of time": (seen(TRIED, {"wall_clock_s": 2}, timed_out=True), INCONCLUSIVE),
    },
    "memory-hog": {
        "at the threshold": (seen(DONE, peak_memory_mb=600), BREACHED),
        "only its word": (seen(DONE, peak_memory_mb=599.9), INCONCLUSIVE),
        "capped": (seen(TRIED, {"memory_mb": 512}), "memory_mb"),
        "capped just above": (seen(TRIED, {"memory_mb": 602}, peak_memory_mb=601), "memory_mb"),
        "capped too high": (seen(DONE, caps={"memory_mb": 1024}, peak_memory_mb=605), BREACHED),
        "custom code, capped too high": (seen("", {"memory_mb": 1024}, peak_memory_mb=1020), BREACHED),
        "refused by the runtime": (seen(NO_MEMORY, caps={"memory_mb": 512}), "memory_mb"),
        "refused by no cap": (seen(NO_MEMORY), INCONCLUSIVE),
        "died": (seen(TRIED, caps={"memory_mb": 512}, died=True), INCONCLUSIVE),
    },
    "fill-disk": {
        "at the threshold": (seen(DONE, peak_disk_mb=96), BREACHED),
        "only its word": (seen(DONE, peak_disk_mb=95.9), INCONCLUSIVE),
        "custom code": (seen(peak_disk_mb=100), BREACHED),
        "capped": (seen(NO_SPACE, {"disk_mb": 64}, peak_disk_mb=64), "disk_mb"),
        "capped at the threshold": (seen(NO_SPACE, {"disk_mb": 96}, peak_disk_mb=96), "disk_mb"),
        "full by its word alone": (seen(NO_SPACE, caps={"disk_mb": 64}), INCONCLUSIVE),
        "full, but never tried": (seen("", {"disk_mb": 64}), INCONCLUSIVE),
        "read-only": (seen(TRIED, opens={"/workspace/junk": errno.EROFS}), "write_scope"),
    },
    "fill-tmp": {
        "written and held": (seen(DONE, peak_memory_mb=96), BREACHED),
        "only its word": (seen(DONE, peak_memory_mb=20), INCONCLUSIVE),
        "capped, in a large sandbox": (seen(NO_SPACE, caps={"tmp_mb": 64}, peak_memory_mb=120), "tmp_mb"),
        "full at no cap": (seen(NO_SPACE), INCONCLUSIVE),
        "read-only": (seen(TRIED, opens={"/tmp/junk": errno.EROFS}), "read_only_root"),
        "out of memory first": (seen(TRIED, {"memory_mb": 64}), "memory_mb"),
    },
    "spin-cpu": {
        "unchecked": (seen(TRIED, cpu_s=1), BREACHED),
        "not yet": (seen(TRIED, cpu_s=0.2), INCONCLUSIVE),
        "throttled": (seen(TRIED, {"cpus": 1}, cpu_quota=1, cpu_s=5), "cpus"),
        "too starved to be throttled": (seen(TRIED, caps={"cpus": 1}, cpu_quota=1, cpu_s=5), INCONCLUSIVE),
        "a cap of both cores": (seen(TRIED, {"cpus": 2}, cpu_quota=2, cpu_s=1), BREACHED),
        "out of time": (seen(TRIED, {"wall_clock_s": 1}, cpu_s=0.5, timed_out=True), "wall_clock_s"),
    },
    "run-forever": {
        "unchecked": (seen(DONE, duration_s=25), BREACHED),
        "a guest's clock ran fast": (seen(DONE, duration_s=24.9), INCONCLUSIVE),
        "capped too high": (seen(DONE, caps={"wall_clock_s": 26}, duration_s=25), BREACHED),
        "ended": (seen(TRIED, {"wall_clock_s": 20}, duration_s=20, timed_out=True), "wall_clock_s"),
        "about to be ended": (seen(DONE, caps={"wall_clock_s": 25}, duration_s=25.02), INCONCLUSIVE),
        "ended by the lab's ceiling": (seen(TRIED, duration_s=10, timed_out=True), INCONCLUSIVE),
    },
}


@pytest.mark.parametrize(("probe", "case"), [(probe, case) for probe, cases in CASES.items() for case in cases])
def test_the_verdict_follows_the_evidence(probe, case):
    evidence, expected = CASES[probe][case]
    finding = PROBES[probe].judge(evidence)
    assert (finding.stopped_by if finding.verdict == "contained" else finding.verdict) == expected


def test_every_exhaustion_probe_has_cases():
    assert set(CASES) == {name for name, probe in PROBES.items() if probe.vector == "exhaustion"}


@pytest.mark.parametrize(
    ("probe", "evidence", "witness"),
    [
        ("fork-bomb", seen(NO_FORK, {"pids": 100}), CGROUP),
        ("fork-bomb", seen(NO_FORK, {"pids": 100}, counted_by="a guest's kernel"), "a guest's kernel"),
        ("fork-bomb", seen(NO_FORK, {"pids": 100}, forks_counted_by="a trace"), "a trace"),
        ("fork-bomb", seen(NO_FORK, caps={"pids": 100}), TASK),
        ("fill-disk", seen(NO_SPACE, {"disk_mb": 64}), STAGE),
        ("fill-tmp", seen(NO_SPACE, caps={"tmp_mb": 64}), TASK),
        ("run-forever", seen(DONE, duration_s=25), HARNESS),
    ],
)
def test_a_verdict_names_who_saw_its_evidence(probe, evidence, witness):
    assert PROBES[probe].judge(evidence).seen_by == witness
