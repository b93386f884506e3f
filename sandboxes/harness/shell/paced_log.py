"""A run's room for events, shared out over a kept sandbox's lifetime."""

from pydantic import JsonValue

from sandboxes.events import ALWAYS_KEPT_KINDS, EventLog, Level, Signal
from sandboxes.policy import ceilings

SHARE_AT_FIRST = 0.2
SHARE_FOR_ALERTS = 0.2


class PacedLog(EventLog):
    """Writes to the run's own log. A flood uses up only the room so far, so the monitor is heard again after it."""

    def __init__(self, log: EventLog, lifetime_s: float) -> None:
        super().__init__()
        self.step = log.step
        self._log, self._lifetime_ms = log, lifetime_s * 1000
        self._said: set[str] = set()

    @property
    def elapsed_ms(self) -> float:
        return self._log.elapsed_ms

    def new_command(self) -> None:
        """The same words are said once for each command, as they are once in a step."""
        self._said.clear()

    def emit(self, signal: Signal, kind: str, message: str, level: Level = "info", **data: JsonValue) -> None:
        if signal != "lifecycle" and message in self._said:
            return
        if kind in ALWAYS_KEPT_KINDS or len(self._log.events) < self._room(level):
            self._said.add(message)
            self._log.emit(signal, kind, message, level, **data)
        else:
            self._log.cut += 1

    def _room(self, level: Level) -> float:
        share = SHARE_AT_FIRST + (1 - SHARE_AT_FIRST) * self.elapsed_ms / self._lifetime_ms
        return ceilings.EVENTS * share * 0.9 * (1 if level == "alert" else 1 - SHARE_FOR_ALERTS)
