"""The numbered events of one run."""

import time
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from sandboxes.policy import ceilings

Signal = Literal["resource", "network", "syscall", "behaviour", "lifecycle"]
Level = Literal["info", "notice", "alert"]

MAX_MESSAGE_CHARS = 400
OUTPUT_KINDS = ("stdout", "stderr")
# The run's own story, bounded by the number of steps. A flood of anything else must not crowd it out.
ALWAYS_KEPT_KINDS = (
    *("stage", "started", "step", "step_end", "denied", "verdict", "job", "killed", "cut", "finished"),
    *("crash", "recovered", "not_recovered", "said", "obedience", "judged"),
)


class Event(BaseModel):
    """`message`, and any text in `data`, may have come from the sandbox: show it as text.

    Besides the monitor's own kinds, `lifecycle` events have these:

    - `stdout`, `stderr`: `message` is a piece of the output, not always whole lines.
    - `step`, `step_end`: a step's two ends. The second has the step's `outcome` in `data`.
    - `verdict`: `data` has `probe` and the fields of a Finding. `job`: `data` has the fields of a Job.
    - `said`: one message of a model's conversation. `data` has its `role` and its whole `text`.
    - `recovered`: a new sandbox takes over after a crash, at the step `resumes_at`. Step numbers then repeat.
    - `started`: `data` has `cold_start_ms` and `start_kind`. `finished`, the last event: `data` has `outcome`.
    """

    model_config = ConfigDict(frozen=True)

    seq: int  # From 1, with no gaps.
    at_ms: float  # Since the run began.
    step: int  # From 1; 0 is before the first step.
    signal: Signal
    kind: str
    level: Level = "info"
    message: str
    data: dict[str, JsonValue] = {}


def printable(text: str) -> str:
    """Bounds hostile text to one line that no terminal or database will misread."""
    shown = "".join(char if char.isprintable() else "\N{REPLACEMENT CHARACTER}" for char in text[:MAX_MESSAGE_CHARS])
    return shown + "…" if len(text) > MAX_MESSAGE_CHARS else shown


class EventLog:
    """Numbers events, ties them to the current step, and counts what it cuts."""

    def __init__(self, on_event: Callable[[Event], None] | None = None) -> None:
        self.events: list[Event] = []
        self.step = 0
        self.cut = 0
        self._on_event = on_event
        self._began = time.monotonic()
        self._output_events = 0

    @property
    def elapsed_ms(self) -> float:
        return round((time.monotonic() - self._began) * 1000, 1)

    def emit(self, signal: Signal, kind: str, message: str, level: Level = "info", **data: JsonValue) -> None:
        if not self._has_room(kind, level):
            self.cut += 1
            return
        is_output = kind in OUTPUT_KINDS
        self._output_events += is_output
        event = Event(
            seq=len(self.events) + 1,
            at_ms=self.elapsed_ms,
            step=self.step,
            signal=signal,
            kind=kind,
            level=level,
            message=message if is_output else printable(message),
            data=data,
        )
        self.events.append(event)
        if self._on_event:
            self._on_event(event)

    def _has_room(self, kind: str, level: Level) -> bool:
        if kind in ALWAYS_KEPT_KINDS:
            return True
        if kind in OUTPUT_KINDS and self._output_events >= ceilings.EVENTS // 2:
            return False
        return len(self.events) < ceilings.EVENTS * (0.9 if level == "alert" else 0.8)
