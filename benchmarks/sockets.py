"""Times events from sandboxes to a class's open websockets. Exits 1 if p99 is above the target, or a check fails.

Some students run a task that prints the machine's clock, and the others' runs wait in line behind them. Half the
sockets are on the printing runs, as their owners' and the instructor's pages would be, and half on the waiting ones.
A sample is one line at one socket. Halfway through, more clients join and never read. They ask for runs with much
output, so that their buffers fill, and must be dropped. The pages' own refreshes are not fetched.
"""

import argparse
import asyncio
import json
import re
import socket
import statistics
import sys
import time
from dataclasses import dataclass, field
from itertools import cycle, islice, pairwise

from benchmarks.classroom import HELLO, Student, class_site, signed_in
from labapp.runs.sockets.protocol import STALLED_AFTER_S
from tests.labapp.cli.visitor import stored
from tests.live import Site

TARGET_P99_MS = 500
SOCKETS_A_STUDENT = 5
LINES_PER_S = 10
CLOCK_S = 115  # Under a step's ceiling. The clocks are cancelled as soon as the samples are taken.
STALLED_CLIENTS = 10
STAMP = re.compile(r"[0-9]{10}\.[0-9]{6}")

CLOCK = f"""import os, random, time
end = time.time() + {CLOCK_S}
while time.time() < end:
    os.write(1, b"%.6f\\n" % time.time())
    time.sleep(random.expovariate({LINES_PER_S}))
"""
BOTH_POSTURES = ["open", "defensive"]
MUCH_OUTPUT = "import os\nfor _ in range(200):\n    print(os.urandom(600).hex(), flush=True)\n"


@dataclass
class Tab:
    run: int
    delays_ms: dict[float, float] = field(default_factory=dict)  # By the time printed.
    numbers: list[int] = field(default_factory=list)
    closed_at: float = float("inf")

    async def read(self, opened) -> None:
        async for message in opened:
            now = time.time()
            for event in json.loads(message.data)["events"]:
                self.numbers.append(event["seq"])
                if event["kind"] == "stdout":
                    self.delays_ms |= {at: (now - at) * 1000 for at in map(float, STAMP.findall(event["message"]))}
        self.closed_at = time.time()


async def stall(site: Site, student: Student, runs: list[int]) -> float | None:
    """Returns how long it took to be dropped."""
    host, query = f"127.0.0.1:{site.port}", "&".join(f"after={run}:0" for run in runs)
    cookies = "; ".join(f"{cookie.key}={cookie.value}" for cookie in student.session.cookie_jar)
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect(("127.0.0.1", site.port))
        client.sendall(
            f"GET /ws/events/?{query} HTTP/1.1\r\nHost: {host}\r\nOrigin: {site.url}\r\nCookie: {cookies}\r\n"
            "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
            f"Sec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode()
        )
        began = time.monotonic()
        while (waited_s := time.monotonic() - began) < 2 * STALLED_AFTER_S:
            if client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                return waited_s
            await asyncio.sleep(0.1)
    return None


async def run_of(student: Student, **form: str) -> tuple[Student, int]:
    return student, (await student.launch(**HELLO | form)).runs[0]


async def until_printing(site: Site, runs: list[int]) -> None:
    printed = """select id from runs_storedevent where run_id = ? and line like '%"kind": "stdout"%' limit 1"""
    async with asyncio.timeout(CLOCK_S):
        while not all(stored(site, printed, run) for run in runs):
            await asyncio.sleep(0.2)


