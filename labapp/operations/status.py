"""Runners, queues and lab errors. Nothing here reads a run's owner, code or output."""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Min, Q
from django.utils import timezone

from labapp.config.logs import without_secrets
from labapp.runs.models import UNFINISHED, Heartbeat, Run, State

ERROR_DAYS = 7
MAX_ERRORS = 200


@dataclass
class Fault:
    """The lab errors with one cause. The run and the time are the latest's."""

    provider: str
    runner: str
    cause: str
    run_id: int
    at: datetime
    count: int = 0


def runners() -> list[tuple[Heartbeat, int]]:
    """Each with the number of runs that it has open. The living come first, and the long silent not at all."""
    open_runs = Counter(Run.objects.filter(state=State.RUNNING).order_by().values_list("runner", flat=True))
    heard = Heartbeat.objects.filter(alive_until__gt=timezone.now() - timedelta(days=ERROR_DAYS))
    beats = sorted(heard, key=lambda beat: (not beat.is_alive, beat.runner))
    return [(beat, open_runs[beat.runner]) for beat in beats]


def queues() -> list[Any]:
    """A row for each provider that has unfinished runs."""
    queued = Q(state=State.QUEUED)
    by_provider = Run.objects.filter(state__in=UNFINISHED).order_by("provider").values("provider")
    return list(
        by_provider.annotate(
            running=Count("pk", filter=~queued),
            waiting=Count("pk", filter=queued & Q(held_for="")),
            held=Count("pk", filter=queued & ~Q(held_for="")),
            oldest=Min("launch__created_at", filter=queued),
        )
    )


def faults() -> list[Fault]:
    """The latest first."""
    recent = Run.objects.filter(outcome="lab_error", finished_at__gt=timezone.now() - timedelta(days=ERROR_DAYS))
    rows = recent.order_by("-finished_at", "-pk").values_list("pk", "provider", "runner", "results", "finished_at")
    found: dict[tuple[str, str, str], Fault] = {}
    for pk, provider, runner, results, at in rows[:MAX_ERRORS]:
        assert at
        key = (provider, runner, without_secrets(json.loads(results).get("reason", "")))
        found.setdefault(key, Fault(*key, pk, at)).count += 1
    return list(found.values())
