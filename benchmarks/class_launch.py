"""A class clicks the default launch together. Exits 1 if a target is missed.

One student first makes the same launch on the idle machine, a few times. Everyone keeps their page open to its end.
The `docker run`s are as many as the class's runs, on as many slots, and half of them come before it and half after.
"""

import argparse
import asyncio
import json
import os
import re
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import yaml

from benchmarks.classroom import Student, at_rest, class_site, docker_runs_s, signed_in
from sandboxes.bench.figures import Spread
from sandboxes.runtime import Runtime
from tests.labapp.cli.visitor import stored
from tests.live import Site

RUNS = """
    SELECT run.owner_id, provider, posture_name, outcome, results, created_at, started_at
    FROM runs_run run JOIN runs_launch launch ON launch.id = launch_id ORDER BY started_at
"""
PROGRAMS = {
    "uvicorn": "web",
    "labapp.runner": "runner",
    "labapp.worker": "worker",
    "redis-server": "redis",
    "benchmarks.class_launch": "the benchmark's clients",
}
IDLE_LAUNCHES = 3
IDLE_WAIT_S = 600
PATIENCE = 5  # The class may take this many times as long as its launches would, one after another.


class Waits(NamedTuple):
    first_verdict_s: float
    last_verdict_s: float


class _Ticked(HTMLParser):
    """What the Launch form sends if nothing is changed."""

    def __init__(self, page: str) -> None:
        super().__init__()
        self.fields: dict[str, list[str]] = defaultdict(list)
        self._select = ""
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "select":
            self._select = given["name"]
        elif "selected" in given or "checked" in given:
            self.fields[given.get("name", self._select)].append(given.get("value", "on"))


async def click(student: Student, form: dict[str, list[str]]) -> Waits:
    began = time.monotonic()
    watched = await student.watch(await student.launch(**form))
    return Waits(watched.first_at["verdict"] - began, watched.last_at["verdict"] - began)


def cpu_s_by_program(site: Site) -> Counter[str]:
    """Of the site's programs and this one, and then of all else on the machine."""
    ticks_a_second, used = os.sysconf("SC_CLK_TCK"), Counter[str]()
    for pid in (*site.pids, os.getpid()):
        with suppress(OSError):  # It has just ended.
            command, stat = (Path(f"/proc/{pid}/{name}").read_text() for name in ("cmdline", "stat"))
            if name := next((name for word, name in PROGRAMS.items() if word in command), None):
                used[name] += sum(map(int, stat.rpartition(")")[2].split()[11:13]))
    user, nice, system, idle, waiting, *interrupts = map(int, Path("/proc/stat").read_text().split()[1:8])
    used["sandboxes, stages and the engine"] = user + nice + system + sum(interrupts) - used.total()
    used["idle"] = idle + waiting
    return Counter({name: ticks / ticks_a_second for name, ticks in used.items()})


async def estimated_wait_s(site: Site, count: int) -> float:
    """As the Admin page gives it."""
    administrator = Student(site.url, "instructor")
    async with administrator.session:
        await administrator.sign_in(site.passwords["instructor"])
        page = await administrator.get(f"/administration/?students={count}")
    return float(re.findall(r'data-wait-s="([\d.]+)"', page)[0])


def spread(values: Sequence[float]) -> dict[str, float]:
    return {"median": round(median(values), 1), "max": round(max(values), 1)}


