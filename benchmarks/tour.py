"""What `blast-radius` costs under the default launch's eight cells, over one plain `docker run`. It may be 30 times.

The runs are made one at a time, in rounds, with ten `docker run`s after each round. Each figure is a median.
It exits 1 if the target is missed.
"""

import asyncio
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.classroom import docker_runs_s, own_data_dir
from sandboxes.bench.sampling import checked_run
from sandboxes.catalogue import TASKS
from sandboxes.policy.presets import DEFENSIVE, OPEN
from sandboxes.runtime import Runtime

LIMIT = 30
ROUNDS, DOCKER_RUNS = 5, 10
PROVIDERS = ("none", "docker", "gvisor", "wasm")


async def measure(data_dir: Path) -> float:
    totals_ms, plain_ms, steps_ms = [], [], defaultdict[str, list[float]](list)
    async with Runtime(data_dir) as runtime:
        await runtime.prepare(PROVIDERS)
        for _ in range(ROUNDS):
            cells = [(provider, posture) for provider in PROVIDERS for posture in (OPEN, DEFENSIVE)]
            reports = [await checked_run(runtime, TASKS["blast-radius"], *cell) for cell in cells]
            totals_ms.append(sum(report.timings.total_ms for report in reports))
            for steps in zip(*(report.steps for report in reports), strict=True):
                steps_ms[steps[0].title].append(sum(step.duration_ms for step in steps))
            plain_ms.append(await docker_runs_s(runtime, DOCKER_RUNS, 1) * 1000 / DOCKER_RUNS)
    steps_medians = {title: median(times) for title, times in steps_ms.items()}
    parts = steps_medians | {"Outside the steps": median(totals_ms) - sum(steps_medians.values())}
    for title, ms in sorted(parts.items(), key=lambda part: -part[1]):
        print(f"{ms:8,.0f} ms  {title}")
    print(f"The eight runs: {median(totals_ms):,.0f} ms. One docker run: {median(plain_ms):,.0f} ms.")
    return median(totals_ms) / median(plain_ms)


def main() -> None:
    with own_data_dir("tour") as data_dir:
        ratio = asyncio.run(measure(data_dir))
    print(f"{ratio:.1f} times; at most {LIMIT}: {'met' if ratio <= LIMIT else 'MISSED'}.")
    sys.exit(ratio > LIMIT)


if __name__ == "__main__":
    main()