async def take_seats(site: Site, students: list[Student], instructor: Student, sizes: argparse.Namespace) -> list:
    """Launches the runs. Returns who opens each socket and on which run, with the printing runs' first."""
    clock = {"task": "custom", "posture": "open", "code": CLOCK}
    printing = await asyncio.gather(*(run_of(student, **clock) for student in students[: sizes.printing]))
    await until_printing(site, [run for _, run in printing])
    waiting = [await run_of(student) for student in students[sizes.printing :]]
    seats = [(instructor, run) for _, run in printing]
    seats += islice(cycle(printing), sizes.sockets // 2 - len(seats))
    return seats + list(islice(cycle(waiting), sizes.sockets - len(seats)))


async def measure(site: Site, sizes: argparse.Namespace) -> list[str]:
    """Prints the figures, and returns what was missed."""
    instructor, tabs = Student(site.url, "instructor"), []
    async with signed_in(site, sizes.students) as students, instructor.session, asyncio.TaskGroup() as group:
        await instructor.sign_in(site.passwords["instructor"])
        loud = await students[-1].launch(task="custom", code=MUCH_OUTPUT, provider="none", posture=BOTH_POSTURES)
        await students[-1].watch(loud, refreshes=False)
        seats = await take_seats(site, students, instructor, sizes)
        for student, run in seats:
            tabs.append(tab := Tab(run))
            group.create_task(tab.read(await student.socket({run: 0})))
        print("Every socket is open.", file=sys.stderr)
        begin = time.time()
        await asyncio.sleep(sizes.seconds / 2)
        half = time.time()
        stalls = [group.create_task(stall(site, students[-1], loud.runs)) for _ in range(STALLED_CLIENTS)]
        await asyncio.sleep(sizes.seconds / 2)
        end = time.time()
        for run in sorted({tab.run for tab in tabs}, reverse=True):  # The waiting ones first, or they would start.
            await instructor.post(f"/runs/{run}/cancel")
    missed = faults(site, tabs, sizes.sockets // 2, end)
    return missed or report(tabs, [begin, half, end], [stall.result() for stall in stalls])


def faults(site: Site, tabs: list[Tab], on_clocks: int, end: float) -> list[str]:
    counts = dict(stored(site, "select run_id, count(*) from runs_storedevent group by run_id"))
    is_whole = [tab.delays_ms and tab.numbers == list(range(1, counts[tab.run] + 1)) for tab in tabs[:on_clocks]]
    checks = {
        "every event once, and in order": all(is_whole),
        "every socket open, and every clock running, to the end": all(tab.closed_at > end for tab in tabs),
    }
    return [name for name, holds in checks.items() if not holds]


def report(tabs: list[Tab], moments: list[float], dropped_after_s: list[float | None]) -> list[str]:
    missed, p99s_ms = [], []
    for name, (begin, end) in zip(("With readers alone", "Beside stalled clients"), pairwise(moments), strict=True):
        delays_ms = [ms for tab in tabs for at, ms in tab.delays_ms.items() if begin <= at < end]
        p99s_ms.append(statistics.quantiles(delays_ms, n=100)[-1])
        median_ms, slowest_ms = statistics.median(delays_ms), max(delays_ms)
        print(f"{name}: median {median_ms:.0f} ms, p99 {p99s_ms[-1]:.0f} ms, slowest {slowest_ms:.0f} ms,", end=" ")
        print(f"n = {len(delays_ms):,}.")
    print(f"The second p99 is {p99s_ms[1] / p99s_ms[0]:.2f} of the first. The target for both is {TARGET_P99_MS} ms.")
    dropped = [after_s for after_s in dropped_after_s if after_s is not None]
    print(f"{len(dropped)} of {STALLED_CLIENTS} stalled clients were dropped, within {max(dropped, default=0):.1f} s.")
    missed += ["p99"] * (max(p99s_ms) > TARGET_P99_MS)
    return missed + ["every stalled client dropped"] * (len(dropped) < STALLED_CLIENTS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sockets", type=int, default=300, choices=range(20, 1001), metavar="20..1000")
    parser.add_argument("--printing", type=int, default=10, choices=range(1, 31), metavar="1..30", help="runs")
    parser.add_argument("--seconds", type=int, default=24, choices=range(4, 61), metavar="4..60")
    sizes = parser.parse_args()
    sizes.students = sizes.sockets // SOCKETS_A_STUDENT
    if not 10 <= sizes.sockets / sizes.printing <= 60:
        parser.error("there must be 10 to 60 sockets for each printing run")
    print(
        f"{sizes.students} students: {sizes.sockets // 2} sockets on {sizes.printing} runs that each print about "
        f"{LINES_PER_S} lines a second, and the rest on {sizes.students - sizes.printing} waiting runs.",
        flush=True,
    )
    with class_site(
        "sockets", sizes.students, {"LAB_PROVIDERS": "none,docker", "LAB_SLOTS": str(sizes.printing)}
    ) as site:
        missed = asyncio.run(measure(site, sizes))
    print(f"MISSED: {'; '.join(missed)}." if missed else "Every target is met.")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
