"""A class clicks the default launch together. Exits 1 if a run starts out of turn, or a verdict differs.

One student first makes the same launch on the idle machine. Every student keeps their page open to its end.
"""

import argparse
import asyncio
import json
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from html.parser import HTMLParser
from typing import Any, NamedTuple

from benchmarks.classroom import Student, class_site, signed_in
from sandboxes.bench.figures import Spread
from tests.labapp.cli.visitor import stored
from tests.live import Site

RUNS = """
    SELECT run.owner_id, provider, posture_name, outcome, results, created_at, started_at
    FROM runs_run run JOIN runs_launch launch ON launch.id = launch_id ORDER BY started_at
"""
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


async def measure(site: Site, count: int) -> tuple[Waits, list[Waits], Spread]:
    async with signed_in(site, count + 1) as (alone, *students):
        form = _Ticked(await alone.get("/")).fields
        idle = await asyncio.wait_for(click(alone, form), IDLE_WAIT_S)
        print(f"Idle: first verdict after {idle.first_verdict_s:.1f} s, last after {idle.last_verdict_s:.1f} s.")
        for student in students:
            student.page_ms.clear()
        async with asyncio.timeout(IDLE_WAIT_S + idle.last_verdict_s * count * PATIENCE):
            waits = await asyncio.gather(*(click(student, form) for student in students))
    return idle, waits, Spread.of([ms for student in students for ms in student.page_ms])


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=60, choices=range(2, 201), metavar="2..200")
    count = parser.parse_args().students
    with class_site("class-launch", count + 1, {"LAB_POOL_MB": ""}) as site:
        idle, waits, pages = asyncio.run(measure(site, count))
        runs, (slots,) = stored(site, RUNS), stored(site, "SELECT slots FROM runs_heartbeat")[0]
    cells = len(runs) // (count + 1)
    early, changed = out_of_turn(runs[cells:]), differences(runs[:cells], runs[cells:])
    print(f"{count} students, {cells} runs each, {slots} slots.")
    for name, seconds, idle_s in zip(("First verdict", "Last verdict"), zip(*waits, strict=True), idle, strict=True):
        spread = Spread.of(seconds)
        print(f"{name}: median {spread.median:.1f} s, p95 {spread.p95:.1f} s, max {max(seconds):.1f} s,", end=" ")
        print(f"which is {max(seconds) / idle_s:.1f} times the idle figure.")
    print(f"Pages: median {pages.median:.0f} ms, p95 {pages.p95:.0f} ms, n = {pages.n}.")
    print(f"Third or later runs that started while another's first was waiting: {early}.")
    print(f"Verdicts, outcomes and jobs that differ from the idle launch's: {len(changed)}.", *changed, sep="\n  ")
    print("MISSED" if early or changed else "Both targets are met.")
    sys.exit(bool(early or changed))


if __name__ == "__main__":
    main()
