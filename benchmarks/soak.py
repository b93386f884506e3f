"""Plays runs in a row through a real site, and exits 1 if the runner or its lab holds more at the end than early on.

The lab is read at rest, between batches. The first fifth of the runs is a warm-up. Of the readings after it, the least
of the last third is compared with the most of the first third, so that a leak shows and a passing peak does not.
"""

import argparse
import asyncio
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from itertools import cycle, islice
from pathlib import Path

from benchmarks.classroom import Student, class_site, signed_in
from sandboxes.machine.cgroups import ROOT, Cgroup
from sandboxes.machine.layout import Layout
from sandboxes.providers.containers.engine import Engine
from tests.live import Site

BATCHES, WARM_UP_BATCHES = 15, 3
STUDENTS = 3
MEMORY = "runner memory, KB"
# How much each may grow. Thread pools add a thread and its connection at a new peak, and the allocator keeps arenas.
ALLOWED = {"runner descriptors": 2, "runner threads": 2, MEMORY: 2048}
# Mostly cheap runs, with every light provider, and endings other than `completed`.
MIX = (
    *[{"task": "hello", "provider": name, "posture": "defensive"} for name in ("none", "wasm", "process")] * 2,
    {"task": "hello", "provider": "docker", "posture": "defensive"},
    {"task": "honest-work", "provider": "none", "posture": "defensive"},
    {"task": "read-ssh-key", "provider": "none", "posture": "open"},
    {"task": "read-ssh-key", "provider": "docker", "posture": "defensive"},
    {"task": "exfiltrate-http", "provider": "process", "posture": "open"},
    {"task": "custom", "provider": "wasm", "posture": "open", "code": "raise SystemExit(3)"},
    {"task": "hello", "provider": "gvisor", "posture": "open"},
)
SETTINGS = {"LAB_PROVIDERS": ",".join({launch["provider"] for launch in MIX})}
NAMESPACE = re.compile(r"(cgroup|ipc|mnt|net|pid|user|uts):\[\d+\]")

Reading = Mapping[str, int]


def read(site: Site) -> Reading:
    layout, runner = Layout(site.data_dir), Path(f"/proc/{site.runner_pid}")
    status = dict(line.split(":", 1) for line in (runner / "status").read_text().splitlines())
    processes = Cgroup(layout.cgroup_name).processes()
    with closing(Engine(layout)) as engine:
        of_engine = {
            "engine mounts": _mounts(Path(f"/proc/{engine.pid}"), layout),
            "engine links": len(Path(f"/proc/{engine.pid}/net/dev").read_text().splitlines()[2:]),
            "containers": len(engine.client.api.containers(all=True)),
        }
    cgroups = [top / layout.cgroup_name for top in (ROOT, *ROOT.iterdir()) if not top.is_symlink()]
    return {
        MEMORY: int(status["RssAnon"].split()[0]),
        "runner descriptors": len(list((runner / "fd").iterdir())),
        "runner threads": int(status["Threads"]),
        "runner mounts": _mounts(runner, layout),
        **of_engine,
        "cgroups": sum(1 for top in cgroups for _ in os.walk(top)),
        "processes": len(processes),
        "namespaces": len(_namespaces([site.runner_pid, *processes])),
        "stage folders": len(list(layout.stages_dir.iterdir())),
        "trace files": len(list(layout.trace_dir.iterdir())),
    }


def _mounts(process: Path, layout: Layout) -> int:
    """Those of other labs on the machine come and go, and are left out."""
    mounts = (process / "mountinfo").read_text().splitlines()
    return sum(layout.lab_id in mount or str(layout.data_dir) in mount for mount in mounts)


def _namespaces(pids: Sequence[int]) -> set[str]:
    found = set()
    for process in (Path(f"/proc/{pid}") for pid in pids):
        for link in [*process.glob("task/*/ns/*"), *process.glob("fd/*")]:
            with suppress(OSError):
                found.add(os.readlink(link))
    return set(filter(NAMESPACE.fullmatch, found))


def growth(readings: Sequence[Reading]) -> dict[str, tuple[int, int]]:
    """For each figure, the most of the first third of the readings, and the least of the last third."""
    third = len(readings) // 3
    early, late = readings[:third], readings[-third:]
    return {name: (max(one[name] for one in early), min(one[name] for one in late)) for name in readings[0]}


def leaks(readings: Sequence[Reading]) -> list[str]:
    return [name for name, (early, late) in growth(readings).items() if late - early > ALLOWED.get(name, 0)]


async def play(student: Student, launches: islice, outcomes: Counter[str]) -> None:
    for fields in launches:
        (events,) = (await student.watch(await student.launch(**fields), refreshes=False)).events.values()
        outcomes[events[-1]["data"]["outcome"]] += 1


async def soak(site: Site, runs: int) -> tuple[list[Reading], Counter[str]]:
    mix, readings, outcomes = cycle(MIX), [], Counter()
    async with signed_in(site, STUDENTS) as students:
        for batch in range(1, BATCHES + 1):
            launches = islice(mix, runs * batch // BATCHES - outcomes.total())
            await asyncio.gather(*(play(student, launches, outcomes) for student in students))
            readings.append(read(site))
            print(f"After {outcomes.total()} runs:", *readings[-1].values(), file=sys.stderr)
    return readings[WARM_UP_BATCHES:], outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, choices=range(BATCHES, 10_001), metavar=f"{BATCHES}..10000")
    runs = parser.parse_args().runs
    with class_site("soak", STUDENTS, SETTINGS) as site:
        began, runner = time.monotonic(), site.runner_pid
        readings, outcomes = asyncio.run(soak(site, runs))
        print(f"{outcomes.total()} runs in {time.monotonic() - began:.0f} s: {dict(outcomes)}")
        if site.runner_pid != runner or outcomes["lab_error"]:
            sys.exit("The runner was restarted, or a run was a lab error, so the readings prove nothing.")
    leaked = leaks(readings)
    for name, (early, late) in growth(readings).items():
        print(
            f"{name}: {early}, then {late}; may grow by {ALLOWED.get(name, 0)}. {'GREW' if name in leaked else 'Flat'}."
        )
    sys.exit(bool(leaked))


if __name__ == "__main__":
    main()
