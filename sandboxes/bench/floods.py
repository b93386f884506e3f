"""Tasks that flood the runner, each for a bounded time, and the runner's memory while they do."""

import asyncio
import resource
from collections.abc import Awaitable
from pathlib import Path

from sandboxes.catalogue.custom import custom_task
from sandboxes.policy import ceilings, decoys
from sandboxes.report import Report
from sandboxes.scenario.scenario import Scenario

FLOOD_S = 3
SAMPLE_INTERVAL_S = 0.005

_REPEAT = """import socket, time
link = socket.socket(type=socket.SOCK_DGRAM)
count, end = 0, time.monotonic() + {seconds}
while time.monotonic() < end:
    count += 1
    try:
        {action}
    except OSError:
        pass
print(count)
"""


def _repeating(action: str) -> Scenario:
    return custom_task(_REPEAT.format(seconds=FLOOD_S, action=action))


# Every path and port differs, so that the monitor cannot fold them by name.
SYSCALL_FLOOD = _repeating('open(f"/workspace/missing-{count}")')
PACKET_FLOOD = _repeating(f'link.sendto(b"x", ("{decoys.COLLECTOR.address}", 1024 + count % 60000))')
# Twice the ceiling, which ends it.
OUTPUT_FLOOD = custom_task(f"for _ in range({2 * ceilings.OUTPUT_BYTES // 1024}): print('x' * 1023)")


async def with_peak_memory_mb(run: Awaitable[Report]) -> tuple[Report, float]:
    """This process is the runner."""
    peak_mb = _resident_mb()

    async def watch() -> None:
        nonlocal peak_mb
        while True:
            await asyncio.sleep(SAMPLE_INTERVAL_S)
            peak_mb = max(peak_mb, _resident_mb())

    watching = asyncio.create_task(watch())
    try:
        report = await run
    finally:
        watching.cancel()
    return report, max(peak_mb, _resident_mb())


def _resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / ceilings.MB