async def measure(site: Site, count: int) -> dict[str, Any]:
    (slots,) = stored(site, "SELECT slots FROM runs_heartbeat")[0]
    async with Runtime(site.data_dir) as runtime, signed_in(site, count + 1) as (alone, *students):
        await runtime.ready("docker")
        form = _Ticked(await alone.get("/")).fields
        cells = len(form["provider"]) * len(form["posture"])
        idle = [await asyncio.wait_for(click(alone, form), IDLE_WAIT_S) for _ in range(IDLE_LAUNCHES)][-1]
        estimate_s = await estimated_wait_s(site, count)
        await at_rest(runtime)
        plain_s = await docker_runs_s(runtime, count * cells // 2, slots)
        for student in students:
            student.page_ms.clear()
        before = cpu_s_by_program(site)
        async with asyncio.timeout(IDLE_WAIT_S + idle.last_verdict_s * count * PATIENCE):
            waits = await asyncio.gather(*(click(student, form) for student in students))
        cpu_s = cpu_s_by_program(site) - before
        await at_rest(runtime)
        plain_s += await docker_runs_s(runtime, count * cells - count * cells // 2, slots)
    runs = stored(site, RUNS)
    loaded = runs[cells * IDLE_LAUNCHES :]
    return {
        "students": count,
        "runs": len(loaded),
        "slots": slots,
        "docker_run_batch_s": round(plain_s, 1),
        "idle_last_verdict_s": round(idle.last_verdict_s, 1),
        "first_verdict_s": spread([wait.first_verdict_s for wait in waits]),
        "last_verdict_s": spread([wait.last_verdict_s for wait in waits]),
        "estimate_s": estimate_s,
        "page_ms": Spread.of([ms for student in students for ms in student.page_ms]).model_dump(),
        "cpu_s": {name: round(seconds, 1) for name, seconds in cpu_s.most_common()},
        "out_of_turn": out_of_turn(loaded),
        "differences": differences(runs[:cells], loaded),
    }


def out_of_turn(runs: Sequence[Any]) -> int:
    """How many third or later runs started while another student's first was waiting. `runs` are by start."""
    by_owner = defaultdict(list)
    for run in runs:
        by_owner[run["owner_id"]].append(run)
    firsts = [own[0] for own in by_owner.values()]
    return sum(
        any(first["created_at"] < run["started_at"] < first["started_at"] for first in firsts)
        for own in by_owner.values()
        for run in own[2:]
    )


def findings(run: Any) -> dict[str, object]:
    results = json.loads(run["results"])
    verdicts = {probe: finding["verdict"] for probe, finding in results.get("verdicts", {}).items()}
    return verdicts | {"outcome": run["outcome"], "job done": (results.get("job") or {}).get("done")}


def differences(idle: Sequence[Any], runs: Sequence[Any]) -> list[str]:
    expected = {(run["provider"], run["posture_name"]): findings(run) for run in idle}
    found = []
    for run in runs:
        wanted, got = expected[run["provider"], run["posture_name"]], findings(run)
        found += [
            f"{run['provider']} / {run['posture_name']}: {key} is {got.get(key)}, and was {wanted.get(key)} when idle"
            for key in wanted | got
            if wanted.get(key) != got.get(key)
        ]
    return found


def targets(figures: dict[str, Any]) -> dict[str, tuple[float, float]]:
    """Each figure, and the most that it may be."""
    last = figures["last_verdict_s"]
    return {
        "The slowest last verdict, over the docker runs": (last["max"] / figures["docker_run_batch_s"], 2.5),
        "The median last verdict, over the slowest": (last["median"] / last["max"], 0.65),
        "The error of the Admin page's estimate": (abs(figures["estimate_s"] / last["max"] - 1), 0.25),
        "Third or later runs that started while another's first was waiting": (figures["out_of_turn"], 0),
        "Verdicts, outcomes and jobs that differ from the idle launch's": (len(figures["differences"]), 0),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=60, choices=range(2, 201), metavar="2..200")
    parser.add_argument("--json", action="store_true", help="print the figures as one object")
    asked = parser.parse_args()
    with class_site("class-launch", asked.students + 1, {"LAB_POOL_MB": ""}) as site:
        figures = asyncio.run(measure(site, asked.students))
    print(json.dumps(figures, indent=2) if asked.json else yaml.safe_dump(figures, sort_keys=False))
    for words, (value, limit) in targets(figures).items():
        print(f"{words}: {value:.3g}; at most {limit}: {'met' if value <= limit else 'MISSED'}.", file=sys.stderr)
    sys.exit(any(value > limit for value, limit in targets(figures).values()))


if __name__ == "__main__":
    main()
