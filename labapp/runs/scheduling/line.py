"""Where waiting runs stand in line, and how long they can expect to wait."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db import connection

from labapp.runs.models import Run, State
from labapp.runs.scheduling.durations import recent_durations

OPEN_RUNS_SHARE_LEFT = 0.5  # On average, an open run is half done.


class PlaceInLine(NamedTuple):
    number: int  # From 1.
    wait_s: float | None  # None if no run has been measured, or no runner is alive.


class _Stretch(NamedTuple):
    """Runs of one kind, between two of those that are asked about."""

    state: str
    asked_pk: int | None  # Each of those has a stretch to itself.
    task_name: str
    provider: str
    runs: int


def places(runs: Iterable[Run], slots: int, model_calls: int = 0) -> dict[int, PlaceInLine]:
    """Of each run that waits for a slot, or for the model. Someone who has had no turn may still go ahead of it."""
    waiting = [run for run in runs if run.state == State.QUEUED and not run.held_for]
    for_model = _places([run for run in waiting if run.needs_model], model_calls)
    return _places([run for run in waiting if not run.needs_model], slots) | for_model


def _places(waiting: Sequence[Run], slots: int) -> dict[int, PlaceInLine]:
    if not waiting:
        return {}
    durations, found, ahead, work_s = recent_durations(needs_model=waiting[0].needs_model), {}, 0, 0.0
    for stretch in _stretches(waiting):
        if stretch.asked_pk:
            found[stretch.asked_pk] = PlaceInLine(ahead + 1, work_s / slots if durations and slots else None)
        is_open = stretch.state == State.RUNNING
        each_s = durations.expected_s(stretch.task_name, stretch.provider) * (OPEN_RUNS_SHARE_LEFT if is_open else 1)
        work_s += stretch.runs * each_s
        ahead += 0 if is_open else stretch.runs
    return found


def _stretches(asked: Sequence[Run]) -> list[_Stretch]:
    """The open runs, and then the line in its order.

    The database counts them, since every waiting page asks, and a thread gives way to all others at each row it reads.
    """
    statement = f"""
        SELECT state, asked_pk, task_name, provider, COUNT(*) FROM (
            SELECT *, COUNT(asked_pk) OVER (ORDER BY state DESC, priority, id) AS asked_so_far FROM (
                SELECT id, state, priority, task_name, provider,
                    CASE WHEN state = 'queued' AND id IN ({", ".join(["%s"] * len(asked))}) THEN id END AS asked_pk
                FROM runs_run
                WHERE (state = 'running' OR state = 'queued' AND held_for = '' AND priority <= %s) AND needs_model = %s
            ) AS unfinished
        ) AS numbered
        GROUP BY asked_so_far, asked_pk, state, task_name, provider
        ORDER BY asked_so_far, asked_pk NULLS LAST
    """
    with connection.cursor() as cursor:
        cursor.execute(
            statement, [*(run.pk for run in asked), max(run.priority for run in asked), asked[0].needs_model]
        )
        return list(map(_Stretch._make, cursor.fetchall()))
