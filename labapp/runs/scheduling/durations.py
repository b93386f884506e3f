"""How long runs have lately held their slots."""

import time
from collections import defaultdict
from functools import lru_cache
from statistics import fmean

from labapp.runs.models import UNMEASURED_OUTCOMES, Run
from sandboxes.catalogue.terminal import TERMINAL

LATEST_RUNS = 200
FRESH_FOR_S = 3


class Durations:
    def __init__(self, *, needs_model: bool = False) -> None:
        measured = Run.objects.exclude(outcome__in=("", *UNMEASURED_OUTCOMES)).exclude(task_name=TERMINAL.name)
        latest = measured.order_by("-pk").values_list(
            "task_name", "provider", "started_at", "finished_at", "needs_model"
        )
        seconds: dict[tuple[str, ...], list[float]] = defaultdict(list)
        for task_name, provider, started_at, finished_at, needed_model in latest[:LATEST_RUNS]:
            if started_at and finished_at and needed_model == needs_model:
                for kind in ((task_name, provider), (task_name,), ()):
                    seconds[kind].append((finished_at - started_at).total_seconds())
        self._mean_s = {kind: fmean(values) for kind, values in seconds.items()}

    def __bool__(self) -> bool:
        return bool(self._mean_s)

    def has_measured(self, task_name: str, provider: str) -> bool:
        return (task_name, provider) in self._mean_s

    def expected_s(self, task_name: str, provider: str) -> float:
        """From the runs that are most like it. A terminal gives its slot back at once."""
        if task_name == TERMINAL.name:
            return 0
        means = self._mean_s
        return means.get((task_name, provider)) or means.get((task_name,)) or means.get((), 0)


def recent_durations(*, needs_model: bool = False) -> Durations:
    """A whole class asks at every refresh, so each process reads them only now and then."""
    return _read_once(int(time.monotonic() / FRESH_FOR_S), needs_model)


@lru_cache(maxsize=2)
def _read_once(period: int, needs_model: bool) -> Durations:
    return Durations(needs_model=needs_model)
