"""Takes samples in turns, and refuses one from a run that went wrong."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import TypeVar

from sandboxes.policy.posture import Posture
from sandboxes.pools.pool import Pool
from sandboxes.report import Outcome, Report
from sandboxes.run import RunRequest, run_task
from sandboxes.runtime import Runtime
from sandboxes.scenario.scenario import Scenario

T = TypeVar("T")

LOOK_EVERY_S = 0.1
QUIET_S = 1  # Longer than the gap between two runs of a line.


class BenchError(Exception):
    """Something could not be measured. No figure is given in its place."""


async def in_turns(
    samplers: Mapping[str, Callable[[], Awaitable[T]]], rounds: int, at_most: Mapping[str, int] | None = None
) -> dict[str, list[T]]:
    """Each round starts one further along, so that a drift in the machine's speed favours none of them.

    A sampler that is named in `at_most` takes only that many turns, spread evenly over the rounds.
    """
    names = list(samplers)
    samples: dict[str, list[T]] = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            if len(samples[name]) * rounds < (at_most or {}).get(name, rounds) * (number + 1):
                samples[name].append(await samplers[name]())
    return samples


async def undisturbed(runtime: Runtime, sampler: Callable[[], Awaitable[T]]) -> T:
    """Beside a live site the bench goes last: it waits for the site's runs, and drops a sample that one overlaps."""
    while True:
        if runtime.is_busy_elsewhere:
            runtime.progress("Waiting until this lab has no other run open")
            await _until_quiet(runtime)
        disturbed = asyncio.create_task(_until_busy(runtime))
        try:
            sample = await sampler()
            if not (disturbed.done() or runtime.is_busy_elsewhere):
                return sample
        finally:
            disturbed.cancel()


async def _until_busy(runtime: Runtime) -> None:
    while not runtime.is_busy_elsewhere:
        await asyncio.sleep(LOOK_EVERY_S)


async def _until_quiet(runtime: Runtime) -> None:
    with suppress(TimeoutError):
        while True:
            await asyncio.wait_for(_until_busy(runtime), QUIET_S)
            await asyncio.sleep(LOOK_EVERY_S)


async def checked_run(
    runtime: Runtime,
    task: Scenario,
    provider: str,
    posture: Posture,
    outcome: Outcome = "completed",
    monitored: bool = True,
) -> Report:
    """A run that fails early is quick, and would flatter its provider."""
    report = await undisturbed(
        runtime, lambda: run_task(Pool(runtime), RunRequest(task, provider, posture, monitored=monitored))
    )
    if report.outcome != outcome:
        raise BenchError(f"{task.name} under {provider} ended as {report.outcome}, not {outcome}. {report.reason}")
    return report
