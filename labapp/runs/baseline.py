"""The ownerless runs that give the Tradeoff page its idle-machine figures."""

from collections import Counter
from typing import NamedTuple

from django.db import transaction

from labapp.runs import line
from labapp.runs.launching import Cell, start_launch
from labapp.runs.models import UNFINISHED, UNMEASURED_OUTCOMES, Run, State
from sandboxes.catalogue import TASKS
from sandboxes.policy.presets import PRESETS

# Task, preset and number of samples. The first alone puts a provider on the chart.
PLAN = (
    ("kernel-exposure", "defensive", 1),
    ("blast-radius", "open", 1),
    ("blast-radius", "defensive", 1),
    ("hello", "open", 5),
    ("hello", "defensive", 5),
    ("overhead", "open", 3),
)


class Measurement(NamedTuple):
    task_name: str
    posture_name: str
    provider: str


def missing() -> list[Measurement]:
    """What is still to be measured. Providers are interleaved, so that a drift in the machine's speed hits all."""
    made = Run.objects.filter(owner=None, state=State.FINISHED).exclude(outcome__in=UNMEASURED_OUTCOMES)
    counts = Counter(made.values_list(*Measurement._fields))
    providers = _providers()
    return [
        Measurement(task, posture, provider)
        for task, posture, samples in PLAN
        for sample in range(samples)
        for provider in providers
        if counts[task, posture, provider] <= sample
    ]


@transaction.atomic
def start_if_idle(wanted: Measurement) -> bool:
    """False while any run is waiting or running. What another runner has measured meanwhile is not repeated."""
    if Run.objects.filter(state__in=UNFINISHED).exists():
        return False
    if wanted in missing():
        cell = Cell(TASKS[wanted.task_name], wanted.provider, wanted.posture_name, PRESETS[wanted.posture_name])
        start_launch(None, [cell])
    return True


def progress() -> tuple[int, int]:
    """How many of the baseline's runs are done, and of how many."""
    total = len(_providers()) * sum(samples for _, _, samples in PLAN)
    return total - len(missing()), total


def _providers() -> list[str]:
    return [status.name for status in line.provider_statuses() if status.available]
