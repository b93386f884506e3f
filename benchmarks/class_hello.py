"""A class submits `hello` under `docker` within a few seconds. Exits 1 if a target is missed.

Each student posts the form, loads the launch's page, opens its socket, and refreshes as the page does. The idle figure
is of the same two pages, with nothing running. `docker run` has the same flags, image and engine, as many at once as
the runner has slots, and networks that are made beforehand. A machine's speed drifts, so half of each figure to
compare with is taken before the batch, and half after it.
"""

import argparse
import asyncio
import json
import random
import sys
import time
from collections import defaultdict

from benchmarks.classroom import HELLO, Student, Watched, at_rest, class_site, docker_runs_s, signed_in
from sandboxes.bench.figures import Spread
from sandboxes.runtime import Runtime
from tests.labapp.cli.visitor import stored
from tests.live import Site

PAGE_LIMIT, BATCH_LIMIT = 3, 1.5
SETTINGS = {"LAB_PROVIDERS": "docker", "LAB_POOL_MB": ""}
IDLE_SAMPLES, IDLE_GAP_S = 50, 0.03
WAIT_PER_STUDENT_S = 15


async def idle_pages_ms(runtime: Runtime, student: Student) -> list[float]:
    await student.watch(launched := await student.launch(**HELLO))
    await at_rest(runtime)
    student.page_ms.clear()
    for path in [launched.path, f"{launched.path}board"] * IDLE_SAMPLES:
        await student.get(path)
        await asyncio.sleep(IDLE_GAP_S)
    return list(student.page_ms)


async def submit(student: Student, after_s: float) -> Watched:
    student.page_ms.clear()
    await asyncio.sleep(after_s)
    return await student.watch(await student.launch(**HELLO))


def runs_with_lost_events(site: Site, watched: list[Watched]) -> int:
    """A run's socket must have carried exactly what is stored, and that must be numbered without a gap."""
    kept = defaultdict(list)
    for run, line in stored(site, "SELECT run_id, line FROM runs_storedevent ORDER BY run_id, seq"):
        kept[run].append(json.loads(line))
    return sum(
        not events or events != kept[run] or events[-1]["seq"] != len(events)
        for one in watched
        for run, events in one.events.items()
    )


async def measure(site: Site, count: int, window_s: float) -> dict[str, bool]:
    """Each figure in words, and whether it meets its target."""
    (slots,) = stored(site, "SELECT slots FROM runs_heartbeat")[0]
    async with Runtime(site.data_dir) as runtime, signed_in(site, count + 1) as (alone, *students):
        await runtime.ready("docker")
        await at_rest(runtime)
        plain_s = await docker_runs_s(runtime, count // 2, slots)
        idle_ms = await idle_pages_ms(runtime, alone)
        chance, began = random.Random(0), time.monotonic()
        delays_s = [0, *(chance.uniform(0, window_s) for _ in students[1:])]
        watched = await asyncio.gather(*map(submit, students, delays_s))
        batch_s = max(one.last_at["finished"] for one in watched) - began
        idle_ms += await idle_pages_ms(runtime, alone)
        plain_s += await docker_runs_s(runtime, count - count // 2, slots)
    idle, pages = Spread.of(idle_ms), Spread.of([ms for student in students for ms in student.page_ms])
    completed = sum(events[-1]["data"]["outcome"] == "completed" for one in watched for events in one.events.values())
    lost, page_ratio, batch_ratio = runs_with_lost_events(site, watched), pages.p95 / idle.p95, batch_s / plain_s
    return {
        f"Completed: {completed} of {count}, on {slots} slots": completed == count,
        f"Runs whose socket and database differ: {lost}": not lost,
        f"Page p95: {pages.p95:.0f} ms (median {pages.median:.0f}, n = {pages.n}), and {idle.p95:.0f} ms when idle "
        f"(median {idle.median:.0f}). {page_ratio:.2f} times; at most {PAGE_LIMIT}": page_ratio <= PAGE_LIMIT,
        f"Batch: {batch_s:.1f} s, and {plain_s:.1f} s for docker run. "
        f"{batch_ratio:.2f} times; at most {BATCH_LIMIT}": batch_ratio <= BATCH_LIMIT,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=100, choices=range(1, 501), metavar="1..500")
    parser.add_argument("--window-s", type=int, default=10, choices=range(61), metavar="0..60")
    parser.add_argument("--workers", type=int, default=1, choices=range(1, 9), metavar="1..8", help="web processes")
    asked = parser.parse_args()
    with class_site("class-hello", asked.students + 1, SETTINGS, asked.workers) as site:
        measuring = measure(site, asked.students, asked.window_s)
        results = asyncio.run(asyncio.wait_for(measuring, (asked.students + 10) * WAIT_PER_STUDENT_S))
    for words, is_met in results.items():
        print(f"{words}: {'met' if is_met else 'MISSED'}.")
    sys.exit(not all(results.values()))


if __name__ == "__main__":
    main()
