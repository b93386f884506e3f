"""What a pool should hold: what was asked for lately, then its standing orders, as far as its budget goes."""

import time
from collections.abc import Callable
from typing import NamedTuple

from sandboxes.policy.posture import Posture

REMEMBERED_S = 30 * 60
MAX_DEPTH = 4
MAX_SPARES = 40  # Each holds about a dozen of the runner's file descriptors, of which it may have only 1,024.
# The harness reads these as it plays. They shape neither the stage nor the sandbox.
_READ_LATER = {key: Posture.model_fields[key].default for key in ("monitor", "recovery", "token_budget")}


class SpareRequest(NamedTuple):
    """A warm order is for a running sandbox. Any other is for a stage alone, on which a cold start is made."""

    provider: str
    posture: Posture
    is_warm: bool

    @classmethod
    def of(cls, provider: str, posture: Posture, is_warm: bool) -> "SpareRequest":
        return cls(provider, posture.model_copy(update=_READ_LATER), is_warm)


class _Asked(NamedTuple):
    depth: int
    at: float


class Demand:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.standing: list[SpareRequest] = []
        self._asked: dict[SpareRequest, _Asked] = {}  # The latest last.
        self._clock = clock

    def note(self, order: SpareRequest, *, was_met: bool) -> None:
        """Each run that finds none waiting has one more kept.

        A stage is not kept until it is asked for again: labs deal students postures that no other run will have.
        """
        depths = self._depths()
        depth = max(depths.get(order, 0) + (not was_met), 1) if order.is_warm or order in depths else 0
        self._asked.pop(order, None)
        self._asked[order] = _Asked(min(depth, MAX_DEPTH), self._clock())
        if len(self._asked) > MAX_SPARES:
            del self._asked[next(iter(self._asked))]

    def plan(self, budget_mb: float, size_mb: Callable[[SpareRequest], float]) -> list[SpareRequest]:
        """One entry for each spare, the most wanted first. Every order gets one before any gets two."""
        depths = self._depths()
        ranked = sorted(depths, key=lambda order: not order.is_warm)
        planned = []
        for order in [order for level in range(MAX_DEPTH) for order in ranked if depths[order] > level]:
            if size_mb(order) <= budget_mb:
                budget_mb -= size_mb(order)
                planned.append(order)
        return planned[:MAX_SPARES]

    def _depths(self) -> dict[SpareRequest, int]:
        since = self._clock() - REMEMBERED_S
        recent = {order: asked.depth for order, asked in reversed(self._asked.items()) if asked.at > since}
        return recent | {order: 1 for order in self.standing if order not in recent}
