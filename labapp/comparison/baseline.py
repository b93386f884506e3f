"""The ownerless runs that give the Tradeoff page its idle-machine figures.

Each runner measures its own, since figures from two machines are never pooled. With no `runner`, a function here
speaks of the lab as a whole.
"""

import json
from collections import Counter
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet

from labapp.runs.launching.actions import Cell, LaunchRequest, start_launch
from labapp.runs.models import UNFINISHED, UNMEASURED_OUTCOMES, Heartbeat, Run, Start, State
from labapp.runs.scheduling.runners import Runners
from sandboxes.catalogue import TASKS
from sandboxes.policy.presets import PRESETS
from sandboxes.report import ProviderStatus

SLOW_START_MS = 2000
WARM_PROVIDERS = ("docker", "gvisor")  # Warm starts are much alike, and more marks would only crowd the chart.
_ALONE = Q(results__contains='"overlapped": 0')


class Line(NamedTuple):
    task_name: str
    posture_name: str
    start_kind: str
    samples: int
    samples_if_slow: int


# The first line alone puts a provider on the chart, and tells whether it is slow to start.
PLAN = (
    Line("host-surface", "defensive", Start.COLD, 1, 1),
    Line("kernel-exposure", "defensive", Start.RESTORED, 1, 1),
    Line("hello", "defensive", Start.RESTORED, 5, 3),
    Line("kernel-exposure", "defensive", Start.WARM, 1, 1),
    Line("hello", "defensive", Start.WARM, 5, 3),
    Line("blast-radius", "open", Start.COLD, 1, 1),
    Line("blast-radius", "defensive", Start.COLD, 1, 1),
    Line("hello", "open", Start.COLD, 5, 1),
    Line("hello", "defensive", Start.COLD, 5, 2),
    Line("overhead", "open", Start.COLD, 3, 1),
    Line("blast-radius", "defensive", Start.RESTORED, 1, 1),
    Line("blast-radius", "defensive", Start.WARM, 1, 1),
)


class Measurement(NamedTuple):
    task_name: str
    posture_name: str
    provider: str
    start_kind: str

    @property
    def is_first(self) -> bool:
        return (self.task_name, self.start_kind) == (PLAN[0].task_name, PLAN[0].start_kind)


def planned(runner: str = "") -> list[Measurement]:
    """Slow providers come last. The others are interleaved, so that a drift in the machine's speed hits all."""
    # One without a stage is rented, and no one asked to pay for it.
    statuses = [status for status in _statuses(runner) if status.available and status.has_stage]
    slow = _slow_providers(runner)
    plan = [
        Measurement(row.task_name, row.posture_name, status.name, row.start_kind)
        for row in PLAN
        for sample in range(row.samples)
        for status in statuses
        if row.start_kind in status.start_kinds and (status.name not in slow or sample < row.samples_if_slow)
        if status.name in WARM_PROVIDERS or row.start_kind != Start.WARM.value
    ]
    return sorted(plan, key=lambda wanted: wanted.provider in slow)


def _statuses(runner: str) -> list[ProviderStatus]:
    if not runner:
        return Runners().statuses
    return [status for beat in Heartbeat.living().filter(runner=runner) for status in beat.statuses]


def missing(runner: str = "") -> list[Measurement]:
    return _missing_from(planned(runner), runner)


def _missing_from(plan: list[Measurement], runner: str = "") -> list[Measurement]:
    made = Counter(_made(runner).values_list(*Measurement._fields))
    left = []
    for wanted in plan:
        made[wanted] -= 1
        if made[wanted] < 0:
            left.append(wanted)
    return left


def next_missing(tried: Counter[Measurement], runner: str = "") -> Measurement | None:
    """None is tried more often than it is planned, so a provider that always fails cannot keep the lab busy."""
    plan = planned(runner)
    untried = Counter(plan) - tried
    return next((wanted for wanted in _missing_from(plan, runner) if wanted in untried), None)


@transaction.atomic
def start_if_idle(wanted: Measurement, runner: str = "") -> bool:
    """False while any run is waiting or running. Only this runner may claim the new one."""
    if Run.objects.filter(state__in=UNFINISHED, is_suspended=False).exists():
        return False
    if wanted in missing(runner):
        task, posture = TASKS[wanted.task_name], PRESETS[wanted.posture_name]
        cell = Cell(task, wanted.provider, wanted.posture_name, posture, start_kind=wanted.start_kind, runner=runner)
        start_launch(LaunchRequest(None, [cell]))
    return True


def is_measuring() -> bool:
    return Run.objects.filter(owner=None, state__in=UNFINISHED).exists()


def last_was_contended() -> bool:
    last = Run.objects.filter(owner=None).defer("details").last()
    return bool(last and last.report.overlapped)


def wants_machine() -> bool:
    """Whether a run is waiting, or the baseline is being timed. Work that can wait should."""
    return Run.objects.filter(Q(state=State.QUEUED, held_for="") | Q(state=State.RUNNING, owner=None)).exists()


def progress() -> tuple[int, int, tuple[str, ...]]:
    """How many of the baseline's runs are done, of how many, and the providers that the rest are on."""
    left = _missing_from(plan := planned())
    return len(plan) - len(left), len(plan), tuple(dict.fromkeys(wanted.provider for wanted in left))


def _made(runner: str) -> QuerySet[Run]:
    """One whose start was contended is no idle machine's, and is made again."""
    made = Run.objects.filter(_ALONE, owner=None, state=State.FINISHED).exclude(outcome__in=UNMEASURED_OUTCOMES)
    return made.filter(runner=runner) if runner else made


def _slow_providers(runner: str) -> set[str]:
    firsts = _made(runner).filter(task_name=PLAN[0].task_name, start_kind=PLAN[0].start_kind)
    return {
        provider
        for provider, results in firsts.values_list("provider", "results")
        if (json.loads(results).get("cold_start_ms") or 0) >= SLOW_START_MS
    }
