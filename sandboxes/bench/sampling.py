"""Takes samples in turns, and refuses one from a run that went wrong."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from sandboxes.catalogue.task import Task
from sandboxes.policy.posture import Posture
from sandboxes.report import Outcome, Report
from sandboxes.run import run_task
from sandboxes.runtime import Runtime

T = TypeVar("T")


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


async def checked_run(
    runtime: Runtime,
    task: Task,
    provider: str,
    posture: Posture,
    outcome: Outcome = "completed",
    monitored: bool = True,
) -> Report:
    """A run that fails early is quick, and would flatter its provider."""
    report = await run_task(runtime, task, provider, posture, monitored=monitored)
    if report.outcome != outcome:
        raise BenchError(f"{task.name} under {provider} ended as {report.outcome}, not {outcome}. {report.reason}")
    return report
