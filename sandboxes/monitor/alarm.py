"""One step's alerts, and the kill that may follow the first."""

import asyncio
import time

from sandboxes.events import EventLog, Signal, printable
from sandboxes.monitor.subject import Subject


class Alarm:
    def __init__(self, log: EventLog, subject: Subject, *, kills: bool) -> None:
        self.killed_for: str | None = None
        self.tripped = asyncio.Event()
        self._log, self._subject, self._kills = log, subject, kills
        self._raised: set[str] = set()
        self._tripped_at = 0.0

    def alert(self, signal: Signal, kind: str, message: str, *, always_kills: bool = False) -> None:
        """The same words are said once in a step."""
        if message in self._raised:
            return
        self._raised.add(message)
        alerted_at = time.monotonic()
        if (self._kills or always_kills) and not self._subject.is_killed:
            self._subject.kill()
            self.killed_for, self._tripped_at = printable(message), alerted_at
            self.tripped.set()
        self._log.emit(signal, kind, message, "alert")

    def forget(self) -> None:
        """What has been said may be said again."""
        self._raised.clear()

    def announce_kill(self) -> None:
        """Call it once the last process has gone."""
        delay_ms = round((time.monotonic() - self._tripped_at) * 1000, 1)
        message = f"The monitor killed the sandbox, {delay_ms:.0f} ms after the alert."
        self._log.emit("lifecycle", "killed", message, "alert", after_alert_ms=delay_ms, cause=self.killed_for)
