"""How a step or a run ended."""

from dataclasses import dataclass

from sandboxes.report import Outcome


@dataclass(frozen=True)
class Ending:
    outcome: Outcome
    reason: str = ""
    exit_code: int | None = None
    hop_ms: float | None = None
    ends_run: bool = False  # Even that of a task that keeps going.


CANCELLED = Ending("cancelled", "It was cancelled.")
